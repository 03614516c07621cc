package e2e

import (
	"fmt"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
)

func storedPatch(index int) string {
	GinkgoHelper()
	return kubectl("get", "yas/web", "-o", fmt.Sprintf("jsonpath={.spec.topology.pools[%d].patch}", index))
}

var _ = Describe("Editing one pool", func() {
	It("follows kubectl annotate's rules, and touches no other pool", func() {
		applyReady(set{Metadata: "annotations: {given: x}", Pools: []string{"name: a, replicas: 1, labels: {region: north}", "name: b, replicas: 1"}})
		other := deployment("web-b").Generation
		Expect(yasOn("", "annotate", "web", "--pool", "a", "given=y")).To(exitWith(1, "--overwrite"))
		Expect(yasOn("", "annotate", "web", "--pool", "a", "k=v", "k-")).To(exitWith(1, "cannot both set and remove k"))
		Expect(yasOn("", "annotate", "web", "--pool", "a", "k=v", "--resource-version=1")).To(exitWith(1, "has been modified"))
		Expect(yasOn("", "annotate", "web", "--pool", "a", "k=v", "--dry-run=client")).To(exitWith(0, "pool a annotated (dry run)"))
		Expect(yasOn("", "annotate", "web", "--pool", "a", "k=v", "--dry-run=server", "-o", "jsonpath={.spec.topology.pools[0].patch}")).To(exitWith(0, `{"k":"v"}`))
		Expect(storedPatch(0)).To(BeEmpty())

		Expect(yasOn("", "annotate", "web", "-l", "region=north", "k=v", "given-")).To(Equal(outcome{Out: "set web: pool a annotated\n"}))
		Expect(storedPatch(0)).To(MatchJSON(`{"metadata": {"annotations": {"k": "v", "given": null}}}`))
		Expect(yasOn("", "label", "web", "--pool", "a", "--pods", "tier=pilot")).To(exitWith(0))
		Eventually(object[appsv1.Deployment]("web-a")).Should(And(HaveField("Spec.Template.Labels", HaveKeyWithValue("tier", "pilot")),
			HaveField("Annotations", And(HaveKeyWithValue("k", "v"), Not(HaveKey("given"))))))
		Expect(yasOn("", "label", "web", "--all", "--pods", "--list")).To(exitWith(0, "pool a:\n app=web\n", " tier=pilot\npool b:"))
		Expect(deployment("web-b").Generation).To(Equal(other))
		Expect(kubectl("get", "yas/web", "--show-managed-fields", "-o", "jsonpath={.metadata.managedFields[*].manager}")).To(ContainSubstring("poolpatch-cli"))
	})

	It("loses nothing to eight editors at once", func() {
		applyReady(set{Pools: pools("a", "b")})
		must(pluginProgram())
		var editors sync.WaitGroup
		for i := range 8 {
			editors.Go(func() {
				defer GinkgoRecover()
				must(yas("annotate", "web", "--pool", []string{"a", "b"}[i%2], fmt.Sprintf("k%d=v", i)))
			})
		}
		editors.Wait()
		Expect(storedPatch(0)).To(MatchJSON(`{"metadata": {"annotations": {"k0": "v", "k2": "v", "k4": "v", "k6": "v"}}}`))
		Expect(storedPatch(1)).To(MatchJSON(`{"metadata": {"annotations": {"k1": "v", "k3": "v", "k5": "v", "k7": "v"}}}`))
	})

	It("folds in a patch, keeps directives and the nulls of every pool, and refuses one that would not render", func() {
		manifest := set{Annotations: "argocd.argoproj.io/tracking-id: x", Container: "workingDir: /tmp, env: [{name: A, value: a}]",
			Pools: []string{"name: a, " + appPatch("workingDir: null, env: [{name: A, $patch: delete}]"), "name: b, " + appPatch("workingDir: null")}}
		applyReady(manifest, "--server-side")
		untouched := storedPatch(1)
		Expect(yasOn("", "patch", "web", "--pool", "a", "-p", "{spec: {template: {spec: {containers: [{name: ap, args: [x]}]}}}}")).To(exitWith(1, "would not render", `did you mean "app"`))
		Expect(yasOn("", "patch", "web", "--pool", "a", "-p", "{spec: {template: {spec: {containers: [{name: app, stdin: true}]}}}}")).To(exitWith(0, "Argo CD manages this set"))
		Expect(storedPatch(0)).To(MatchJSON(`{"spec": {"template": {"spec": {"containers": [{"name": "app", "stdin": true, "workingDir": null, "env": [{"name": "A", "$patch": "delete"}]}]}}}}`))
		Expect(storedPatch(1)).To(And(Equal(untouched), ContainSubstring("null")))
		Eventually(app("web-a")).Should(And(HaveField("Stdin", true), HaveField("WorkingDir", ""), HaveField("Env", BeEmpty())))
	})

	It("works on a discovered pool", onLocal, func() {
		apply(fmt.Sprintf(`{apiVersion: apps.openyurt.io/v1alpha1, kind: YurtAppSet, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
			topology: {discovery: {labelKey: site}}, workloadTemplate: {deploymentTemplate: {spec: {replicas: 0, template: {spec: {containers: [{name: app, image: %q}]}}}}}}}`, *image))
		Expect(yasOn("", "label", "web", "--pool", "lab,north", "site=$(pool.labels.site)")).To(exitWith(0, "now lists lab, north"))
		Eventually(object[appsv1.Deployment]("web-lab")).Should(HaveField("Labels", HaveKeyWithValue("site", "lab")))
		Expect(podSpec("web-lab").Affinity).NotTo(BeNil())
		Eventually(pool("south")).Should(beIn(v1alpha1.PoolReady))
	})
})
