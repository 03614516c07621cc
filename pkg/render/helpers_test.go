package render_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/render"
)

const plainTemplate = "{spec: {template: {spec: {containers: [{name: nginx, image: a}]}}}}"

func toJSON(t testing.TB, text string) []byte {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(strings.ReplaceAll(text, "\t", " ")))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return data
}

// newSet returns the set "web" with a Deployment template. spec is the rest of its spec.
func newSet(t testing.TB, template, spec string) *v1alpha1.YurtAppSet {
	t.Helper()
	set := &v1alpha1.YurtAppSet{}
	set.Name, set.Namespace = "web", "shop"
	if !strings.HasPrefix(spec, "selector:") {
		spec = "selector: {matchLabels: {app: web}}, " + spec
	}
	if err := yaml.UnmarshalStrict(toJSON(t, "{"+spec+"}"), &set.Spec); err != nil {
		t.Fatal(err)
	}
	set.Spec.WorkloadTemplate.DeploymentTemplate = &runtime.RawExtension{Raw: toJSON(t, template)}
	return set
}

func onePool(fields string) string { return "topology: {pools: [{name: a, " + fields + "}]}" }
func pod(fields string) string     { return "{spec: {template: {spec: {" + fields + "}}}}" }

// rendered renders a set that must have no errors.
func rendered(t testing.TB, set *v1alpha1.YurtAppSet) *render.Result {
	t.Helper()
	result := render.Render(render.Input{Set: set})
	if errs := result.AllErrors(); errs != nil {
		t.Fatalf("errors: %q", errs)
	}
	return result
}

func decode[T any](t interface{ Fatalf(string, ...any) }, object render.Object) T {
	var typed T
	if err := yaml.UnmarshalStrict(object.JSON, &typed); err != nil {
		t.Fatalf("%v", err)
	}
	return typed
}

func lines(findings []render.Finding) []string {
	var all []string
	for _, finding := range findings {
		all = append(all, finding.String())
	}
	return all
}
