package e2e

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
)

// handMade is a workload that someone wrote, with a selector of its own.
type handMade struct{ Kind, Name, Annotations, Spec, Pod, Container string }

func (w handMade) String() string {
	pod := mapping("terminationGracePeriodSeconds: 1", "containers: ["+mapping("name: app", fmt.Sprintf("image: %q", *image), w.Container)+"]", w.Pod)
	return fmt.Sprintf("{apiVersion: apps/v1, kind: %s, metadata: {name: %s, labels: {team: pos}, annotations: {%s}}, spec: %s}", w.Kind, w.Name, w.Annotations,
		mapping("selector: {matchLabels: {run: "+w.Name+"}}", "template: {metadata: {labels: {run: "+w.Name+"}}, spec: "+pod+"}", w.Spec))
}

// running identifies every workload, ReplicaSet and pod, once the workloads have settled.
func running() string {
	GinkgoHelper()
	kubectl("rollout", "status", "deployments,statefulsets", "--timeout=90s")
	return kubectl("get", "deployments,statefulsets,replicasets,pods", "-o", `jsonpath={range .items[*]}{.metadata.name} {.metadata.uid}{"\n"}{end}`)
}

var _ = Describe("Adoption", func() {
	It("imports running workloads with no restart, and tidies their pods at the next real change", onLocal, func() {
		apply(handMade{Kind: "Deployment", Name: "till-north", Spec: "replicas: 2", Pod: "nodeSelector: {site: north}", Container: "env: [{name: OLD, value: x}]"})
		apply(handMade{Kind: "Deployment", Name: "till-south-shop", Pod: "nodeSelector: {site: south}", Container: "env: [{name: OLD, value: x}]"}, "--server-side")
		kubectl("set", "env", "deployment/till-north", "BY_HAND=1")
		Eventually(kubectl).WithArguments("get", "pods", "-o", "name").Should(MatchRegexp(`^(\S+\n){3}$`))
		before := running()

		imported := yasOn("", "import", "-l", "team=pos", "--adopt", "--name=web")
		Expect(imported).To(exitWith(0, "till-north: annotated with poolpatch.dev/adopt-by=web/north"))
		Expect(diff(imported.Out)).To(exitWith(1, "2 adopted, with no restart: north, south-shop"))
		apply(imported.Out)
		awaitReady("web")
		Expect(running()).To(Equal(before))
		Expect(diff(imported.Out)).To(exitWith(0))
		Eventually(events).Should(ContainElement("Adopted: pool north: took over Deployment till-north"))
		expectNoWrites("web")

		By("scaling and healing, which are no real change")
		must(yas("patch", "web", "--pool=north", "-p", "{spec: {minReadySeconds: 1}}"))
		kubectl("patch", "deployment/till-south-shop", "--type=merge", "-p", `{"spec": {"replicas": 0}}`)
		Eventually(replicas("till-south-shop")).Should(BeEquivalentTo(1))
		awaitReady("web")
		Expect(pods("north")).To(BeEmpty(), "no pod has the pool's label yet")

		By("removing what the previous writers set")
		must(yas("patch", "web", "--all", "-p", "{spec: {template: {spec: {containers: [{name: app, env: null}]}}}}"))
		for _, name := range []string{"till-north", "till-south-shop"} {
			Eventually(app(name)).Should(HaveField("Env", BeEmpty()))
			Expect(podSpec(name)).To(And(HaveField("NodeSelector", BeEmpty()), HaveField("Affinity", Not(BeNil()))))
		}
		awaitReady("web")
		Expect(pods("north")).To(And(HaveLen(2), HaveEach(HaveField("Spec.NodeName", HavePrefix("north")))))

		By("letting a pool go")
		kubectl("patch", "yas/web", "--type=json", "-p", `[{"op": "remove", "path": "/spec/topology/pools/1"}]`)
		Eventually(object[appsv1.Deployment]("till-south-shop")).Should(HaveField("OwnerReferences", BeEmpty()))
		Expect(deploymentNames()).To(ConsistOf("till-north", "till-south-shop"))
	})

	It("gives companions the adopted name and selector, and keeps both when the workload is deleted", func() {
		apply(handMade{Kind: "Deployment", Name: "old", Annotations: "poolpatch.dev/adopt-by: web/a", Spec: "replicas: 2"})
		applyReady(set{Container: `env: [{name: ME, value: "$(workload.name)"}]`, Pools: []string{"name: a"},
			More: "resources: [{name: svc, template: {apiVersion: v1, kind: Service, spec: {ports: [{port: 80}]}}}]"})
		Expect(replicas("old")()).To(BeEquivalentTo(2), "the set states no count")
		Expect(app("old")()).To(HaveField("Env", ConsistOf(corev1.EnvVar{Name: "ME", Value: "old"})))
		Expect(object[corev1.Service]("web-svc-a")()).To(HaveField("Spec.Selector", Equal(map[string]string{"run": "old"})))

		kubectl("label", "deployment/old", "apps.openyurt.io/pool-name-", "poolpatch.dev/set-")
		Eventually(object[appsv1.Deployment]("old")).Should(HaveField("Labels", HaveKey("poolpatch.dev/set")))
		uid := deployment("old").UID
		kubectl("delete", "deployment/old")
		Eventually(object[appsv1.Deployment]("old")).Should(And(HaveField("UID", Not(Equal(uid))), HaveField("Spec.Selector.MatchLabels", HaveKey("run"))))
		Expect(deploymentNames()).To(ConsistOf("old"))
	})

	It("ends a NameConflict once the workload is offered, and never takes one from a living owner", func() {
		apply(handMade{Kind: "Deployment", Name: "web-a"})
		applyReady(set{Name: "other", Pools: pools("x")})
		kubectl("annotate", "deployment/other-x", "poolpatch.dev/adopt-by=web/b")
		apply(set{Pools: pools("a", "b")})
		Eventually(pool("a")).Should(haveFailed(v1alpha1.ReasonNameConflict, "poolpatch.dev/adopt-by=web/a"))
		Eventually(pool("b")).Should(haveFailed(v1alpha1.ReasonNameConflict, "still belongs to YurtAppSet other", "--cascade=orphan"))

		kubectl("annotate", "deployment/web-a", "poolpatch.dev/adopt-by=web/a")
		kubectl("delete", "yas/other", "--cascade=orphan")
		awaitReady("web")
		Expect(deploymentNames()).To(ConsistOf("web-a", "other-x"))
	})

	It("takes an equal workload at once, and an unequal one in its wave", func() {
		for name, container := range map[string]string{"same": "", "differs": "workingDir: /tmp"} {
			apply(handMade{Kind: "Deployment", Name: name, Annotations: "poolpatch.dev/adopt-by: web/" + name, Container: container})
		}
		kubectl("patch", "deployment/differs", "--type=json", "-p", `[{"op": "replace", "path": "/metadata/managedFields", "value": [{}]}]`)
		manifest := set{Pools: pools("same", "differs"), More: "rollout: {waves: [{name: all, approval: Manual}]}"}
		Expect(diff(manifest)).To(exitWith(1, "- spec.template.spec.containers[app].workingDir: /tmp", "1 restarted in wave all: differs", "1 adopted, with no restart: same"))
		apply(manifest)
		Eventually(pool("same")).Should(beIn(v1alpha1.PoolReady))
		Eventually(pool("differs")).Should(beIn(v1alpha1.PoolWaiting))
		Expect(app("differs")()).To(HaveField("WorkingDir", "/tmp"))
		must(yas("rollout", "approve", "web"))
		awaitReady("web")
		Expect(app("differs")()).To(HaveField("WorkingDir", ""))
		Expect(deploymentNames()).To(ConsistOf("same", "differs"))
	})
})
