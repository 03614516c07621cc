package e2e

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/test/cluster"
)

const byShop = "discovery: {labelKey: shop, inheritLabels: [region]}"

func shopNode(name, shop, region string) cluster.Node {
	return cluster.Node{Name: name, Labels: map[string]string{"shop": shop, "region": region}}
}

var _ = Describe("Discovery", onLocal, func() {
	It("follows a node's label, whatever its value, and keeps a shop that goes for the grace period", func() {
		addNodes(cluster.Node{Name: "spare"}, shopNode("odd", "Main_St.7", "x"))
		applyReady(set{Topology: byShop, Container: `env: [{name: SHOP, value: $(pool.labels.shop)}]`})
		odd := must(status("web")()).Pools[0]
		Expect(odd.Name).To(MatchRegexp(`^main-st-7-[0-9a-f]{8}$`))
		Expect(pods(odd.Name)).To(ConsistOf(HaveField("Spec.NodeName", "odd")))
		Expect(must(app(odd.Workload)()).Env[0].Value).To(Equal("Main_St.7"))

		kubectl("label", "node/spare", "shop=a")
		Eventually(pool("a")).Should(beIn(v1alpha1.PoolReady))
		before := deployment("web-a").UID
		kubectl("label", "node/spare", "shop-")
		Eventually(pool("a")).Should(beIn(v1alpha1.PoolRemoving))
		kubectl("label", "node/spare", "shop=a")
		Eventually(pool("a")).Should(beIn(v1alpha1.PoolReady))
		Expect(deployment("web-a").UID).To(Equal(before))

		kubectl("patch", "yas/web", "--type=json", "-p", `[{"op": "add", "path": "/spec/poolRemoval", "value": {"gracePeriod": "1s"}}]`)
		kubectl("delete", "node/spare")
		awaitGone(object[appsv1.Deployment]("web-a"))
	})

	It("removes nothing for nodes that are merely NotReady", func() {
		addNodes(shopNode("n1", "a", "x"))
		applyReady(set{Topology: byShop, More: "poolRemoval: {gracePeriod: 0s}"})
		Expect(local.SetOffline(ctx, "n1", true)).To(Succeed())
		Eventually(pool("a")).Should(beIn(v1alpha1.PoolOffline))
		settle("web")
		Expect(deployment("web-a").Annotations).NotTo(HaveKey(absentSince))
	})

	It("leaves a pool as it is while its nodes disagree on a label", func() {
		addNodes(shopNode("n1", "a", "x"), shopNode("n2", "a", "x"))
		applyReady(set{Topology: byShop, Container: `env: [{name: REGION, value: $(pool.labels.region)}]`})
		kubectl("label", "node/n1", "--overwrite", "region=z")
		Eventually(pool("a")).Should(haveFailed("InvalidPatch", `its nodes disagree on the label region: n2 has "x", and n1 has "z"`))
		Expect(must(app("web-a")()).Env[0].Value).To(Equal("x"))
		kubectl("label", "node/n2", "--overwrite", "region=z")
		Eventually(app("web-a")).Should(HaveField("Env", ConsistOf(HaveField("Value", "z"))))
	})

	It("is not woken by heartbeats, or by changes that concern other sets", func() {
		addNodes(shopNode("n1", "a", "x"), cluster.Node{Name: "spare"})
		applyReady(set{Topology: byShop, Spec: "replicas: 0"})
		applyReady(set{Name: "marker", Topology: "discovery: {labelKey: marker}", Spec: "replicas: 0"})
		// A new operator has no pass pending, and logs each one with its set's name.
		restartOperator("--zap-log-level=5")
		settle("web")
		before := passes("web")
		Expect(before).To(BeNumerically(">", 0))

		kubectl("patch", "node/n1", "--subresource=status", "-p", `{"status": {"conditions": [{"type": "Ready", "lastHeartbeatTime": "2030-01-02T03:04:05Z"}]}}`)
		kubectl("label", "node/n1", "unrelated=x")
		kubectl("label", "node/spare", "marker=m")
		Eventually(status("marker")).Should(HaveField("ReadyPools", "1/1")) // So the earlier changes have been seen too.
		Expect(passes("web")).To(Equal(before))
	})
})

var _ = Describe("Shares", func() {
	It("keep bounds over the total, and say so", func() {
		applyReady(set{More: "replicas: 1", Pools: []string{"name: a, minReplicas: 1", "name: b, replicas: 1", "name: c"}})
		Expect(poolReplicas("web")()).To(Equal(map[string]int32{"a": 1, "b": 1, "c": 0}))
		Expect(status("web")()).To(haveWarning("replicas: the total is 1, but the pools' own counts and bounds give 2"))
	})

	It("warn of an autoscaler that has no total to scale", func() {
		applyReady(set{Pools: []string{idle}})
		apply(`{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: all},
			spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps.openyurt.io/v1alpha1, kind: YurtAppSet, name: web}}}`)
		Eventually(status("web")).Should(haveWarning("HorizontalPodAutoscaler all targets this set, and cannot scale it until spec.replicas is set"))
	})
})

var _ = Describe("A paused pool", onLocal, func() {
	It("is neither updated, scaled nor healed, until it is resumed", func() {
		applyReady(set{Pools: pools("a", "b"), More: configMap("x")})
		applyReady(set{Image: *otherImage, Pools: append(pools("b"), "name: a, replicas: 2, paused: true"), More: configMap("z")})
		Expect(pool("a")()).To(beIn(v1alpha1.PoolPaused))
		writes := recordObjectWrites()
		kubectl("set", "image", "deployment/web-a", "app=debug")
		settle("web")
		Expect(writes()).To(BeEmpty())
		Expect(configValue("a")()).To(Equal("x"))
		Expect(replicas("web-a")()).To(BeEquivalentTo(1))

		applyReady(set{Image: *otherImage, Pools: pools("a", "b"), More: configMap("z")})
		Expect(app("web-a")()).To(HaveField("Image", *otherImage))
		Expect(configValue("a")()).To(Equal("z"))
	})
})
