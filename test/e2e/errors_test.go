package e2e

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
)

// These run where there is no webhook, which would refuse most of these sets.
var _ = Describe("A mistake", onLocal, func() {
	It("in one patch leaves that pool as it is, says why, and lets the others go on", func() {
		applyReady(set{Pools: pools("a", "b")})
		before := deployment("web-a")
		apply(set{Image: *otherImage, Pools: append(pools("b"), "name: a, replicas: 3, "+appPatch("resource: {}, env: [{name: PORT, value: 8080}]"))})

		Eventually(pool("a")).Should(haveFailed("InvalidPatch",
			`pool a: patch: spec.template.spec.containers[app].resource: unknown field; did you mean "resources"?`,
			`pool a: patch: spec.template.spec.containers[app].env[PORT].value: must be a string, not the number 8080; quote it: "8080"`))
		Eventually(pool("b")).Should(beIn(v1alpha1.PoolReady))
		Expect(app("web-b")()).To(HaveField("Image", *otherImage))
		Expect(deployment("web-a").Generation).To(Equal(before.Generation))
		Expect(must(status("web")()).Conditions).To(ContainElements(
			And(HaveField("Type", "Ready"), HaveField("Status", metav1.ConditionFalse), HaveField("Reason", "InvalidPatch")),
			And(HaveField("Type", "Stalled"), HaveField("Status", metav1.ConditionTrue)),
			And(HaveField("Type", "Reconciling"), HaveField("Status", metav1.ConditionFalse)),
			And(HaveField("Type", "PoolFailure"), HaveField("Status", metav1.ConditionTrue)),
			And(HaveField("Type", "PoolUpdated"), HaveField("Status", metav1.ConditionFalse)),
			And(HaveField("Type", "PoolProvisioned"), HaveField("Status", metav1.ConditionTrue))))
		Eventually(events).Should(ContainElement(HavePrefix("InvalidPatch: pool a: patch:")))
		expectNoWrites("web")

		applyReady(set{Pools: pools("a", "b")})
	})

	It("of type in one set's template stops no other set, across a restart too", func() {
		apply(set{Spec: `replicas: "three"`, Pools: pools("a")})
		Eventually(pool("a")).Should(haveFailed("InvalidTemplate", `template: spec.replicas: must be a whole number, not the string "three"`))
		applyReady(set{Name: "before", Pools: pools("a")})
		restartOperator()
		applyReady(set{Name: "after", Pools: pools("a")})
		Expect(deploymentNames()).To(ConsistOf("before-a", "after-a"))
	})

	It("in the template removes no pool", func() {
		applyReady(set{Pools: pools("a", "b")})
		apply(set{Spec: "replica: 1", Pools: pools("a")})
		Eventually(pool("b")).Should(HaveField("Message", HaveSuffix("it is kept until the set's errors are mended")))
		settle("web")
		Expect(deploymentNames()).To(ConsistOf("web-a", "web-b"))
	})

	It("of two pools with one name changes neither's workload", func() {
		applyReady(set{Pools: pools("a")})
		apply(set{Pools: []string{"name: a, replicas: 2", "name: a, replicas: 3"}})
		Eventually(pool("a")).Should(haveFailed("InvalidPatch", "more than one pool has this name"))
		Expect(replicas("web-a")()).To(BeEquivalentTo(1))
	})

	It("that only the API server can see is reported with its field", func() {
		apply(set{Pools: []string{"name: a, " + appPatch("ports: [{containerPort: 70000}]")}})
		Eventually(pool("a")).Should(haveFailed("ApplyFailed", "pool a: Deployment web-a: spec.template.spec.containers[0].ports[0].containerPort: Invalid value: 70000"))
		Expect(condition("web", "Stalled")()).To(HaveField("Status", metav1.ConditionTrue))
	})

	It("of an unknown field is left to the API server, if the set asks for that", func() {
		apply(set{Annotations: `poolpatch.dev/allow-unknown-fields: "true"`, Pod: "fromTheFuture: true", Pools: pools("a")})
		Eventually(pool("a")).Should(haveFailed("ApplyFailed", "fromTheFuture: field not declared in schema"))
		kubectl("annotate", "yas/web", "poolpatch.dev/allow-unknown-fields-")
		Eventually(pool("a")).Should(haveFailed("InvalidTemplate", "fromTheFuture: unknown field"))
	})

	It("of changing an immutable field is reported, and deletes nothing", func() {
		applyReady(set{Template: "statefulSetTemplate", Spec: "serviceName: one", Pools: pools("a")})
		before := statefulSet("web-a")
		apply(set{Template: "statefulSetTemplate", Spec: "serviceName: two", Pools: pools("a")})
		Eventually(pool("a")).Should(haveFailed("ImmutableField", "spec.serviceName cannot be changed"))
		Expect(statefulSet("web-a")).To(And(HaveField("UID", before.UID), HaveField("Spec", before.Spec)))

		By("until the user runs the command in the message")
		_, command, _ := strings.Cut(must(pool("a")()).Message, "kubectl ")
		kubectl(strings.Fields(command)...)
		awaitReady("web")
		Expect(statefulSet("web-a").Spec.ServiceName).To(Equal("two"))
	})
})

var _ = Describe("The CRD", func() {
	DescribeTable("refuses", func(edit func(string) string, complaint string) {
		valid := set{Pools: []string{"name: a, replicas: 0"}, More: "poolRemoval: {gracePeriod: 1m}"}.String()
		apply(valid)
		Expect(refusal(edit(valid))).To(MatchError(ContainSubstring(complaint)))
	},
		Entry("another selector", replacing("app: web", "app: other"), "selector is immutable"),
		Entry("another kind of workload", replacing("deploymentTemplate", "statefulSetTemplate"), "the kind of workload is immutable"),
		Entry("two templates", replacing("deploymentTemplate", "statefulSetTemplate: {}, deploymentTemplate"), "exactly one of"),
		Entry("a pool name that is no DNS label", replacing("name: a,", "name: A_1,"), "spec.topology.pools[0].name"),
		Entry("a count that would not decode", replacing("replicas: 0", "replicas: 3000000000"), "spec.topology.pools[0].replicas"),
		Entry("a duration that would not decode", replacing("1m", "1d"), "spec.poolRemoval.gracePeriod"),
		Entry("a duration that would overflow", replacing("1m", "9999999h"), "spec.poolRemoval.gracePeriod"),
		Entry("a patch that is no object", replacing("replicas: 0", "patch: text"), "spec.topology.pools[0].patch"),
	)

	It("stores a status in the form that yurt-app-manager wrote, which the operator takes over", onLocal, func() {
		operator.Kill()
		apply(set{Pools: pools("a")})
		Expect(kubectl("get", "yas/web", "-o", "jsonpath={.status.observedGeneration}")).To(Equal("-1"))
		kubectl("patch", "yas/web", "--subresource=status", "--type=merge", "-p", `{"status": {"observedGeneration": 1, "poolReplicas": {"gone": 2},
			"conditions": [{"type": "PoolProvisioned", "status": "True", "lastTransitionTime": "2022-03-04T05:06:07Z"}, {"type": "PoolUpdated", "reason": ""}]}}`)
		startOperator()
		awaitReady("web")
		Expect(must(status("web")()).PoolReplicas).To(Equal(map[string]int32{"a": 1}))
	})
})

func replacing(old, replacement string) func(string) string {
	return func(text string) string { return strings.Replace(text, old, replacement, 1) }
}
