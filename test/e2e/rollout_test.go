package e2e

import (
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/test/cluster"
)

const brokenImage = "nginx:broken"

// fleet has the pools a (the canary), b and c, each on one node. wave and rest add to the canary's wave and to the policy.
func fleet(image, wave, rest string) set {
	return set{
		Image: image, Pools: []string{"name: a, " + onNode("lab-1"), "name: b, " + onNode("office-1"), "name: c, " + onNode("south-1")},
		More: "rollout: " + mapping("waves: ["+mapping("name: canary, pools: [a]", wave)+"]", rest),
	}
}

// manually makes the pools after the canary wait for approval.
func manually(s set) set {
	s.More = strings.Replace(s.More, "}]", "}, {name: all, approval: Manual}]", 1)
	return s
}

func rolloutStatus() (v1alpha1.RolloutStatus, error) {
	current, err := status("web")()
	if current.Rollout == nil {
		return v1alpha1.RolloutStatus{}, err
	}
	return *current.Rollout, err
}

func awaitRollout(phase v1alpha1.RolloutPhase) {
	GinkgoHelper()
	Eventually(rolloutStatus).Should(HaveField("Phase", phase))
}

// images returns "new" or "old" for each workload, by name.
func images() string {
	GinkgoHelper()
	return strings.NewReplacer(*otherImage, "new", *image, "old", brokenImage, "bad").
		Replace(kubectl("get", "deploy,sts,ds", "-o", "jsonpath={.items[*].spec.template.spec.containers[0].image}"))
}

// closedWindow opens in six hours.
func closedWindow() string {
	now := time.Now().UTC()
	return fmt.Sprintf("window: {start: %q, end: %q}", now.Add(6*time.Hour).Format("15:04"), now.Add(7*time.Hour).Format("15:04"))
}

var _ = Describe("A rollout", onLocal, func() {
	DescribeTable("stops a bad image at the canary, and a revert mends that at once", func(template, resource string) {
		release := func(image, wave, rest string) set {
			s := fleet(image, wave, rest)
			s.Template, s.Container, s.More = template, usesConfig, s.More+", "+configMap(image)
			return s
		}
		applyReady(release(*image, "", ""))
		writes := recordObjectWrites()
		apply(release(brokenImage, "", "progressDeadline: 2s"))
		Eventually(pool("a")).Should(haveFailed("ProgressDeadlineExceeded", "not healthy within the rollout's progressDeadline of 2s"))
		Expect(rolloutStatus()).To(And(HaveField("Phase", v1alpha1.RolloutHalted), HaveField("Message", ContainSubstring("since a failed"))))
		Expect(condition("web", "Stalled")()).To(HaveField("Status", metav1.ConditionTrue))
		Expect(pool("b")()).To(beIn(v1alpha1.PoolWaiting))
		Expect(metric(`poolpatch_rollout_phase\{namespace="` + namespace + `",phase="Halted"`)).To(Equal(1.0))
		Eventually(events).Should(ContainElement(HavePrefix("RolloutHalted: ")))
		_, err := yas("rollout", "status", "web", "--timeout=90s")
		Expect(err).To(MatchError(ContainSubstring("the rollout has halted")))

		apply(release(*image, "approval: Manual", closedWindow()))
		Eventually(images).Should(Equal("old old old"))
		if template == "statefulSetTemplate" {
			Eventually(pool("a")).Should(HaveField("Message", HaveSuffix("free it with: kubectl delete pod web-a-0 -n "+namespace)))
			kubectl("delete", "pod", "web-a-0")
		}
		awaitReady("web")
		Expect(writes()).To(HaveExactElements("patch configmaps/web-config-a", "patch "+resource+"/web-a", "patch configmaps/web-config-a", "patch "+resource+"/web-a"))
	},
		Entry("for Deployments", "deploymentTemplate", "deployments"),
		Entry("for StatefulSets", "statefulSetTemplate", "statefulsets"),
		Entry("for DaemonSets", "daemonSetTemplate", "daemonsets"),
	)

	DescribeTable("of each kind", func(template, kind string) {
		of := func(s set) set { s.Template = template; return s }
		applyReady(of(fleet(*image, "", "")))

		By("opens no gate on health left over from the old revision")
		Expect(local.FreezeControllers(true)).To(Succeed())
		DeferCleanup(local.FreezeControllers, false)
		apply(of(fleet(*otherImage, "", "")))
		Eventually(images).Should(Equal("new old old"))
		settle("web")
		Expect(images()).To(Equal("new old old"))

		By("brings a waiting pool back on its old revision")
		operator.Kill()
		kubectl("delete", kind, "web-b")
		startOperator()
		Eventually(images).Should(Equal("new old old"))
		Expect(local.FreezeControllers(false)).To(Succeed())
		awaitReady("web")
		Expect(images()).To(Equal("new new new"))

		By("passes an offline pool by, which then catches up")
		addNodes(cluster.Node{Name: "remote"})
		release := func(image string) set {
			s := of(fleet(image, "", "maxConcurrent: 1"))
			s.Pools = append(s.Pools, "name: ab, "+onNode("remote"))
			return s
		}
		applyReady(release(*otherImage))
		Expect(local.SetOffline(ctx, "remote", true)).To(Succeed())
		Eventually(pool("ab")).Should(beIn(v1alpha1.PoolOffline))
		applyReady(release(*image))
		Expect(images()).To(Equal("old new old old"))
		Expect(local.SetOffline(ctx, "remote", false)).To(Succeed())
		Eventually(pool("ab")).Should(beIn(v1alpha1.PoolReady))
		Expect(images()).To(Equal("old old old old"))
	},
		Entry("for Deployments", "deploymentTemplate", "deployment"),
		Entry("for StatefulSets", "statefulSetTemplate", "statefulset"),
		Entry("for DaemonSets", "daemonSetTemplate", "daemonset"),
	)

	DescribeTable("skips no gate for kill -9 in any phase", func(template string) {
		release := func(s set) { s.Template = template; apply(s) }
		survives := func(phase v1alpha1.RolloutPhase, want string) {
			GinkgoHelper()
			awaitRollout(phase)
			Eventually(images).Should(Equal(want))
			before := must(rolloutStatus())
			restartOperator()
			settle("web")
			Expect(rolloutStatus()).To(Equal(before))
			Expect(images()).To(Equal(want))
		}
		release(fleet(*image, "", ""))
		awaitReady("web")
		release(fleet(*otherImage, "", closedWindow()))
		survives(v1alpha1.RolloutWaiting, "old old old")
		release(manually(fleet(*otherImage, "soak: 1h", "")))
		survives(v1alpha1.RolloutSoaking, "new old old")
		release(manually(fleet(*otherImage, "soak: 1s", "")))
		survives(v1alpha1.RolloutAwaitingApproval, "new old old")
		must(yas("rollout", "pause", "web"))
		awaitRollout(v1alpha1.RolloutPaused)
		must(yas("rollout", "approve", "web", "all"))
		Eventually(rolloutStatus).Should(HaveField("Approved", true))
		survives(v1alpha1.RolloutPaused, "new old old")
		must(yas("rollout", "resume", "web"))
		survives(v1alpha1.RolloutComplete, "new new new")
		release(fleet(brokenImage, "", ""))
		survives(v1alpha1.RolloutProgressing, "bad new new")
		release(fleet(brokenImage, "", "progressDeadline: 1s"))
		survives(v1alpha1.RolloutHalted, "bad new new")
	},
		Entry("for Deployments", "deploymentTemplate"),
		Entry("for StatefulSets", "statefulSetTemplate"),
		Entry("for DaemonSets", "daemonSetTemplate"),
	)

	It("heals and scales a waiting pool, starts a new one on the old revision, and lifts no soak for either", func() {
		applyReady(fleet(*image, "", ""))
		next := fleet(*otherImage, "soak: 1h", "")
		apply(next)
		awaitRollout(v1alpha1.RolloutSoaking)
		before := must(rolloutStatus())

		kubectl("set", "image", "deployment/web-c", "app=debug")
		next.Pools[1] += ", replicas: 2"
		next.Pools = append(next.Pools, "name: d")
		apply(next)
		Eventually(replicas("web-b")).Should(BeEquivalentTo(2))
		Eventually(images).Should(Equal("new old old old"))
		Eventually(status("web")).Should(HaveField("ReadyReplicas", int32(5)))
		Expect(rolloutStatus()).To(Equal(before))
		Expect(pool("d")()).To(HaveField("Revision", must(status("web")()).CurrentRevision))
		expectNoWrites("web")

		Expect(yas("rollout", "promote", "web")).To(ContainSubstring(before.ID + " promoted"))
		awaitReady("web")
		Expect(images()).To(Equal("new new new new"))
	})

	It("has no more pools in flight than maxConcurrent", func() {
		release := func(image string) set {
			return set{Image: image, Pools: pools("a", "b", "c", "d", "e"), More: "rollout: {maxConcurrent: 25%}"}
		}
		applyReady(release(*image))
		apply(release(brokenImage))
		Eventually(pool("c")).Should(HaveField("Message", ContainSubstring("waiting for a slot, of which there are 2")))
		settle("web")
		Expect(images()).To(Equal("bad bad old old old"))
	})

	It("holds a change from node labels for the window alone, and still scales that pool", func() {
		addNodes(shopNode("n1", "a", "x"))
		release := func(count int, window string) set {
			return set{Topology: byShop, Container: "env: [{name: REGION, value: $(pool.labels.region)}]", Pools: []string{fmt.Sprint("name: a, replicas: ", count)},
				More: "rollout: " + mapping("waves: [{name: all, approval: Manual}]", window)}
		}
		applyReady(release(1, closedWindow()))
		kubectl("label", "node/n1", "--overwrite", "region=z")
		Eventually(pool("a")).Should(HaveField("Message", ContainSubstring("waiting for its window")))
		apply(release(2, closedWindow()))
		Eventually(replicas("web-a")).Should(BeEquivalentTo(2))
		Expect(must(app("web-a")()).Env[0].Value).To(Equal("x"))
		applyReady(release(2, ""))
		Expect(must(app("web-a")()).Env[0].Value).To(Equal("z"))
	})

	It("judges a DaemonSet on its Ready nodes, and says when a dead one is in the way", func() {
		addNodes(shopNode("n1", "a", "x"), shopNode("n2", "a", "x"))
		release := func(image, strategy string) set {
			return set{Template: "daemonSetTemplate", Image: image, Topology: byShop, Pod: "tolerations: [{operator: Exists}]", Spec: strategy}
		}
		applyReady(release(*image, ""))
		Expect(local.SetOffline(ctx, "n2", true)).To(Succeed())
		Eventually(object[appsv1.DaemonSet]("web-a")).Should(HaveField("Status.NumberReady", int32(1)))
		settle("web")
		Eventually(pool("a")).Should(And(beIn(v1alpha1.PoolReady), HaveField("ReadyReplicas", int32(1))))

		apply(release(*otherImage, ""))
		Eventually(pool("a")).Should(HaveField("Message", ContainSubstring("node n2 is NotReady, and a pod there can use up maxUnavailable")))
		applyReady(release(*otherImage, "updateStrategy: {rollingUpdate: {maxUnavailable: 2}}"))
	})

	It("keeps its hands off a workload that is annotated as paused, and says when a pool matches no node", func() {
		applyReady(set{Pools: pools("a", "b")})
		kubectl("annotate", "deployment/web-a", "poolpatch.dev/paused=true")
		Eventually(pool("a")).Should(beIn(v1alpha1.PoolPaused))
		apply(set{Image: *otherImage, Pools: append(pools("a", "b"), "name: c, "+onNodes("site", "nowhere"))})
		Eventually(pool("c")).Should(HaveField("Message", HaveSuffix("no node matches the pool")))
		Expect(images()).To(Equal("old new new"))
		kubectl("annotate", "deployment/web-a", "poolpatch.dev/paused-")
		Eventually(images).Should(Equal("new new new"))
	})

	It("runs the sample, whose first creation is not gated", func() {
		addNodes(cluster.Shops(4)...)
		applySample("rollout.yaml")
		awaitReady("scanner")
		Expect(must(status("scanner")()).Pools).To(HaveExactElements(
			HaveField("Wave", "canary"), HaveField("Wave", "everywhere"), HaveField("Wave", "north"), HaveField("Wave", "everywhere")))
	})
})

var _ = Describe("The CRD refuses a rollout with", func() {
	DescribeTable("a value that would not decode, or makes no sense", func(policy string) {
		Expect(refusal(set{More: "rollout: {" + policy + "}"})).To(MatchError(ContainSubstring("spec.rollout")))
	},
		Entry(nil, "maxConcurrent: 3000000000"), Entry(nil, "maxConcurrent: 0"), Entry(nil, "maxFailed: many"),
		Entry(nil, "waves: [{name: a, soak: 1d}]"), Entry(nil, "progressDeadline: 0s"), Entry(nil, `window: {start: "25:00", end: "01:00"}`),
	)
})
