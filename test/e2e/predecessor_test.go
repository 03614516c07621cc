package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/test/cluster"
)

// useBareCluster gives one spec a cluster of its own, with nothing of ours installed.
func useBareCluster() {
	GinkgoHelper()
	usual, usualOperator := local, operator
	use := func(c *cluster.Cluster, o *cluster.Operator) {
		local, k8s, kubectlAt, operator = c, c.Client, c.Kubectl(), o
	}
	use(must(cluster.Start(ctx, os.Stderr)), nil)
	DeferCleanup(local.Stop)
	DeferCleanup(func() { use(usual, usualOperator) })
	Expect(k8s.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}})).To(Succeed())
	Expect(local.AddNodes(ctx, cluster.Node{Name: "north-1", Labels: map[string]string{"site": "north", "apps.openyurt.io/nodepool": "north"}})).To(Succeed())
}

// installForeignCRD installs another project's CRD in apps.openyurt.io. It stores the last of the versions.
func installForeignCRD(kind, scope, shortName string, versions ...string) {
	GinkgoHelper()
	for i, name := range versions {
		versions[i] = fmt.Sprintf("{name: %s, served: true, storage: %t, subresources: {status: {}}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}",
			name, i == len(versions)-1)
	}
	plural := strings.ToLower(kind) + "s"
	apply(fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %s.apps.openyurt.io},
		spec: {group: apps.openyurt.io, scope: %s, names: {kind: %s, plural: %[1]s, shortNames: [%[4]s]}, versions: [%s]}}`, plural, scope, kind, shortName, strings.Join(versions, ", ")))
	Eventually(tryKubectl).WithArguments("", "get", plural).Should(ContainSubstring("No resources"))
}

// What yurt-app-manager's webhook stored in a template. It chose the pull policy before the pool's patch changed the image.
const (
	storedPodDefaults       = "dnsPolicy: ClusterFirst, restartPolicy: Always, schedulerName: default-scheduler, securityContext: {}"
	storedContainerDefaults = "imagePullPolicy: Always, resources: {}, terminationMessagePath: /dev/termination-log, terminationMessagePolicy: File"
)

// predecessorsWorkload creates what yurt-app-manager made for a pool, by an Update of a manager whose name says nothing.
func predecessorsWorkload(kind, setName, pool, spec string) string {
	GinkgoHelper()
	owner := must(object[v1alpha1.YurtAppSet](setName)())
	selects := fmt.Sprintf("app: %s, apps.openyurt.io/pool-name: %s", setName, pool)
	labels := selects + ", apps.openyurt.io/controller-revision-hash: " + setName + "-5c4d7"
	return strings.TrimSpace(must(tryKubectl(fmt.Sprintf(`{apiVersion: apps/v1, kind: %s,
		metadata: {generateName: %s-%s-, labels: {%s}, annotations: {apps.openyurt.io/patch: '{"spec":{}}'},
		  ownerReferences: [{apiVersion: apps.openyurt.io/v1alpha1, kind: YurtAppSet, name: %[2]s, uid: %[5]s, controller: true, blockOwnerDeletion: true}]},
		spec: {replicas: 2, revisionHistoryLimit: 10, selector: {matchLabels: {%s}}, template: {metadata: {labels: {%[4]s}}, spec: {terminationGracePeriodSeconds: 1, %[7]s,
		  affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: site, operator: In, values: [north]}]}]}}},
		  containers: [{name: app, image: %q, env: [{name: OLD, value: x}], %s}]}}, %s}}`,
		kind, setName, pool, labels, owner.UID, selects, storedPodDefaults, *image, storedContainerDefaults, spec),
		"create", "-f", "-", "--field-manager=manager", "-o", "jsonpath={.metadata.name}")))
}

var _ = Describe("Taking over from yurt-app-manager", onLocal, func() {
	It("restarts no pod, replaces no workload, and owns what was there", func() {
		useBareCluster()
		installForeignCRD("YurtAppSet", "Namespaced", "yas", "v1alpha1")
		inNorth := func(name string) string { return "name: " + name + ", replicas: 2, " + onNodes("site", "north") }
		inGit := set{Container: "env: [{name: OLD, value: x}]", Pools: []string{inNorth("a"), inNorth("twice")}}
		stored := inGit
		stored.Pod, stored.Container, stored.More = storedPodDefaults, inGit.Container+", "+storedContainerDefaults, "revisionHistoryLimit: 10"
		stored.Metadata, stored.PodMetadata, stored.Spec = "creationTimestamp: null", "creationTimestamp: null", "strategy: {}"
		const claims = "volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}, status: {phase: Pending}}]"
		database := stored
		database.Name, database.Template, database.Pools = "db", "statefulSetTemplate", []string{"name: a, replicas: 0, " + onNodes("site", "north")}
		database.Spec = claims + ", persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Delete}"
		apply(stored)
		apply(database)
		kubectl("patch", "yas/web", "--subresource=status", "--type=merge", "--field-manager=manager", "-p", `{"status": {"observedGeneration": 1, "currentRevision": "web-5c4d7",
			"collisionCount": 0, "poolReplicas": {"a": 2}, "conditions": [{"type": "PoolProvisioned", "status": "True", "lastTransitionTime": "2023-01-01T00:00:00Z"}]}}`)
		a, twins := predecessorsWorkload("Deployment", "web", "a", ""), []string{predecessorsWorkload("Deployment", "web", "twice", ""), predecessorsWorkload("Deployment", "web", "twice", "")}
		db := predecessorsWorkload("StatefulSet", "db", "a", claims+", replicas: 0")
		Expect(k8s.Create(ctx, &appsv1.ControllerRevision{Revision: 1, Data: *must(object[v1alpha1.YurtAppSet]("web")()).Spec.WorkloadTemplate.DeploymentTemplate,
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "web-5c4d7", OwnerReferences: deployment(a).OwnerReferences}}, client.FieldOwner("manager"))).To(Succeed())
		apply(`{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: yurt-app-manager}, webhooks: [{name: myurtappset.kb.io,
			admissionReviewVersions: [v1], sideEffects: None, clientConfig: {service: {name: stopped, namespace: kube-system}},
			rules: [{apiGroups: [apps.openyurt.io], apiVersions: [v1alpha1], resources: [yurtappsets], operations: [CREATE, UPDATE]}]}]}`)
		before := running()

		By("a preview, with nothing of ours installed")
		managers := versions()
		Expect(diff(kubectl("get", "yas", "-o", "yaml"))).To(exitWith(2, "1 adopted, with no restart: a", "pool twice: NameConflict", "stays Retain"))
		withoutEnv := stored
		withoutEnv.Container, withoutEnv.Pools = storedContainerDefaults, stored.Pools[:1]
		Expect(diff(withoutEnv)).To(exitWith(1, "- spec.template.spec.containers[app].env[OLD].value: x", "1 restarted: a"))
		Expect(versions()).To(Equal(managers))

		By("the takeover")
		Expect(local.Install(ctx)).To(Succeed())
		startOperator()
		Eventually(pool("a")).Should(And(beIn(v1alpha1.PoolReady), HaveField("Workload", a)))
		Eventually(pool("twice")).Should(haveFailed(v1alpha1.ReasonNameConflict, twins[0], twins[1]))
		awaitReady("db")
		Expect(running()).To(Equal(before))
		Expect(deployment(a).Annotations).NotTo(HaveKey("apps.openyurt.io/patch"))

		By("its webhook, which refuses every edit once it has stopped")
		Expect(refusal(inGit)).To(MatchError(ContainSubstring("myurtappset.kb.io")))
		kubectl("delete", "mutatingwebhookconfiguration/yurt-app-manager")
		Eventually(refusal).WithArguments(inGit).Should(Succeed())
		Eventually(pool("a")).Should(beIn(v1alpha1.PoolReady))
		Expect(running()).To(Equal(before), "the set lost its stored defaults, which is no real change")
		kubectl("delete", "deployment/"+twins[0])
		awaitReady("web")
		expectNoWrites("web")

		By("a real change")
		applyReady(set{Pools: inGit.Pools})
		Expect(deploymentNames()).To(ConsistOf(a, twins[1]))
		Expect(app(a)()).To(And(HaveField("Env", BeEmpty()), HaveField("ImagePullPolicy", corev1.PullIfNotPresent)))
		Expect(deployment(a).Spec.Template.Labels).NotTo(HaveKey("apps.openyurt.io/controller-revision-hash"))

		By("claims, which are retained until the StatefulSet is offered")
		const policy = "Spec.PersistentVolumeClaimRetentionPolicy.WhenScaled"
		Expect(statefulSet(db)).To(HaveField(policy, BeEquivalentTo("Retain")))
		Expect(status("db")()).To(haveWarning("stays Retain"))
		kubectl("annotate", "statefulset/"+db, "poolpatch.dev/adopt-by=db/a")
		Eventually(object[appsv1.StatefulSet](db)).Should(HaveField(policy, BeEquivalentTo("Delete")))
	})
})

var _ = Describe("Beside current OpenYurt", onLocal, func() {
	It("leaves its CRD and its sets alone, and serves converted ones under our own group", func() {
		useBareCluster()
		installForeignCRD("YurtAppSet", "Namespaced", "yas", "v1alpha1", "v1beta1")
		installForeignCRD("NodePool", "Cluster", "np", "v1beta2")
		apply(`{apiVersion: apps.openyurt.io/v1beta2, kind: NodePool, metadata: {name: north, labels: {type: edge}}}`)
		apply(fmt.Sprintf(`{apiVersion: apps.openyurt.io/v1beta1, kind: YurtAppSet, metadata: {name: web}, spec: {nodepoolSelector: {matchLabels: {type: edge}},
			workload: {workloadTemplate: {deploymentTemplate: {spec: {selector: {matchLabels: {app: web}}, template: {spec: {containers: [{name: app, image: %q}]}}}}}}}}`, *image))
		theirs := func() string { return kubectl("get", "yas/web", "crd/yurtappsets.apps.openyurt.io", "-o", "yaml") }
		before := theirs()

		By("the default install, which is refused")
		for _, flags := range [][]string{nil, {"--server-side", "--force-conflicts"}} {
			_, err := tryKubectl("", append([]string{"apply", "-k", cluster.Path("config/crd")}, flags...)...)
			Expect(err).To(MatchError(ContainSubstring("storedVersions")))
		}
		guard := exec.Command(cluster.Path("hack/check-crd"), kubectlAt.Path)
		guard.Env = append(yasCommand().Env, "PATH="+os.Getenv("PATH"))
		output, err := guard.CombinedOutput()
		Expect(err).To(HaveOccurred())
		Expect(string(output)).To(ContainSubstring("config/side-by-side"))
		Expect(diff(set{Pools: pools("a")})).To(exitWith(2, "write apiVersion: apps.poolpatch.dev/v1alpha1"))
		Expect(yasOn("", "status", "web")).To(exitWith(1, "the CRD is not installed"))

		By("side by side")
		must(kubectlAt.Run(ctx, "", "apply", "-k", cluster.Path("config/side-by-side")))
		Eventually(tryKubectl).WithArguments("", "get", "pyas", "--as="+cluster.OperatorUser).Should(ContainSubstring("No resources"))
		startOperator("--api-group=apps.poolpatch.dev")
		converted := yasOn(kubectl("get", "yas/web", "-o", "yaml"), "convert", "-f", "-", "--api-group=apps.poolpatch.dev")
		Expect(converted).To(exitWith(0, "match today (north)"))
		apply(converted.Out)
		kubectl("wait", "pyas/web", "--for=condition=Ready", "--timeout=90s")
		Expect(deployment("web-north").OwnerReferences).To(ConsistOf(HaveField("APIVersion", "apps.poolpatch.dev/v1alpha1")))
		Expect(diff(converted.Out)).To(exitWith(0))
		must(yas("annotate", "web", "--pool=north", "k=v"))
		Eventually(object[appsv1.Deployment]("web-north")).Should(HaveField("Annotations", HaveKey("k")))
		Expect(yas("rollout", "undo", "web")).To(ContainSubstring("rolled back"))
		Expect(theirs()).To(Equal(before))
	})
})
