package e2e

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/poolpatch/poolpatch/test/cluster"
)

var _ = Describe("A patch", func() {
	It("picks another member of a one-of, and tells TCP from UDP", func() {
		template := set{
			Container: `env: [{name: A, value: x}], readinessProbe: {httpGet: {port: 80}},
				ports: [{containerPort: 53, name: tcp}, {containerPort: 53, protocol: UDP, name: udp}]`,
			Pod: "volumes: [{name: data, emptyDir: {}}]", Spec: "strategy: {rollingUpdate: {maxSurge: 2}}",
			Pools: []string{"name: a, replicas: 0"},
		}
		applyReady(template)
		template.Pools = []string{`name: a, replicas: 0, patch: {spec: {strategy: {type: Recreate}, template: {spec: {
			volumes: [{name: data, configMap: {name: data}}],
			containers: [{name: app, readinessProbe: {tcpSocket: {port: 80}}, ports: [{containerPort: 53, protocol: UDP, name: dns}],
				env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}, {name: B, value: "$(A)"}]}]}}}}`}
		applyReady(template)

		container := must(app("web-a")())
		Expect(container.Env).To(HaveExactElements(HaveField("ValueFrom.FieldRef.FieldPath", "metadata.name"), HaveField("Name", "B")))
		Expect(container.ReadinessProbe.HTTPGet).To(BeNil())
		Expect(container.Ports).To(ConsistOf(
			corev1.ContainerPort{Name: "tcp", ContainerPort: 53, Protocol: "TCP"}, corev1.ContainerPort{Name: "dns", ContainerPort: 53, Protocol: "UDP"}))
		Expect(podSpec("web-a").Volumes).To(ConsistOf(HaveField("EmptyDir", BeNil())))
		Expect(deployment("web-a").Spec.Strategy).To(Equal(appsv1.DeploymentStrategy{Type: "Recreate"}))
	})

	DescribeTable("removes a field with null", func(flags ...string) {
		template := set{Container: "workingDir: /tmp, args: [x]", Pod: "hostname: h", Pools: []string{
			"name: a, replicas: 0, " + appPatch("workingDir: null") + ", jsonPatch: [{op: replace, path: /spec/template/spec/hostname, value: null}]"}}
		applyReady(template, flags...)
		Expect(app("web-a")()).To(And(HaveField("WorkingDir", ""), HaveField("Args", ConsistOf("x"))))
		Expect(podSpec("web-a").Hostname).To(BeEmpty())
		if len(flags) == 0 {
			Expect(status("web")()).To(haveWarning("pool a: patch: spec.template.spec.containers[app].workingDir: kubectl apply dropped this null"))
		} else {
			Expect(status("web")()).To(HaveField("Warnings", BeEmpty()))
		}

		By("and follows when only the nulls are edited")
		template.Pools = []string{"name: a, replicas: 0, " + appPatch("args: null")}
		apply(template, flags...)
		Eventually(app("web-a")).Should(And(HaveField("WorkingDir", "/tmp"), HaveField("Args", BeEmpty())))
		template.Pools = []string{"name: a, replicas: 0, " + appPatch("")}
		apply(template, flags...)
		Eventually(app("web-a")).Should(HaveField("Args", ConsistOf("x")))
	},
		Entry("by plain kubectl apply"),
		Entry("by server-side apply", "--server-side"),
	)

	It("that drops entries of an atomic list is applied, with a warning", func() {
		applyReady(set{Pod: "tolerations: [{key: old, operator: Exists}]", Pools: []string{
			"name: a, replicas: 0, " + podPatch("tolerations: [{key: new, operator: Exists}]"),
			"name: b, replicas: 0, jsonPatch: [{op: add, path: /spec/template/spec/tolerations/-, value: {key: new, operator: Exists}}]"}})
		Expect(podSpec("web-a").Tolerations).To(HaveLen(1))
		Expect(podSpec("web-b").Tolerations).To(HaveLen(2))
		Expect(must(status("web")()).Warnings).To(ConsistOf(HavePrefix(`pool a: patch: spec.template.spec.tolerations: this list is replaced whole, which drops "old"`)))
	})

	It("keeps 64-bit integers, and text, exactly", func() {
		const large, text = int64(1<<53 + 1), "\"quoted\" <b>&\n\t$(OTHER) 上海 🙂 \u0085\u007f\u2028\ufeff end "
		apply(set{Pools: []string{idle + ", " + podPatch(fmt.Sprintf(`tolerations: [{operator: Exists, effect: NoExecute, tolerationSeconds: %d}],
			containers: [{name: app, env: [{name: TEXT, value: %+q}]}]`, large, text))}})
		awaitReady("web")
		Expect(podSpec("web-a").Tolerations[0].TolerationSeconds).To(HaveValue(Equal(large)))
		Expect(must(app("web-a")()).Env[0].Value).To(Equal(text))
	})

	It("does what each recipe in the manual says", onLocal, func() {
		kubectl("apply", "-f", cluster.Path("config/samples/recipes.yaml"))
		awaitReady("recipes")
		Expect(status("recipes")()).To(HaveField("Warnings", BeEmpty()))
		Expect(podSpec("recipes-image").Containers[0].Image).To(Equal("nginx:1.28"))
		Expect(podSpec("recipes-env").Containers[0].Env).To(HaveExactElements(HaveField("Name", "HOST"), HaveField("Name", "URL")))
		Expect(podSpec("recipes-sidecar").Containers).To(HaveExactElements(HaveField("Name", "nginx"), HaveField("Name", "logs")))
		Expect(podSpec("recipes-remove").Containers[0].Resources).To(BeZero())
		Expect(podSpec("recipes-append").Tolerations).To(HaveExactElements(HaveField("Key", "edge"), HaveField("Key", "gpu")))
	})

	It("works on a template that was pasted from kubectl get", func() {
		kubectl("create", "deployment", "web", "--image="+*image, "--replicas=0")
		kubectl("set", "serviceaccount", "deployment/web", "old")
		kubectl("rollout", "status", "deployment/web")
		apply(fmt.Sprintf(`{"apiVersion": "apps.openyurt.io/v1alpha1", "kind": "YurtAppSet", "metadata": {"name": "web"}, "spec": {
			"selector": {"matchLabels": {"app": "web"}}, "workloadTemplate": {"deploymentTemplate": %s},
			"topology": {"pools": [{"name": "a", "patch": {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"},
				"spec": {"template": {"spec": {"serviceAccountName": "new"}}}}}]}}}`,
			kubectl("get", "deployment/web", "-o", "json", "--show-managed-fields")))
		awaitReady("web")
		Expect(podSpec("web-a")).To(And(HaveField("ServiceAccountName", "new"), HaveField("DeprecatedServiceAccount", "new")))
		Expect(status("web")()).To(haveWarning("pool a: patch: metadata.name: is ignored"))
	})
})
