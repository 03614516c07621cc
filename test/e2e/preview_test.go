package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// versions lists everything in the namespace that a preview might have touched, with its managers.
func versions() string {
	GinkgoHelper()
	return kubectl("get", "deployments,statefulsets,configmaps,services", "-o",
		`jsonpath={range .items[*]}{.metadata.name} {.metadata.generation} {.metadata.managedFields[?(@.manager!="kube-controller-manager")]}{"\n"}{end}`)
}

var _ = Describe("kubectl yas diff", func() {
	It("shows each change once, sums up by fate and wave, and writes nothing", func() {
		before := set{Container: "env: [{name: OLD, value: x}]", Pools: pools("a", "b", "c", "d", "gone")}
		Expect(diff(before)).To(exitWith(1, "pools a, b, c, d, gone:", "Deployment is created", "5 created: a, b, c, d, gone"))
		Expect(deploymentNames()).To(BeEmpty())
		applyReady(before)
		Expect(diff(before)).To(exitWith(0, "5 unchanged"))

		stored := versions()
		after := set{More: "rollout: {waves: [{name: canary, pools: [b]}]}", Pools: append(pools("a", "b", "c", "new"),
			"name: d, replicas: 2, "+appPatch("env: [{name: OLD, value: x}]"))}
		result := diff(after)
		Expect(result).To(exitWith(1, "pools a, b, c:", "- spec.replicas: 1\n+ spec.replicas: 2\n", "1 created: new\n",
			"1 restarted in wave canary: b\n 2 restarted in wave (rest): a, c\n", "1 changed, with no restart: d\n", "1 removed at once: gone\n"))
		Expect(strings.Count(result.Out, "- spec.template.spec.containers[app].env[OLD].value: x")).To(Equal(1))
		Expect(versions()).To(Equal(stored))

		applyReady(after)
		Eventually(diff).WithArguments(after).Should(exitWith(0))
	})

	It("knows what the server and other managers make of a change", func() {
		applyReady(set{Pools: pools("a")})
		kubectl("set", "env", "deployment/web-a", "THEIRS=1")
		Expect(diff(set{Container: "imagePullPolicy: IfNotPresent", Pools: pools("a")})).To(exitWith(0), "it states a default")

		stored := versions()
		Expect(diff(set{Spec: "strategy: {type: Recreate}", Pools: pools("a")})).To(exitWith(1, "- spec.strategy.rollingUpdate.maxSurge", "1 changed, with no restart"))
		result := diff(set{Container: "args: [x]", Pools: []string{"name: a"}})
		Expect(result).To(exitWith(1, `+ spec.template.spec.containers[app].args: ["x"]`))
		Expect(result.Out).NotTo(Or(ContainSubstring("THEIRS"), ContainSubstring("replicas")))
		Expect(versions()).To(Equal(stored))
	})

	It("sees a restart in a new order, and in a companion's new content", func() {
		release := func(env, colour string) set {
			return set{Container: "env: [" + env + `], envFrom: [{configMapRef: {name: "$(resources.config.name)"}}]`, Pools: pools("a"),
				More: "resources: [{name: config, template: {apiVersion: v1, kind: ConfigMap, data: {colour: " + colour + "}}}]"}
		}
		applyReady(release("{name: A}, {name: B}", "red"))
		Expect(diff(release("{name: B}, {name: A}", "red"))).To(exitWith(1, "env (order): B, A", "1 restarted: a"))
		Expect(diff(release("{name: A}, {name: B}", "blue"))).To(exitWith(1, "@@ ConfigMap web-config-a\n- data.colour: red\n+ data.colour: blue", "1 restarted: a"))
	})

	It("exits with 2 for what would fail, and still shows the rest", func() {
		applyReady(set{Pools: pools("a", "b", "c")})
		Expect(diff(set{Pools: []string{"name: a, replicas: 2", "name: b, patch: {spec: {replica: 1}}", "name: c, patch: {spec: {minReadySeconds: -1}}"}})).
			To(exitWith(2, "+ spec.replicas: 2", `pool b: patch: spec.replica: unknown field`, "pool c: Deployment web-c: spec.minReadySeconds", "2 failed, and left alone: b, c"))
		Expect(diff(set{Template: "statefulSetTemplate", Pools: pools("a")})).To(exitWith(2, "immutable"))
		Expect(yasOn("", "diff", "--no-such-flag")).To(exitWith(2))
	})

	It("previews a set whose namespace is not there yet", func() {
		manifest := strings.Replace(set{Pools: pools("a")}.String(), "name: web,", "name: web, namespace: not-yet,", 1)
		cmd := yasCommand("diff", "-f", "-")
		cmd.Args, cmd.Stdin = cmd.Args[:len(cmd.Args)-2], strings.NewReader(manifest)
		output, _ := cmd.CombinedOutput()
		Expect(string(output)).To(HaveSuffix("1 created: a\n"))
	})
})

var _ = Describe("kubectl yas explain", func() {
	It("names the layer of each field, the origin of each variable, and other managers", func() {
		applyReady(set{
			Container: `env: [{name: SITE, value: "$(pool.vars.site)"}, {name: GONE, value: x}]`, Topology: "vars: {site: nowhere}",
			More:  "overlays: [{name: slow, vars: {site: here}, patch: {spec: {minReadySeconds: 0}}}]",
			Pools: []string{"name: a, replicas: 1, tolerations: [{key: k, operator: Exists}], " + appPatch("env: [{name: GONE, $patch: delete}], args: [x]")},
		})
		kubectl("annotate", "deployment/web-a", "example.com/theirs=1")
		Expect(yasOn("", "explain", "web", "--pool", "a")).To(exitWith(0,
			"containers[app].image template "+*image, "spec.minReadySeconds overlay slow: patch 0", `containers[app].args patch ["x"]`,
			`env[SITE].value template, as "$(pool.vars.site)" here`, "spec.replicas replicas 1", "tolerations[0].key placement k", "metadata.name identity web-a",
			"env[GONE].value patch x", `$(pool.vars.site) overlay slow "here"`, `metadata.annotations["example.com/theirs"] kubectl-annotate "1"`))
		Expect(yasOn("", "explain", "web", "--pool", "b")).To(exitWith(1, `no pool named "b"`))
	})
})

var _ = Describe("The shell", func() {
	It("completes the names of sets and pools, through kubectl", func() {
		apply(set{Pools: []string{"name: north, replicas: 0", "name: south, replicas: 0"}})
		path := GinkgoT().TempDir()
		for _, name := range []string{"kubectl-yas", "kubectl_complete-yas"} {
			Expect(os.Symlink(must(pluginProgram()), filepath.Join(path, name))).To(Succeed())
		}
		complete := func(args ...string) string {
			cmd := exec.Command(kubectlAt.Path, append([]string{"__complete", "yas"}, args...)...)
			cmd.Env = append(yasCommand().Env, fmt.Sprint("PATH=", path))
			return string(must(cmd.Output()))
		}
		Expect(complete("rollout", "undo", "-n", namespace, "w")).To(HavePrefix("web\n:"))
		Expect(complete("annotate", "-n", namespace, "web", "--pool", "n")).To(HavePrefix("north\n:"))
	})
})
