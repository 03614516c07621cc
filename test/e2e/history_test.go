package e2e

import (
	"encoding/json"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
)

func revisionNumbers() string {
	GinkgoHelper()
	return kubectl("get", "controllerrevisions", "--sort-by=.revision", "-o", "jsonpath={.items[*].revision}")
}

var _ = Describe("History", func() {
	It("honours its limit, keeps what pools are on, and has no revision for a count", func() {
		release := func(n int, pools ...string) set {
			return set{Container: fmt.Sprintf("args: [r%d]", n), Pools: pools, More: "revisionHistoryLimit: 1"}
		}
		const other = "name: b, replicas: 0"
		applyReady(release(1, idle, other))
		for n := 2; n <= 5; n++ {
			applyReady(release(n, idle, other+", paused: true"))
		}
		Eventually(revisionNumbers).Should(Equal("1 4 5"))
		applyReady(release(5, "name: a, replicas: 0", other))
		Eventually(revisionNumbers).Should(Equal("4 5"))
		applyReady(release(4, idle, other))
		Expect(revisionNumbers()).To(Equal("5 6"))
	})

	It("lets undo restore patches, nulls and all, and keeps counts", func() {
		first := set{Annotations: "kubernetes.io/change-cause: first", Container: "workingDir: /w, args: [x]",
			Pools: []string{idle + ", " + appPatch(`workingDir: null, command: ["<上海>"]`)}}
		applyReady(first)
		want := must(app("web-a")())
		applyReady(set{Annotations: "kubernetes.io/change-cause: second", Container: first.Container,
			Pools: []string{idle + ", paused: false, minReplicas: 1, " + appPatch("args: null")}})
		Expect(yas("rollout", "history", "web")).To(MatchRegexp(`(?m)^1 +web-\w+ +0 +\w+ +first\n2 +web-\w+ +1 +\w+ +second$`))

		Expect(yas("rollout", "undo", "yas/web")).To(HaveSuffix("set web: rolled back to revision 1\n"))
		must(yas("rollout", "status", "web", "--timeout=90s"))
		Expect(app("web-a")()).To(Equal(want))
		Expect(kubectl("get", "yas/web", "-o", "jsonpath={.spec.topology.pools[0].minReplicas}")).To(Equal("1"))
		Expect(yas("rollout", "history", "web")).To(MatchRegexp(`(?m)^3 +web-\w+ +1 +\w+ +first$`))
		Expect(yas("rollout", "history", "web", "--revision=3")).To(ContainSubstring("workingDir: null"))
		_, err := yas("rollout", "undo", "web", "--to-revision=9")
		Expect(err).To(MatchError(ContainSubstring("there is no revision 9; those kept are [3 2]")))
	})

	It("ignores revisions that others wrote", func() {
		applyReady(set{Pools: []string{idle}, More: "revisionHistoryLimit: 0"})
		apply(fmt.Sprintf(`{apiVersion: apps/v1, kind: ControllerRevision, revision: 7, data: {spec: {}}, metadata: {name: theirs, labels: {app: web},
			ownerReferences: [{apiVersion: apps.openyurt.io/v1alpha1, kind: YurtAppSet, name: web, controller: true, uid: %s}]}}`, must(object[v1alpha1.YurtAppSet]("web")()).UID))
		applyReady(set{Image: *otherImage, Pools: []string{idle}, More: "revisionHistoryLimit: 0"})
		Eventually(revisionNumbers).Should(Equal("2 7"))
	})

	It("fits etcd for a spec just under the limit", onLocal, func() {
		// JSON spells each of these as six bytes.
		text := strings.Repeat("<", 62<<10)
		applyReady(set{Topology: fmt.Sprintf("vars: {a: %q, b: %[1]q}", text), Pools: []string{idle}}, "--server-side")
		Expect(status("web")()).To(HaveField("Warnings", BeEmpty()))
		Expect(len(kubectl("get", "controllerrevisions", "-o", "json"))).To(BeNumerically(">", 740<<10))
	})
})

var _ = Describe("kubectl yas status", onLocal, func() {
	It("shows pools by wave and what is awaited, follows changes, and is plain in a pipe", func() {
		applyReady(fleet(*image, "", ""))
		output, watcher := gbytes.NewBuffer(), yasCommand("status", "web", "--watch")
		watcher.Stdout = output
		Expect(watcher.Start()).To(Succeed())
		DeferCleanup(func() { _, _ = watcher.Process.Kill(), watcher.Wait() })
		Eventually(output).Should(gbytes.Say(`3/3 pools updated and ready`))

		apply(manually(fleet(*otherImage, "", "")))
		Eventually(output).Should(gbytes.Say(`1/3 pools updated and ready\nAwaitingApproval: wave all: waiting for approval`))
		Expect(yas("status", "web")).To(MatchRegexp(`canary +a +Ready +1/1 +web-\w+\nall +b +Waiting +1/1 +web-\w+ +waiting for the approval of its wave, all\n`))
		var decoded v1alpha1.YurtAppSetStatus
		Expect(json.Unmarshal([]byte(must(yas("status", "web", "-o", "json"))), &decoded)).To(Succeed())
		Expect(decoded.Rollout.Wave).To(Equal("all"))
		_, err := yas("rollout", "status", "web", "--timeout=1s")
		Expect(err).To(MatchError(ContainSubstring("timed out after 1s")))

		must(yas("rollout", "approve", "web"))
		Expect(yas("rollout", "status", "web", "--timeout=90s")).To(HaveSuffix("Ready: every pool is ready\n"))
		Expect(string(output.Contents())).NotTo(ContainSubstring("\x1b"))
		_, err = yas("rollout", "approve", "web")
		Expect(err).To(MatchError(ContainSubstring("has no rollout under way")))
	})
})
