package e2e

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/poolpatch/poolpatch/test/cluster"
)

var badPool = "name: a, replicas: 0, " + appPatch("resource: {}")

const badPoolError = `pool a: patch: spec.template.spec.containers[app].resource: unknown field; did you mean "resources"?`

func awaitWebhook() {
	GinkgoHelper()
	Eventually(func() error { return refusal(set{Name: "probe", Pools: []string{badPool}}, "--dry-run=server") }).Should(MatchError(ContainSubstring(badPoolError)))
}

func expectJudgement() {
	GinkgoHelper()
	awaitWebhook()
	Expect(refusal(set{Pools: []string{badPool}})).To(MatchError(ContainSubstring(`The YurtAppSet "web" is invalid: ` + badPoolError)))
	Expect(apply(set{Pools: []string{idle + ", patch: {metadata: {name: x}}"}})).To(ContainSubstring("Warning: pool a: patch: metadata.name: is ignored"))
	Expect(refusal(set{Pools: []string{badPool}})).To(MatchError(ContainSubstring(badPoolError)))
}

// serveWebhook has the operator serve the webhook, until the spec ends.
func serveWebhook() {
	GinkgoHelper()
	flag := must(local.InstallWebhook(ctx))
	DeferCleanup(func() {
		must(kubectlAt.Run(ctx, "", "delete", "-k", cluster.Path("config/webhook")))
		Eventually(func() error { return refusal(set{Name: "probe", Pools: []string{badPool}}, "--dry-run=server") }).Should(Succeed())
	})
	restartOperator(flag)
	awaitWebhook()
}

var _ = Describe("The webhook", func() {
	if *existingCluster {
		It("refuses a bad patch with its pool and field, and passes warnings on", expectJudgement)
	}

	Context("on the local cluster", onLocal, func() {
		It("refuses a bad patch with its pool and field, and passes warnings on", func() {
			serveWebhook()
			expectJudgement()
		})

		It("refuses only new errors", func() {
			apply(set{Pools: []string{badPool}})
			serveWebhook()
			Expect(kubectl("label", "yas/web", "team=x")).NotTo(ContainSubstring("Warning"))
			Expect(apply(set{Pools: []string{badPool, "name: b, replicas: 0"}})).To(ContainSubstring("Warning: still failing: " + badPoolError))
			Expect(refusal(set{Pools: []string{badPool, "name: b, patch: {kind: Pod}"}})).To(MatchError(ContainSubstring("is invalid: pool b: patch: kind")))
		})

		It("replaces a certificate that is no longer good, with no restart", func() {
			serveWebhook()
			caBundle := func() string {
				return kubectl("get", "validatingwebhookconfiguration/poolpatch-webhook", "-o", "jsonpath={.webhooks[0].clientConfig.caBundle}")
			}
			before := caBundle()
			kubectl("patch", "secret/poolpatch-webhook", "-n", "poolpatch-system", "-p", `{"stringData": {"ca.crt": "spoilt"}}`)
			Eventually(caBundle).ShouldNot(Equal(before))
			awaitWebhook()
		})

		It("fails open; and failing closed, still lets a set be labelled and deleted", func() {
			serveWebhook()
			operator.Kill()
			apply(set{Pools: []string{badPool}})

			kubectl("patch", "validatingwebhookconfiguration/poolpatch-webhook", "--type=json", "-p", `[{"op": "replace", "path": "/webhooks/0/failurePolicy", "value": "Fail"}]`)
			Eventually(func() error { return refusal(set{Pools: []string{idle}}, "--dry-run=server") }).Should(MatchError(ContainSubstring("failed calling webhook")))
			kubectl("label", "yas/web", "team=x")
			kubectl("delete", "yas/web", "--cascade=foreground")
		})
	})
})
