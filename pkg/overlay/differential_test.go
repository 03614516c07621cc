package overlay_test

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"pgregory.net/rapid"
	kjson "sigs.k8s.io/json"

	"github.com/poolpatch/poolpatch/pkg/overlay"
	"github.com/poolpatch/poolpatch/pkg/schema"
	"github.com/poolpatch/poolpatch/test/property"
)

// The generated patches have no twins, no env references and no "$patch: delete"
// on a map; TestMerge has those. So only a one-of may set us apart from plain merge.
func TestMergeEqualsPlainStrategicMerge(t *testing.T) {
	var equal, oneOfs int
	property.Check(t, func(t *rapid.T) {
		base := property.Deployment(t)
		patch := property.Patch(t, deployments.Type, base)
		plain, err := strategicpatch.StrategicMergeMapPatch(overlay.Clone(base), overlay.Clone(patch), &appsv1.Deployment{})
		if err != nil {
			t.Fatalf("the generator made a bad patch: %v", err)
		}
		got, report := deployments.Merge(base, patch)
		if report.Errors != nil {
			t.Fatalf("errors: %q", report.Errors)
		}
		want := overlay.Object(plain)
		if dropLosers(want, got) {
			oneOfs++
		} else {
			equal++
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("(-plain +ours):\n%s", diff)
		}
	})
	t.Logf("%d results were equal, and %d differed only in a one-of", equal, oneOfs)
	if equal == 0 || oneOfs == 0 {
		t.Error("the generator no longer reaches both cases")
	}
}

// dropLosers excuses ours for lacking a member of a one-of of which plain has several.
func dropLosers(plain, ours overlay.Object) (excused bool) {
	deployments.Type.WalkPair(plain, ours, func(t *schema.Type, _ schema.Path, plain, ours any) bool {
		both, _ := plain.(overlay.Object)
		chosen, _ := ours.(overlay.Object)
		if t.OneOf.Clash(both) != nil && t.OneOf.Clash(chosen) == nil {
			excused = true
			for _, member := range t.OneOf.Members {
				if chosen[member] == nil {
					delete(both, member)
				}
			}
			if field := t.OneOf.Discriminator; field != "" && chosen[field] == t.OneOf.When {
				both[field] = t.OneOf.When
			}
		}
		return true
	})
	return excused
}

func TestMergeIsPureAndItsResultDecodes(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		base := property.Deployment(t)
		checkMerge(t, base, property.Patch(t, deployments.Type, base))
	})
}

func FuzzMerge(f *testing.F) {
	base := app(`image: a, env: [{name: A, value: x}], args: [x], livenessProbe: {httpGet: {port: 1}}, ` + twins)
	for _, patch := range []string{
		app(`env: [{name: B, value: "$(A)"}, {name: A, valueFrom: {fieldRef: {}}}]`),
		app("ports: [{containerPort: 53, $patch: delete}], $setElementOrder/ports: [{containerPort: 53}]"),
		app("$deleteFromPrimitiveList/args: [x], $retainKeys: [name, args], livenessProbe: {$patch: delete}"),
		pod("containers: [{$patch: replace}, null, 1, [], {name: {}}], $setElementOrder/containers: [{name: []}]"),
		spec("$patch: replace, strategy: {type: Recreate}, replicas: 1e30"),
	} {
		encode := func(text string) []byte { data, _ := json.Marshal(parse(f, text)); return data }
		f.Add(encode(base), encode(patch))
	}
	f.Fuzz(func(t *testing.T, baseJSON, patchJSON []byte) {
		base, baseErr := overlay.Decode(baseJSON)
		patch, patchErr := overlay.Decode(patchJSON)
		if baseErr == nil && patchErr == nil {
			base, _ = deployments.Check(base)
			checkMerge(t, base, patch)
		}
	})
}

func checkMerge(t interface{ Fatalf(string, ...any) }, base, patch overlay.Object) {
	baseBefore, patchBefore := overlay.Clone(base), overlay.Clone(patch)
	got, report := deployments.Merge(base, patch)
	again, reportAgain := deployments.Merge(base, patch)
	if !cmp.Equal(base, baseBefore) || !cmp.Equal(patch, patchBefore) {
		t.Fatalf("an input was changed")
	}
	if diff := cmp.Diff(got, again) + cmp.Diff(report, reportAgain); diff != "" {
		t.Fatalf("two runs differ:\n%s", diff)
	}
	if checked, report := deployments.Check(got); !cmp.Equal(checked, got) {
		t.Fatalf("the result has a null, a directive or a bad value: %q\n%s", report.Errors, cmp.Diff(got, checked))
	}
	data, err := json.Marshal(got)
	if err != nil {
		t.Fatalf("%v", err)
	}
	if strict, err := kjson.UnmarshalStrict(data, &appsv1.Deployment{}); err != nil || strict != nil {
		t.Fatalf("the result does not decode: %v %v\n%s", err, strict, data)
	}
}
