package e2e

import (
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/test/cluster"
)

func schedulableNodes() []string {
	var list corev1.NodeList
	Expect(k8s.List(ctx, &list)).To(Succeed())
	var found []string
	for _, node := range list.Items {
		if len(node.Spec.Taints) == 0 {
			found = append(found, node.Name)
		}
	}
	Expect(found).NotTo(BeEmpty(), "the cluster needs a node with no taints")
	return found
}

func onNode(name string) string {
	return "nodeSelectorTerm: {matchFields: [{key: metadata.name, operator: In, values: [" + name + "]}]}"
}

func runOn(node, image string) OmegaMatcher {
	return And(HaveField("Spec.NodeName", node), HaveField("Spec.Containers", ConsistOf(HaveField("Image", image))))
}

var _ = Describe("A set", func() {
	DescribeTable("gives each pool its patched workload, on its own nodes", func(template, kind string) {
		nodes := schedulableNodes()
		first, last := nodes[0], nodes[len(nodes)-1]
		apply(set{Template: template, More: "revisionHistoryLimit: 4", Pools: []string{
			"name: a, replicas: 1, " + onNode(first) + ", " + newImage(),
			"name: b, replicas: 2, tolerations: [{key: spot, operator: Exists}], " + onNode(last),
		}})
		kubectl("wait", "yas/web", "--for=condition=Ready", "--timeout=3m")

		Expect(pods("a")).To(ConsistOf(runOn(first, *otherImage)))
		Expect(pods("b")).To(ConsistOf(runOn(last, *image), runOn(last, *image)))
		Expect(pods("b")[0].Spec.Tolerations).To(ContainElement(corev1.Toleration{Key: "spot", Operator: "Exists"}))
		Expect(kubectl("get", kind, "web-a", "-o", "jsonpath={.spec.selector} {.spec.revisionHistoryLimit}")).
			To(Equal(`{"matchLabels":{"app":"web","apps.openyurt.io/pool-name":"a"}} 4`))

		current := must(status("web")())
		Expect(current.PoolReplicas).To(Equal(map[string]int32{"a": 1, "b": 2}))
		Expect([]int32{current.Replicas, current.ReadyReplicas, current.UpdatedReplicas}).To(HaveEach(int32(3)))
		Expect(current.Selector).To(Equal("app=web"))
		Expect(current.Pools).To(HaveExactElements(HaveField("Workload", "web-a"), HaveField("Workload", "web-b")))
		Expect(strings.Fields(kubectl("get", "yas"))).To(HaveExactElements(
			"NAME", "READY", "WORKLOAD", "POOLS", "STATUS", "AGE", "web", "3", kind, "2/2", "Ready", Not(BeEmpty())))
		Eventually(events).Should(ContainElements(
			"Created: pool a: created "+kind+" web-a", "Created: pool b: created "+kind+" web-b", "Ready: every pool is ready"))
	},
		Entry("for Deployments", "deploymentTemplate", "Deployment"),
		Entry("for StatefulSets", "statefulSetTemplate", "StatefulSet"),
	)

	It("lets replicas in a patch beat the field, and leaves an unstated count at the default", func() {
		applyReady(set{Pools: []string{"name: a, replicas: 1, patch: {spec: {replicas: 2}}", "name: b", "name: c, replicas: 0"}})
		Expect(must(status("web")()).PoolReplicas).To(Equal(map[string]int32{"a": 2, "b": 1, "c": 0}))
	})

	It("puts back a workload that is deleted or edited by hand, and says who did it", func() {
		applyReady(set{Pools: pools("a")})
		first := deployment("web-a").UID
		kubectl("delete", "deployment", "web-a")
		Eventually(object[appsv1.Deployment]("web-a")).ShouldNot(HaveField("UID", first))

		kubectl("set", "image", "deployment/web-a", "app="+*otherImage)
		Eventually(app("web-a")).Should(HaveField("Image", *image))
		kubectl("scale", "deployment/web-a", "--replicas=0")
		Eventually(replicas("web-a")).Should(BeEquivalentTo(1))

		By("even without the label that the operator watches by, or its owner")
		kubectl("label", "deployment/web-a", "apps.openyurt.io/pool-name-")
		Eventually(object[appsv1.Deployment]("web-a")).Should(HaveField("Labels", HaveKey("apps.openyurt.io/pool-name")))
		kubectl("patch", "deployment/web-a", "--type=json", "-p", `[{"op":"remove","path":"/metadata/ownerReferences"}]`)
		Eventually(object[appsv1.Deployment]("web-a")).Should(HaveField("OwnerReferences", HaveLen(1)))

		Eventually(events).Should(ContainElements(
			"Healed: pool a: put back Deployment web-a: it was deleted",
			"Healed: pool a: put back Deployment web-a: spec.template.spec.containers[app].image was changed by kubectl-set"))
	})

	It("leaves alone a workload of the same name that is not its own", func() {
		kubectl("create", "deployment", "web-a", "--image="+*image, "--replicas=0")
		theirs := deployment("web-a")
		apply(set{Pools: pools("a", "b")})
		Eventually(pool("a")).Should(haveFailed("NameConflict", "Deployment web-a: already exists"))
		Eventually(pool("b")).Should(beIn(v1alpha1.PoolReady))
		Expect(deployment("web-a")).To(And(HaveField("Spec", theirs.Spec), HaveField("OwnerReferences", BeEmpty())))

		kubectl("delete", "deployment", "web-a")
		awaitReady("web")
	})

	It("never takes a name from another set, when both want it at once", func() {
		var long, short []string
		for i := range 20 {
			long, short = append(long, fmt.Sprintf("name: x-p%d, replicas: 0", i)), append(short, fmt.Sprintf("name: p%d, replicas: 0", i))
		}
		apply(set{Pools: long}.String() + "---\n" + set{Name: "web-x", Pools: short}.String())
		Eventually(func(g Gomega) {
			var outcomes []string
			for _, name := range []string{"web", "web-x"} {
				current, err := status(name)()
				g.Expect(err).NotTo(HaveOccurred())
				for _, p := range current.Pools {
					outcomes = append(outcomes, string(p.Phase)+p.Reason)
				}
			}
			slices.Sort(outcomes)
			g.Expect(outcomes).To(Equal(append(slices.Repeat([]string{"FailedNameConflict"}, 20), slices.Repeat([]string{"Ready"}, 20)...)))
		}).Should(Succeed())
	})

	It("gives long and odd names valid workloads", func() {
		name := strings.Repeat("shop.floor", 20)
		a, b := strings.Repeat("p", 62)+"a", strings.Repeat("p", 62)+"b"
		applyReady(set{Name: name, Template: "statefulSetTemplate", Pools: pools(a, b)})
		applyReady(set{Name: "v1.2", Template: "statefulSetTemplate", Pools: pools("'7'")})
		Expect(pods(a)).To(HaveLen(1))
		Expect(pods(b)).To(HaveLen(1))
		Expect(pods("7")).To(HaveLen(1))
	})

	Context("on the local cluster", onLocal, func() {
		It("runs the samples", func() {
			kubectl("apply", "-f", cluster.Path("config/samples/web.yaml"), "-f", cluster.Path("config/samples/sites.yaml"))
			awaitReady("web")
			awaitReady("gateway")
			Expect(pods("north")).To(HaveEach(Or(runOn("north-1", "nginx:1.27"), runOn("north-2", "nginx:1.27"))))
			Expect(pods("south")).To(ConsistOf(runOn("south-1", "nginx:1.28")))
			Expect(pods("factory")).To(HaveEach(runOn("factory-1", "nginx:1.27")))
		})

		It("keeps pods on their pool's nodes, whatever a patch says", func() {
			applyReady(set{Pools: []string{"name: a, replicas: 4, " + onNodes("site", "north") + ", " + podPatch(
				`affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [
				{matchExpressions: [{key: site, operator: In, values: [south]}]}, {matchExpressions: [{key: disk, operator: Exists}]}]}}}`)}})
			Expect(pods("a")).To(HaveEach(HaveField("Spec.NodeName", "north-2")))
		})

		It("writes one workload when one pool is edited, and nothing at rest", func() {
			applyReady(set{Pools: pools("a", "b", "c")})
			writes := recordObjectWrites()
			applyReady(set{Pools: append(pools("a", "c"), "name: b, replicas: 1, "+newImage())})
			settle("web")
			Expect(writes()).To(ConsistOf("patch deployments/web-b"))
			expectNoWrites("web")
		})

		It("writes each of many pools once", func() {
			var many []string
			for i := range 60 {
				many = append(many, fmt.Sprintf("name: p%d, replicas: 0", i))
			}
			writes := recordObjectWrites()
			applyReady(set{Pools: many})
			settle("web")
			Expect(writes()).To(HaveLen(60))
			Expect(must(events())).To(HaveLen(len(slices.Compact(slices.Sorted(slices.Values(must(events())))))), "no event repeats")
		})

		It("is Reconciling while pods do not start, and Stalled past the Deployment's deadline", func() {
			apply(set{Image: "nginx:broken", Pools: pools("a")})
			Eventually(pool("a")).Should(And(beIn(v1alpha1.PoolProgressing), HaveField("Message", HaveSuffix("0 of 1 pods are available"))))
			Expect(condition("web", "Reconciling")()).To(HaveField("Status", metav1.ConditionTrue))

			apply(set{Image: "nginx:broken", Spec: "progressDeadlineSeconds: 1", Pools: pools("a")})
			Eventually(pool("a")).Should(haveFailed("ProgressDeadlineExceeded"))
			Expect(condition("web", "Stalled")()).To(HaveField("Status", metav1.ConditionTrue))
			applyReady(set{Pools: pools("a")})
		})

		It("slows down when another writer keeps undoing its work", func() {
			applyReady(set{Pools: pools("a")})
			Eventually(func() (v1alpha1.PoolStatus, error) {
				kubectl("set", "image", "deployment/web-a", "app=nginx:theirs")
				return pool("a")()
			}).Should(HaveField("Message", ContainSubstring("was changed by kubectl-set, again; it will be put back at")))
			Eventually(app("web-a")).Should(HaveField("Image", *image))
		})
	})
})
