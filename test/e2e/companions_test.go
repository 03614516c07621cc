package e2e

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
)

const usesConfig = "envFrom: [{configMapRef: {name: $(resources.config.name)}}]"

func configMap(value string) string {
	return fmt.Sprintf("resources: [{name: config, template: {apiVersion: v1, kind: ConfigMap, data: {KEY: %q}}}]", value)
}

func configValue(pool string) func() (string, error) {
	return func() (string, error) {
		live, err := object[corev1.ConfigMap]("web-config-" + pool)()
		return live.Data["KEY"], err
	}
}

const everyKind = `resources: [
	{name: config, template: {apiVersion: v1, kind: ConfigMap, data: {KEY: x}}},
	{name: api, template: {apiVersion: v1, kind: Service, spec: {ports: [{port: 80}]}}},
	{name: account, template: {apiVersion: v1, kind: ServiceAccount}},
	{name: budget, template: {apiVersion: policy/v1, kind: PodDisruptionBudget, spec: {maxUnavailable: 1}}},
	{name: scaler, template: {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, spec: {minReplicas: 2, maxReplicas: 3}}}]`

func companions() string {
	GinkgoHelper()
	return kubectl("get", "cm,svc,sa,pdb,hpa", "-l", "app=web", "-o", "jsonpath={.items[*].metadata.name}")
}

var _ = Describe("Companions", func() {
	It("of every kind are made, aimed at their pool, healed, and removed with it", func() {
		template := set{Pod: "serviceAccountName: $(resources.account.name)", Pools: pools("a"), More: everyKind}
		applyReady(template)
		const all = "web-config-a web-api-a web-account-a web-budget-a web-scaler-a"
		selector := map[string]string{"app": "web", "apps.openyurt.io/pool-name": "a"}
		Expect(companions()).To(Equal(all))
		Expect(object[corev1.Service]("web-api-a")()).To(HaveField("Spec.Selector", selector))
		Expect(object[policyv1.PodDisruptionBudget]("web-budget-a")()).To(HaveField("Spec.Selector.MatchLabels", selector))
		Eventually(replicas("web-a")).Should(BeEquivalentTo(2), "the companion autoscaler's minimum")

		kubectl("patch", "cm/web-config-a", "-p", `{"data": {"KEY": "edited", "THEIRS": "x"}}`)
		kubectl("patch", "hpa/web-scaler-a", "-p", `{"spec": {"maxReplicas": 9}}`)
		kubectl("patch", "pdb/web-budget-a", "-p", `{"spec": {"maxUnavailable": null, "minAvailable": 1}}`)
		kubectl("delete", "svc/web-api-a")
		Eventually(object[corev1.ConfigMap]("web-config-a")).Should(HaveField("Data", map[string]string{"KEY": "x", "THEIRS": "x"}))
		Eventually(object[autoscalingv2.HorizontalPodAutoscaler]("web-scaler-a")).Should(HaveField("Spec.MaxReplicas", int32(3)))
		Eventually(object[policyv1.PodDisruptionBudget]("web-budget-a")).Should(HaveField("Spec.MinAvailable", BeNil()))
		Eventually(companions).Should(Equal(all))

		template.Pools = nil
		applyReady(template)
		Eventually(companions).Should(BeEmpty())
	})

	It("restart only the pools whose ConfigMap changed, and only if they use it", func() {
		const text = "line \"one\"\n$(pool.name) $(HOME) 上海: [x]"
		template := set{Container: usesConfig, More: configMap("$(pool.vars.v)"), Topology: "vars: {v: x}",
			Pools: []string{"name: a", "name: b", "name: c, " + appPatch("envFrom: null")}}
		applyReady(template)
		a, b, c := pods("a")[0].UID, pods("b")[0].UID, pods("c")[0].UID

		template.Pools[0] += fmt.Sprintf(", vars: {v: %q}", text)
		template.Pools[2] += ", vars: {v: z}"
		applyReady(template)
		Expect(configValue("a")()).To(Equal(text))
		Expect(configValue("c")()).To(Equal("z"))
		Expect(pods("a")[0].UID).NotTo(Equal(a))
		Expect([]any{pods("b")[0].UID, pods("c")[0].UID}).To(HaveExactElements(b, c))
	})

	It("replace a ServiceAccount's imagePullSecrets by a patch, with a warning, and append by a jsonPatch", func() {
		applyReady(set{Pools: []string{idle, "name: b, replicas: 0"}, More: `
			resources: [{name: account, template: {apiVersion: v1, kind: ServiceAccount, imagePullSecrets: [{name: one}]}}],
			overlays: [{name: replace, target: account, pools: [a], patch: {imagePullSecrets: [{name: two}]}},
				{name: append, target: account, pools: [b], jsonPatch: [{op: add, path: /imagePullSecrets/-, value: {name: two}}]}]`})
		Expect(kubectl("get", "sa", "-l", "app=web", "-o", "jsonpath={range .items[*]}{.imagePullSecrets[*].name};{end}")).To(Equal("two;one two;"))
		Expect(status("web")()).To(haveWarning(`pool a: overlay replace: patch: imagePullSecrets: this list is replaced whole, which drops "one"`))
	})

	Context("on the local cluster", onLocal, func() {
		It("keep a NodePort Service's assigned ports and address, for TCP and UDP alike", func() {
			const service = `resources: [{name: dns, template: {apiVersion: v1, kind: Service, spec: {type: NodePort,
				ports: [{name: tcp, port: 53}, {name: udp, port: 53, protocol: UDP}]}}}]`
			applyReady(set{Pools: []string{idle}, More: service})
			want := must(object[corev1.Service]("web-dns-a")()).Spec
			Expect(want.Ports).To(HaveEach(HaveField("NodePort", Not(BeZero()))))

			applyReady(set{Pools: []string{idle}, More: service + `,
				overlays: [{name: udp, target: dns, patch: {spec: {ports: [{port: 53, protocol: UDP, targetPort: 5353}]}}}]`})
			expectNoWrites("web")
			want.Ports[1].TargetPort.IntVal = 5353
			Expect(object[corev1.Service]("web-dns-a")()).To(HaveField("Spec", want))
		})

		It("are at rest, of every kind", func() {
			applyReady(set{Spec: "replicas: 2", Pools: []string{"name: a"}, More: everyKind})
			Eventually(status("web")).Should(HaveField("Warnings", HaveLen(1)))
			expectNoWrites("web")
		})

		It("go before the workload, and not at all if it would be refused", func() {
			writes := recordObjectWrites()
			applyReady(set{Container: usesConfig, Pools: pools("a"), More: configMap("x")})
			Expect(writes()).To(HaveExactElements("patch configmaps/web-config-a", "patch deployments/web-a"))

			apply(set{Container: usesConfig + ", ports: [{containerPort: 70000}]", Pools: pools("a"), More: configMap("z")})
			Eventually(pool("a")).Should(haveFailed("ApplyFailed", "Deployment web-a", "70000"))
			settle("web")
			Expect(writes()).To(HaveLen(2))
		})

		It("hold back the workload when their name is taken", func() {
			kubectl("create", "configmap", "web-config-a")
			apply(set{Pools: pools("a"), More: configMap("x")})
			Eventually(pool("a")).Should(haveFailed("NameConflict", "ConfigMap web-config-a"))
			Expect(deploymentNames()).To(BeEmpty())
		})

		It("that are dropped or omitted go once the pool is healthy without them", func() {
			applyReady(set{Container: usesConfig, Pools: pools("a", "b"), More: configMap("x")})
			omitted := configMap("x") + ", overlays: [{name: bare, pools: [a], target: config, omit: true}]"
			apply(set{Image: "nginx:broken", Pools: pools("a", "b"), More: omitted})
			Eventually(pool("a")).Should(beIn(v1alpha1.PoolProgressing))
			settle("web")
			Expect(companions()).To(Equal("web-config-a web-config-b"))

			applyReady(set{Pools: pools("a", "b"), More: omitted})
			Expect(companions()).To(Equal("web-config-b"))
		})

		It("of another kind or namespace are refused", func() {
			apply(set{Pools: pools("a"), More: `resources: [{name: s, template: {apiVersion: v1, kind: Secret}},
				{name: c, template: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: kube-system}}}]`})
			Eventually(pool("a")).Should(haveFailed("InvalidTemplate", `resource s: kind: is "Secret", but must be one of`, "resource c: metadata.namespace: cannot be kube-system"))
			Expect(deploymentNames()).To(BeEmpty())
		})
	})
})
