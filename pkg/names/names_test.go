package names_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/names"
	"github.com/poolpatch/poolpatch/test/property"
)

// These names are in users' clusters. A release that changed one would replace a workload.
func TestWorkloadNamesNeverChange(t *testing.T) {
	x := func(n int) string { return strings.Repeat("x", n) }
	for _, c := range []struct {
		kind            v1alpha1.TemplateType
		set, pool, want string
	}{
		{"Deployment", "web", "north", "web-north"},
		{"Deployment", "v1.2", "a", "v1.2-a"},
		{"Deployment", x(61), "a", x(61) + "-a"},
		{"Deployment", x(62), "a", x(54) + "-efd1f9e3"},
		{"StatefulSet", x(50), "a", x(50) + "-a"},
		{"StatefulSet", x(51), "a", x(43) + "-ba87954f"},
		{"StatefulSet", "v1.2", "a", "v1-2-a-ab49cc4c"},
	} {
		if got := names.Workload(c.kind, c.set, c.pool); got != c.want {
			t.Errorf("Workload(%s, %s, %s) = %s, want %s", c.kind, c.set, c.pool, got, c.want)
		}
	}
}

func TestCompanionNamesNeverChange(t *testing.T) {
	for got, want := range map[string]string{
		names.Companion("ConfigMap", "v1.2", "x", "a"): "v1.2-x-a",
		names.Companion("Service", "web", "x", "a"):    "web-x-a",
		names.Companion("Service", "v1.2", "x", "a"):   "v1-2-x-a-ad1bb923",
		names.Companion("Service", "2048", "x", "a"):   "s-2048-x-a-d1597d91",
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestNamesAreValidAndDistinct(t *testing.T) {
	label := rapid.StringMatching(`[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?`)
	property.Check(t, func(t *rapid.T) {
		set := strings.Join(rapid.SliceOfN(label, 1, 3).Draw(t, "set"), ".")
		pools := rapid.SliceOfNDistinct(label, 2, 2, rapid.ID).Draw(t, "pools")
		for kind, limit := range map[v1alpha1.TemplateType]int{"Deployment": 63, "StatefulSet": 52} {
			name := names.Workload(kind, set, pools[0])
			if len(name) > limit || validation.IsDNS1123Subdomain(name) != nil || kind == "StatefulSet" && strings.Contains(name, ".") {
				t.Fatalf("%q is no name for a %s", name, kind)
			}
			if name == names.Workload(kind, set, pools[1]) {
				t.Fatalf("two pools are both %q", name)
			}
		}
		if value := names.LabelValue(rapid.String().Draw(t, "text")); validation.IsValidLabelValue(value) != nil {
			t.Fatalf("%q is no label value", value)
		}
	})
}
