package e2e

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const idle = "name: a, replicas: 0"

var _ = Describe("Beside other writers", func() {
	It("keeps a resizer's resources, a sidecar added by hand and a rollout restart", func() {
		applyReady(set{Pools: []string{idle}})
		kubectl("set", "resources", "deployment/web-a", "--limits=memory=64Mi")
		kubectl("patch", "deployment/web-a", "-p", `{"spec":{"template":{"spec":{"containers":[{"name":"debug","image":"busybox"}]}}}}`)
		kubectl("rollout", "restart", "deployment/web-a")

		applyReady(set{Image: *otherImage, Pools: []string{idle}})
		Expect(app("web-a")()).To(HaveField("Image", *otherImage))
		Expect(new(must(app("web-a")()).Resources.Limits["memory"]).String()).To(Equal("64Mi"))
		Expect(podSpec("web-a").Containers).To(ContainElement(HaveField("Name", "debug")))
		Expect(deployment("web-a").Spec.Template.Annotations).To(HaveKey("kubectl.kubernetes.io/restartedAt"))
	})

	It("loses no annotation that is written while it is writing", func() {
		applyReady(set{Pools: []string{idle}})
		target, stop, written := deployment("web-a"), make(chan struct{}), make(chan int)
		go func() {
			defer GinkgoRecover()
			defer close(written)
			for n := 0; ; n++ {
				select {
				case <-stop:
					written <- n
					return
				default:
					patch := fmt.Appendf(nil, `{"metadata":{"annotations":{"theirs/%d":"x"}}}`, n%400)
					Expect(k8s.Patch(ctx, target, client.RawPatch(types.MergePatchType, patch))).To(Succeed())
				}
			}
		}()
		func() {
			defer close(stop)
			for round := range 6 {
				apply(set{Metadata: fmt.Sprintf(`annotations: {ours: "%d"}`, round), Pools: []string{idle}})
				Eventually(object[appsv1.Deployment]("web-a")).Should(HaveField("Annotations", HaveKeyWithValue("ours", fmt.Sprint(round))))
			}
		}()
		count := min(<-written, 400)
		Expect(count).To(BeNumerically(">", 0))
		annotations := deployment("web-a").Annotations
		for n := range count {
			Expect(annotations).To(HaveKey(fmt.Sprint("theirs/", n)))
		}
	})

	It("removes from the workload what leaves the set", func() {
		applyReady(set{
			Metadata: "labels: {tier: x}, annotations: {note: x}", PodMetadata: "labels: {tier: x}, annotations: {note: x}",
			Pod: "serviceAccountName: special", Container: "env: [{name: A, value: x}], livenessProbe: {httpGet: {port: 80}}",
			Sidecar: "name: side, image: busybox", Pools: []string{idle}})
		// Another manager's field inside the container must not keep half of it there.
		kubectl("set", "resources", "deployment/web-a", "-c", "side", "--limits=memory=64Mi")
		applyReady(set{Pools: []string{idle}})

		live := deployment("web-a")
		Expect([]map[string]string{live.Labels, live.Spec.Template.Labels}).To(HaveEach(Not(HaveKey("tier"))))
		Expect([]map[string]string{live.Annotations, live.Spec.Template.Annotations}).To(HaveEach(Not(HaveKey("note"))))
		Expect(live.Spec.Template.Spec).To(And(HaveField("ServiceAccountName", ""), HaveField("DeprecatedServiceAccount", "")))
		Expect(live.Spec.Template.Spec.Containers).To(ConsistOf(And(HaveField("Name", "app"), HaveField("Env", BeEmpty()), HaveField("LivenessProbe", BeNil()))))
	})

	It("takes a live Deployment to Recreate and back, and a StatefulSet to OnDelete", func() {
		applyReady(set{Pools: []string{idle}})
		applyReady(set{Spec: "strategy: {type: Recreate}", Pools: []string{idle}})
		Expect(deployment("web-a").Spec.Strategy).To(Equal(appsv1.DeploymentStrategy{Type: "Recreate"}))
		applyReady(set{Pools: []string{idle}})
		Expect(deployment("web-a").Spec.Strategy.Type).To(BeEquivalentTo("RollingUpdate"))

		applyReady(set{Name: "db", Template: "statefulSetTemplate", Pools: []string{idle}})
		applyReady(set{Name: "db", Template: "statefulSetTemplate", Spec: "updateStrategy: {type: OnDelete}", Pools: []string{idle}})
		Expect(statefulSet("db-a").Spec.UpdateStrategy).To(Equal(appsv1.StatefulSetUpdateStrategy{Type: "OnDelete"}))
	})

	It("mends a probe handler and an env source that were swapped by hand, in one new revision", func() {
		applyReady(set{Container: "readinessProbe: {httpGet: {port: 80}}, env: [{name: A, value: x}]", Pools: []string{idle}})
		before := deployment("web-a")
		kubectl("patch", "deployment/web-a", "-p", `{"spec":{"template":{"spec":{"containers":[{"name":"app",
			"readinessProbe":{"httpGet":null,"tcpSocket":{"port":81}}, "env":[{"name":"A","value":null,"valueFrom":{"fieldRef":{"fieldPath":"metadata.name"}}}]}]}}}}`)
		Eventually(object[appsv1.Deployment]("web-a")).Should(HaveField("Spec", before.Spec))
		Expect(deployment("web-a").Generation).To(Equal(before.Generation + 2))
	})

	It("keeps the revisionHistoryLimit of a live StatefulSet", func() {
		template := set{Template: "statefulSetTemplate", More: "revisionHistoryLimit: 3", Pools: []string{idle}}
		applyReady(template)
		template.More = "revisionHistoryLimit: 4"
		applyReady(template)
		Expect(status("web")()).To(haveWarning("pool a: revisionHistoryLimit: stays 3"))
		template.More = ""
		applyReady(template)
		Expect(statefulSet("web-a").Spec.RevisionHistoryLimit).To(HaveValue(BeEquivalentTo(3)))
	})

	Context("the replica count", onLocal, func() {
		It("stays when the set stops stating it, and is then anyone's", func() {
			applyReady(set{Pools: []string{"name: a, replicas: 3"}})
			before := pods("a")
			applyReady(set{Pools: []string{"name: a"}})
			Expect(pods("a")).To(ConsistOf(HaveField("UID", before[0].UID), HaveField("UID", before[1].UID), HaveField("UID", before[2].UID)))

			kubectl("scale", "deployment/web-a", "--replicas=2")
			applyReady(set{Image: *otherImage, Pools: []string{"name: a"}})
			Expect(replicas("web-a")()).To(BeEquivalentTo(2))
			applyReady(set{Pools: []string{"name: a, replicas: 4"}})
			Expect(replicas("web-a")()).To(BeEquivalentTo(4))
		})

		It("is an autoscaler's while there is one, and after, until the set's is edited", func() {
			applyReady(set{Pools: []string{"name: a, replicas: 2"}})
			// With no metrics to go by, the real autoscaler still enforces its minimum.
			kubectl("autoscale", "deployment/web-a", "--min=5", "--max=9")
			Eventually(replicas("web-a")).Should(BeEquivalentTo(5))
			Eventually(status("web")).Should(haveWarning("pool a: replicas: a HorizontalPodAutoscaler scales this workload"))
			applyReady(set{Image: *otherImage, Pools: []string{"name: a, replicas: 3"}})
			Expect(replicas("web-a")()).To(BeEquivalentTo(5))

			kubectl("delete", "hpa", "web-a")
			Eventually(status("web")).Should(HaveField("Warnings", BeEmpty()))
			expectNoWrites("web")
			applyReady(set{Pools: []string{"name: a, replicas: 3"}})
			Expect(replicas("web-a")()).To(BeEquivalentTo(5))
			Expect(events()).NotTo(ContainElement(HavePrefix("Healed")))

			applyReady(set{Pools: []string{"name: a, replicas: 4"}})
			Expect(replicas("web-a")()).To(BeEquivalentTo(4))
		})

		It("is the set's on creation, and is not reset, under an autoscaler that has not scaled yet", func() {
			apply(`{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: early},
				spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web-a}}}`)
			applyReady(set{Pools: []string{"name: a, replicas: 3"}})
			Eventually(object[appsv1.Deployment]("web-a")).Should(HaveField("Annotations", HaveKeyWithValue("poolpatch.dev/replicas", "ceded:3")))
			Expect(replicas("web-a")()).To(BeEquivalentTo(3))
		})
	})

	It("does not rewrite values that the server normalises", onLocal, func() {
		applyReady(set{
			Container: `resources: {limits: {cpu: 0.5, memory: 1024Mi}}, env: [{name: EMPTY, value: ""}], args: [], stdin: false`,
			Pod:       `hostname: "", nodeSelector: {}`, Pools: pools("a")})
		applyReady(set{Name: "db", Template: "statefulSetTemplate", Pools: []string{idle},
			Spec: `volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}}}]`})
		Expect(new(must(app("web-a")()).Resources.Limits[corev1.ResourceCPU]).String()).To(Equal("500m"))
		expectNoWrites("web")

		By("and still mends them when they really change")
		kubectl("set", "resources", "deployment/web-a", "--limits=cpu=2")
		Eventually(func() string { return new(must(app("web-a")()).Resources.Limits[corev1.ResourceCPU]).String() }).Should(Equal("500m"))
	})
})
