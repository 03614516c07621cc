package e2e

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/test/cluster"
)

func leader() (string, error) {
	var lease coordinationv1.Lease
	err := k8s.Get(ctx, client.ObjectKey{Namespace: *operatorNamespace, Name: "poolpatch"}, &lease)
	return ptr.Deref(lease.Spec.HolderIdentity, ""), err
}

// expectHandOver ends the leader while a quota holds a change half done.
func expectHandOver(endLeader func()) {
	GinkgoHelper()
	var many []string
	for i := range 20 {
		many = append(many, fmt.Sprintf("name: p%02d, replicas: 0", i))
	}
	kubectl("create", "quota", "few", "--hard=count/deployments.apps=10")
	Eventually(object[corev1.ResourceQuota]("few")).Should(HaveField("Status.Used", Not(BeEmpty())))
	applyReady(set{Pools: many[:5]})
	first, before := must(leader()), deployment("web-p00")

	apply(set{Image: *otherImage, Pools: many})
	Eventually(deploymentNames).Should(HaveLen(10))
	endLeader()
	Eventually(leader).ShouldNot(BeElementOf(first, ""))
	kubectl("delete", "quota", "few")

	awaitReady("web")
	Expect(deploymentNames()).To(HaveLen(20))
	Expect(app("web-p19")()).To(HaveField("Image", *otherImage))
	Expect(deployment("web-p00")).To(And(HaveField("UID", before.UID), HaveField("Generation", before.Generation+1)))
}

var _ = Describe("The operator", func() {
	if *existingCluster {
		It("finishes a change when its leader's pod is killed", func() {
			expectHandOver(func() {
				pod, _, _ := strings.Cut(must(leader()), "_")
				kubectl("delete", "pod", pod, "-n", *operatorNamespace, "--force", "--grace-period=0")
			})
			kubectl("rollout", "status", "deployment/poolpatch", "-n", *operatorNamespace, "--timeout=3m")
		})
	}

	Context("on the local cluster", onLocal, func() {
		It("finishes a change when its leader is stopped", func() {
			restartOperator("--leader-elect")
			Eventually(leader).ShouldNot(BeEmpty())
			first := operator
			startOperator("--leader-elect")
			expectHandOver(func() { Expect(first.Terminate()).To(BeZero()) })
		})

		It("watches only the namespaces that it is given", func() {
			restartOperator("--namespace=" + namespace)
			kubectl("create", "namespace", namespace+"-other")
			DeferCleanup(kubectl, "delete", "namespace", namespace+"-other")
			apply(set{Pools: []string{idle}}, "-n", namespace+"-other")
			applyReady(set{Pools: []string{idle}})
			settle("web")
			Expect(local.Writes(namespace + "-other")).To(BeEmpty())
		})

		It("has metrics for each set, none for a pool, and forgets a deleted set", func() {
			ofSet := func(name, labels string) func() float64 {
				return func() float64 { return metric(name + `\{` + labels + `.*namespace="` + namespace + `"`) }
			}
			converged := metric("poolpatch_converge_seconds_count")
			applyReady(set{Pools: pools("first", "second")})
			Expect(metric("poolpatch_converge_seconds_count")).To(BeNumerically(">", converged))
			kubectl("delete", "deployment/web-first")
			Eventually(ofSet("poolpatch_heals_total", "")).Should(Equal(1.0))
			apply(set{Pools: append(pools("first", "second"), badPool)})
			Eventually(ofSet("poolpatch_render_errors", "")).Should(Equal(1.0))
			Expect(ofSet("poolpatch_writes_total", `action="created"`)()).To(Equal(2.0))
			Eventually(func() (string, error) { return operator.Metrics(ctx) }).Should(And(
				ContainSubstring(`poolpatch_pools{namespace="%s",phase="Ready",set="web"} 2`, namespace),
				ContainSubstring(`poolpatch_pools{namespace="%s",phase="Failed",set="web"} 1`, namespace),
				Not(ContainSubstring(`"first"`))))

			alerts := string(must(os.ReadFile(cluster.Path("config/prometheus/alerts.yaml"))))
			for _, name := range regexp.MustCompile(`poolpatch_\w+`).FindAllString(alerts, -1) {
				Expect(operator.Metrics(ctx)).To(ContainSubstring("\n"+name+"{"), "an alert reads it")
			}

			kubectl("delete", "yas/web")
			Eventually(func() (string, error) { return operator.Metrics(ctx) }).ShouldNot(ContainSubstring(namespace))
		})

		It("serves metrics only to those who may read them", func() {
			address := must(cluster.FreeAddresses(1))[0].String()
			restartOperator("--metrics-secure", "--metrics-bind-address="+address)
			kubectl("create", "serviceaccount", "scraper")
			token := strings.TrimSpace(kubectl("create", "token", "scraper"))
			selfSigned := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
			scrape := func(token string) (int, error) {
				request := must(http.NewRequest(http.MethodGet, "https://"+address+"/metrics", nil))
				if token != "" {
					request.Header.Set("Authorization", "Bearer "+token)
				}
				response, err := selfSigned.Do(request)
				if err != nil {
					return 0, err
				}
				return response.StatusCode, response.Body.Close()
			}
			Eventually(scrape).WithArguments("").Should(Equal(http.StatusUnauthorized))
			Expect(scrape(token)).To(Equal(http.StatusForbidden))

			kubectl("create", "serviceaccount", "prometheus")
			kubectl("create", "clusterrolebinding", namespace, "--clusterrole=poolpatch-metrics-reader", "--serviceaccount="+namespace+":prometheus")
			Eventually(scrape).WithArguments(strings.TrimSpace(kubectl("create", "token", "prometheus"))).Should(Equal(http.StatusOK))
		})

		It("may do little, and lends its kind to the view, edit and admin roles", func() {
			can := func(user, request string) bool {
				_, err := tryKubectl("", append([]string{"auth", "can-i", "--as=" + user}, strings.Fields(request)...)...)
				return err == nil
			}
			Expect(can(cluster.OperatorUser, "patch deployments")).To(BeTrue())
			for _, request := range []string{"list secrets", "get secrets", "create pods", "patch nodes", "patch yurtappsets", "create rolebindings",
				"update validatingwebhookconfigurations/other", "update secrets/other -n poolpatch-system", "patch customresourcedefinitions"} {
				Expect(can(cluster.OperatorUser, request)).To(BeFalse(), request)
			}
			for _, role := range []string{"view", "edit", "admin"} {
				kubectl("create", "rolebinding", role, "--clusterrole="+role, "--user="+role)
				Eventually(can).WithArguments(role, "list "+v1alpha1.Kind).Should(BeTrue())
				Eventually(can).WithArguments(role, "create "+v1alpha1.Kind).Should(Equal(role != "view"))
			}
		})
	})
})
