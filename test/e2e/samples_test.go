package e2e

import (
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/test/cluster"
)

// addNodes adds nodes for one spec.
func addNodes(nodes ...cluster.Node) {
	GinkgoHelper()
	DeferCleanup(func() {
		for _, node := range nodes {
			Expect(client.IgnoreNotFound(k8s.Delete(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name}}))).To(Succeed())
		}
	})
	Expect(local.AddNodes(ctx, nodes...)).To(Succeed())
}

func applySample(name string) {
	GinkgoHelper()
	kubectl("apply", "-f", cluster.Path("config/samples", name))
}

func poolReplicas(name string) func() (map[string]int32, error) {
	return func() (map[string]int32, error) {
		current, err := status(name)()
		return current.PoolReplicas, err
	}
}

var _ = Describe("The sample", onLocal, func() {
	It("of shops runs in 300 of them", func() {
		addNodes(cluster.Shops(300)...)
		applySample("shops.yaml")
		// The set goes before its nodes, or their going would start 300 removals.
		DeferCleanup(func() {
			kubectl("delete", "yas/till")
			Eventually(deploymentNames, 5*time.Minute, time.Second).Should(BeEmpty())
		})
		Eventually(status("till"), 5*time.Minute, time.Second).Should(HaveField("ReadyPools", "300/300"))
		Expect(status("till")()).To(HaveField("Warnings", BeEmpty()))

		summary := func(shop string) string {
			pod := pods(shop)[0].Spec
			text := fmt.Sprint(pod.NodeName, " ", pod.Containers[0].Resources.Limits.Memory())
			for _, container := range pod.Containers {
				text += " " + container.Image
			}
			return text + " " + must(object[corev1.ConfigMap](pod.Containers[0].EnvFrom[0].ConfigMapRef.Name)()).Data["SHOP"]
		}
		Expect(summary("shop-001")).To(Equal("node-001 256Mi north.mirror.example/till:1.0 shop-001"))
		Expect(summary("shop-002")).To(Equal("node-002 256Mi south.mirror.example/till:1.0 south.mirror.example/scales:1.0 shop-002"))
		Expect(summary("shop-300")).To(Equal("node-300 1Gi south.mirror.example/till:1.0 shop-300"))
		Expect(strings.Fields(kubectl("get", "services,configmaps", "-l", "app=till", "-o", "name"))).To(HaveLen(600))
		Expect(strings.Count(kubectl("get", "deployments", "-o", "jsonpath={..containers[*].name}"), "scales")).To(Equal(3))
		expectNoWrites("till")
	})

	It("of zones is driven by kubectl scale, and by one autoscaler", func() {
		for _, zone := range []string{"zone-a", "zone-b", "zone-c"} {
			addNodes(cluster.Node{Name: zone + "-1", Labels: map[string]string{corev1.LabelTopologyZone: zone}})
		}
		applySample("zones.yaml")
		awaitReady("storefront")
		Expect(poolReplicas("storefront")()).To(Equal(map[string]int32{"zone-a": 2, "zone-b": 1, "zone-c": 1}))
		before := pods("zone-b")[0].UID

		kubectl("scale", "yas/storefront", "--replicas=8")
		Eventually(poolReplicas("storefront")).Should(Equal(map[string]int32{"zone-a": 4, "zone-b": 2, "zone-c": 2}))
		kubectl("patch", "hpa/storefront", "-p", `{"spec": {"minReplicas": 14}}`)
		Eventually(poolReplicas("storefront")).Should(Equal(map[string]int32{"zone-a": 8, "zone-b": 4, "zone-c": 2}))
		awaitReady("storefront")
		Expect(pods("zone-b")).To(And(ContainElement(HaveField("UID", before)), HaveEach(HaveField("Spec.NodeName", "zone-b-1"))))
		Expect(kubectl("get", "yas/storefront", "--subresource=scale", "-o", "jsonpath={.status}")).To(Equal(`{"replicas":14,"selector":"app=storefront"}`))
	})

	It("of databases gives each site its storage class and its headless Service", func() {
		for i, class := range []string{"fast-ssd", "fast-ssd", "standard"} {
			applyClusterWide(fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: NAMESPACE-%d}, spec: {storageClassName: %s,
				capacity: {storage: 50Gi}, accessModes: [ReadWriteOnce], csi: {driver: none.example, volumeHandle: v%[1]d}}}`, i, class))
		}
		applySample("databases.yaml")
		awaitReady("cache")
		Expect(kubectl("get", "pvc", "-o", "jsonpath={range .items[*]}{.metadata.name} {.spec.storageClassName} {.spec.resources.requests.storage};{end}")).
			To(Equal("data-cache-north-0 fast-ssd 50Gi;data-cache-north-1 fast-ssd 50Gi;data-cache-south-0 standard 10Gi;"))
		Expect(pods("south")[0].Spec.Subdomain).To(Equal("cache-peers-south"))
		Expect(object[corev1.Service]("cache-peers-south")()).To(HaveField("Spec.ClusterIP", "None"))
	})

	It("of agents runs on each node of each site but the paused one", func() {
		applySample("agents.yaml")
		awaitReady("logs")
		Expect(poolReplicas("logs")()).To(Equal(map[string]int32{"factory": 1, "north": 2, "office": 1, "south": 1}))
		Expect(must(status("logs")()).Pools).To(ContainElement(And(HaveField("Name", "lab"), beIn(v1alpha1.PoolPaused))))
		Expect(pods("north")).To(ConsistOf(HaveField("Spec.NodeName", "north-1"), HaveField("Spec.NodeName", "north-2")))
		Expect(pods("north")[0].Spec.Containers[0].Args).To(ConsistOf("--site=north"))
		expectNoWrites("logs")
	})
})
