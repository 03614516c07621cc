package packaging

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/poolpatch/poolpatch/internal/cli"
	"github.com/poolpatch/poolpatch/test/cluster"
)

const (
	header = "apiVersion: apps.openyurt.io/v1alpha1, kind: YurtAppSet, metadata: {name: web}"
	base   = `{` + header + `, spec: {selector: {matchLabels: {app: web}},
	workloadTemplate: {deploymentTemplate: {spec: {template: {spec: {hostname: h, containers: [
		{name: app, image: "nginx:1", workingDir: /w, resources: {limits: {cpu: 1}}, env: [{name: A}, {name: B}], envFrom: [{configMapRef: {name: settings}}]},
		{name: side, image: "busybox:1"}]}}}}},
	topology: {pools: [
		{name: a, replicas: 1},
		{name: b, replicas: 1, patch: {spec: {template: {spec: {volumes: [{name: v, secret: {secretName: token}}], containers: [
			{name: app, image: "nginx:pinned", workingDir: null, resources: {$patch: delete}, env: [{name: A, $patch: delete}]}]}}}}}]}}}`
)

// build builds a kustomization that has the Component, and the set above.
func build(t *testing.T, kustomization string, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	component := must(filepath.Rel(dir, cluster.Path("config/kustomize")))
	writeFiles(t, dir, map[string]string{
		"set.yaml":           "---\n" + base,
		"kustomization.yaml": fmt.Sprintf("{components: [%q], resources: [set.yaml], %s}", component, kustomization),
	})
	writeFiles(t, dir, files)
	return kustomize(t, dir)
}

// renderAll gives the objects that the operator would make of kustomize's output.
func renderAll(t *testing.T, built string) manifests {
	t.Helper()
	var out, errOut strings.Builder
	if cli.Main(t.Context(), []string{"render", "-f", "-"}, genericiooptions.IOStreams{In: strings.NewReader(built), Out: &out, ErrOut: &errOut}) != 0 {
		t.Fatalf("%s\n%s", &errOut, built)
	}
	return parse(t, out.String())
}

func patched(t *testing.T, spec string) manifests {
	t.Helper()
	return renderAll(t, build(t, "patches: [{path: patch.yaml}]", map[string]string{"patch.yaml": "---\n{" + header + ", spec: " + spec + "}"}))
}

func TestAPatchOfOnePoolLeavesTheRest(t *testing.T) {
	plain := renderAll(t, build(t, "", nil))
	for _, pool := range []string{"a", "b"} {
		got := patched(t, "{topology: {pools: [{name: "+pool+", replicas: 5}]}}")
		edited := got["Deployment/web-"+pool].Object["spec"].(map[string]any)
		if edited["replicas"] != int64(5) {
			t.Errorf("pool %s has %v replicas", pool, edited["replicas"])
		}
		edited["replicas"] = int64(1)
		// Pool b's own patch has a null and directives, which kustomize must pass on.
		if diff := cmp.Diff(plain, got); diff != "" {
			t.Errorf("patching pool %s changed more (-before +after):\n%s", pool, diff)
		}
	}
}

func TestAPatchCanAddAndRemovePools(t *testing.T) {
	got := patched(t, "{topology: {pools: [{name: a, $patch: delete}, {name: c}]}}")
	if len(got) != 2 || got["Deployment/web-b"] == nil || got["Deployment/web-c"] == nil {
		t.Errorf("got %v", got)
	}
}

func TestAPatchOfOneContainerMerges(t *testing.T) {
	got := patched(t, "{workloadTemplate: {deploymentTemplate: {spec: {template: {spec: {containers: [{name: app, env: [{name: C}]}]}}}}}}")
	containers := typed[appsv1.Deployment](t, got, "Deployment/web-a").Spec.Template.Spec.Containers
	if len(containers) != 2 || containers[0].Image != "nginx:1" || len(containers[0].Env) != 3 {
		t.Errorf("got %+v", containers)
	}
}

// The manual warns of these two. If kustomize changes, so must the manual.
func TestKustomizeReplacesListsAndEatsDirectivesInAPoolsPatch(t *testing.T) {
	got := patched(t, "{topology: {pools: [{name: b, patch: {spec: {template: {spec: {hostname: null, containers: [{name: side, image: other}]}}}}}]}}")
	pod := typed[appsv1.Deployment](t, got, "Deployment/web-b").Spec.Template.Spec
	if pod.Containers[0].Image != "nginx:1" || pod.Hostname != "h" || len(pod.Volumes) != 1 {
		t.Errorf("got %+v", pod)
	}
}

func TestTransformersReachTheTemplateAndThePatches(t *testing.T) {
	built := build(t, `namePrefix: x-, images: [{name: nginx, newTag: "2"}], commonAnnotations: {team: t},
		labels: [{pairs: {tier: web}, includeSelectors: true}, {pairs: {release: r}, includeTemplates: true}],
		configMapGenerator: [{name: settings, literals: [a=b]}], secretGenerator: [{name: token, literals: [a=b]}]`, nil)
	generated := parse(t, built)
	workload := typed[appsv1.Deployment](t, renderAll(t, built), "Deployment/x-web-b")
	pod := workload.Spec.Template
	for what, holds := range map[string]bool{
		"images overwrites even a pool's pinned tag": pod.Spec.Containers[0].Image == "nginx:2",
		"a selector label is in the selector":        workload.Spec.Selector.MatchLabels["tier"] == "web",
		"a template label is not":                    workload.Spec.Selector.MatchLabels["release"] == "",
		"a template label is on workload and pods":   workload.Labels["release"] == "r" && pod.Labels["release"] == "r",
		"an annotation is on the pods":               pod.Annotations["team"] == "t",
		"the template names the generated ConfigMap": generated["ConfigMap/"+pod.Spec.Containers[0].EnvFrom[0].ConfigMapRef.Name] != nil,
		"the patch names the generated Secret":       generated["Secret/"+pod.Spec.Volumes[0].Secret.SecretName] != nil,
	} {
		if !holds {
			t.Errorf("not so: %s\n%s", what, built)
		}
	}
}

func TestOverlaysAndResourcesMergeByNameAndAreTransformed(t *testing.T) {
	built := build(t, `patches: [{path: patch.yaml}], namePrefix: x-, images: [{name: registry.example/db, newTag: "2"}],
		labels: [{pairs: {release: r}, includeTemplates: true}], secretGenerator: [{name: pull, literals: [a=b]}]`, map[string]string{
		"set.yaml": "---\n" + strings.Replace(base, "topology:", `
			resources: [{name: one, template: {apiVersion: v1, kind: ConfigMap, data: {a: a}}},
				{name: two, template: {apiVersion: v1, kind: ServiceAccount, imagePullSecrets: [{name: pull}]}}],
			overlays: [{name: first, patch: {spec: {template: {spec: {containers: [{name: db, image: registry.example/db}]}}}}}, {name: second, pools: [a]}],
			topology:`, 1) + "\n---\n{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: h}, spec: {scaleTargetRef: {kind: YurtAppSet, name: web}}}",
		"patch.yaml": "---\n{" + header + ", spec: {resources: [{name: one, template: {data: {b: b}}}], overlays: [{name: second, pools: [b]}]}}",
	})
	all := renderAll(t, built)
	settings := typed[corev1.ConfigMap](t, all, "ConfigMap/x-web-one-a")
	if len(settings.Data) != 2 || settings.Labels["release"] != "r" ||
		parse(t, built)["Secret/"+typed[corev1.ServiceAccount](t, all, "ServiceAccount/x-web-two-a").ImagePullSecrets[0].Name] == nil ||
		typed[appsv1.Deployment](t, all, "Deployment/x-web-a").Spec.Template.Spec.Containers[0].Image != "registry.example/db:2" ||
		typed[autoscalingv2.HorizontalPodAutoscaler](t, parse(t, built), "HorizontalPodAutoscaler/x-h").Spec.ScaleTargetRef.Name != "x-web" {
		t.Error(built)
	}
}

func TestWavesAreReplacedWhole(t *testing.T) {
	built := build(t, "patches: [{path: patch.yaml}]", map[string]string{
		"set.yaml":   "---\n" + strings.Replace(base, "topology:", "rollout: {maxFailed: 1, waves: [{name: canary}, {name: all}]}, topology:", 1),
		"patch.yaml": "---\n{" + header + ", spec: {rollout: {waves: [{name: first}, {name: all}]}}}",
	})
	if got := fmt.Sprint(parse(t, built)["YurtAppSet/web"].Object["spec"].(map[string]any)["rollout"]); got != "map[maxFailed:1 waves:[map[name:first] map[name:all]]]" {
		t.Error(got)
	}
}

func TestBuiltInKindsMergeAsWithoutTheComponent(t *testing.T) {
	objects := func(pod, port string) string {
		return `---
		{apiVersion: apps/v1, kind: Deployment, metadata: {name: d}, spec: {template: {spec: ` + pod + `}}}` + "\n---\n" +
			`{apiVersion: batch/v1, kind: CronJob, metadata: {name: c}, spec: {jobTemplate: {spec: {template: {spec: ` + pod + `}}}}}` + "\n---\n" +
			`{apiVersion: v1, kind: Service, metadata: {name: s}, spec: {ports: [` + port + `]}}`
	}
	files := map[string]string{
		"set.yaml":   objects("{containers: [{name: a, image: a, env: [{name: A}], ports: [{containerPort: 1}]}, {name: b}], volumes: [{name: v}]}", "{port: 1}, {port: 2}"),
		"patch.yaml": objects("{containers: [{name: a, env: [{name: B}], ports: [{containerPort: 2}]}], volumes: [{name: w}]}", "{port: 2, name: x}"),
	}
	with := build(t, "patches: [{path: patch.yaml}]", files)
	files["kustomization.yaml"] = "{resources: [set.yaml], patches: [{path: patch.yaml}]}"
	if diff := cmp.Diff(build(t, "", files), with); diff != "" || !strings.Contains(with, "name: b") {
		t.Errorf("(-without +with):\n%s\n%s", diff, with)
	}
}

func TestSampleOverlays(t *testing.T) {
	for overlay, want := range map[string]string{"staging": "nginx:1.28 1 1", "prod": "nginx:1.27 3 1"} {
		dir := "config/samples/kustomize/" + overlay
		built := kustomize(t, dir)
		if diff := cmp.Diff(parse(t, built), parse(t, run(t, cluster.Path(), tool(t, "kubectl"), "kustomize", dir))); diff != "" {
			t.Errorf("%s (-kustomize +kubectl):\n%s", overlay, diff)
		}
		all := renderAll(t, built)
		north, south := typed[appsv1.Deployment](t, all, "Deployment/"+overlay+"-till-north"), typed[appsv1.Deployment](t, all, "Deployment/"+overlay+"-till-south")
		if got := fmt.Sprint(north.Spec.Template.Spec.Containers[0].Image, " ", *north.Spec.Replicas, *south.Spec.Replicas); got != want {
			t.Errorf("%s: got %s, want %s", overlay, got, want)
		}
	}
}
