package e2e

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
)

const absentSince = "poolpatch.dev/absent-since"

var _ = Describe("A pool that leaves", func() {
	It("has its workload deleted at once", func() {
		applyReady(set{Pools: pools("a", "b")})
		applyReady(set{Pools: pools("a")})
		Expect(deploymentNames()).To(ConsistOf("web-a"))
		Eventually(status("web")).Should(HaveField("Pools", HaveLen(1)))
		Eventually(events).Should(ContainElement("Deleted: pool b: deleted Deployment web-b"))
	})

	It("is kept for its grace period first", func() {
		applyReady(set{Pools: pools("a", "b")})
		left := time.Now()
		apply(set{Pools: pools("a"), More: "poolRemoval: {gracePeriod: 2s}"})
		awaitGone(object[appsv1.Deployment]("web-b"))
		Expect(time.Since(left)).To(BeNumerically(">=", 2*time.Second))
	})

	It("is left running with no owner if the policy is Orphan, and is taken back when it returns", func() {
		applyReady(set{Pools: pools("a", "b")})
		before := pods("b")[0].UID
		applyReady(set{Pools: pools("a"), More: "poolRemoval: {policy: Orphan}"})
		Expect(deployment("web-b").OwnerReferences).To(BeEmpty())

		applyReady(set{Pools: pools("a", "b")})
		Expect(deployment("web-b").OwnerReferences).To(HaveLen(1))
		Expect(pods("b")).To(ConsistOf(HaveField("UID", before)))
	})

	It("waits ten minutes if the whole list was replaced, across a restart, and can come back", onLocal, func() {
		applyReady(set{Pools: pools("a", "b", "c")})
		before := deployment("web-a").UID
		applyReady(set{Pools: pools("x", "w", "z")})
		since := must(time.Parse(time.RFC3339, deployment("web-a").Annotations[absentSince]))
		Expect(pool("a")()).To(And(beIn(v1alpha1.PoolRemoving),
			HaveField("Message", ContainSubstring("deleted at "+since.Add(10*time.Minute).Format(time.RFC3339)))))
		expectNoWrites("web")
		Expect(deploymentNames()).To(HaveLen(6))

		By("timing the period from the annotation")
		kubectl("annotate", "deployment/web-c", "--overwrite", absentSince+"="+time.Now().Add(-11*time.Minute).Format(time.RFC3339))
		awaitGone(object[appsv1.Deployment]("web-c"))

		applyReady(set{Pools: pools("a", "b", "x", "w", "z")})
		Expect(deployment("web-a")).To(And(HaveField("UID", before), HaveField("Annotations", Not(HaveKey(absentSince)))))
	})

	It("leaves its PersistentVolumeClaims", onLocal, func() {
		template := set{Template: "statefulSetTemplate", Pools: pools("a"),
			Spec: `volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]`}
		apply(template)
		Eventually(func() string { return kubectl("get", "pvc,pods", "-o", "name") }).Should(ContainSubstring("pod/web-a-0"))
		template.Pools = nil
		applyReady(template)
		Eventually(func() string { return kubectl("get", "pvc,pods,statefulsets", "-o", "name") }).Should(Equal("persistentvolumeclaim/data-web-a-0\n"))
	})
})

var _ = Describe("Deleting a set", func() {
	DescribeTable("removes its workloads", func(cascade string) {
		applyReady(set{Pools: pools("a", "b")})
		Expect(must(object[v1alpha1.YurtAppSet]("web")()).Finalizers).To(BeEmpty())
		kubectl("delete", "yas/web", "--cascade="+cascade)
		Eventually(deploymentNames).Should(BeEmpty())
	},
		Entry("in the background", "background"),
		Entry("in the foreground", "foreground"),
	)

	It("writes nothing while they go", onLocal, func() {
		applyReady(set{Pools: pools("a", "b", "c")})
		writes := recordObjectWrites()
		kubectl("delete", "yas/web", "--cascade=foreground")
		Expect(writes()).To(BeEmpty())
	})

	It("with an orphan cascade leaves them running, for a new set to take back", func() {
		applyReady(set{Pools: pools("a", "b")})
		before := pods("a")[0].UID
		kubectl("delete", "yas/web", "--cascade=orphan")
		Expect(deployment("web-a").OwnerReferences).To(BeEmpty())

		applyReady(set{Pools: pools("a", "b")})
		Expect(deployment("web-a").OwnerReferences).To(HaveLen(1))
		Expect(pods("a")).To(ConsistOf(HaveField("UID", before)))
	})
})
