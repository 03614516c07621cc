package render_test

import (
	"encoding/json"
	"reflect"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"pgregory.net/rapid"
	kjson "sigs.k8s.io/json"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/render"
	"github.com/poolpatch/poolpatch/pkg/schema"
	"github.com/poolpatch/poolpatch/test/property"
)

const placedPool = "tolerations: [{key: ours, operator: Exists}], nodeSelectorTerm: {matchExpressions: [" + site + "]}, patch: {}"

func TestNoPatchEscapesPlacementOrIdentity(t *testing.T) {
	empty := newSet(t, "{}", onePool(placedPool))
	checked := 0
	property.Check(t, func(t *rapid.T) {
		template := property.Deployment(t)
		delete(template["spec"].(map[string]any), "selector")
		set := empty.DeepCopy()
		set.Spec.WorkloadTemplate.DeploymentTemplate.Raw, _ = json.Marshal(template)
		set.Spec.Topology.Pools[0].Patch.Raw, _ = json.Marshal(property.Patch(t, schema.Of(&appsv1.Deployment{}), template))
		if checkInvariants(t, set) {
			checked++
		}
	})
	if checked < 100 {
		t.Errorf("only %d generated sets rendered", checked)
	}
}

func FuzzRender(f *testing.F) {
	for _, seed := range [][2]string{
		{affinity("[{}, {matchFields: [" + node + "]}]"), "[{op: remove, path: /spec/template/spec/affinity}]"},
		{"{metadata: {name: x, labels: {$patch: replace}}, spec: {template: {metadata: null}}}", "[{op: copy, from: /spec/selector, path: /status}]"},
		{"{$patch: replace, kind: [], metadata: 1}", "[{op: add, path: /spec, value: null}]"},
		{pod("serviceAccount: {}, tolerations: null, containers: [{name: nginx, env: [{name: A, value: $(B)}]}]"), "[{op: move, from: /spec/template, path: /metadata}]"},
	} {
		f.Add(toJSON(f, plainTemplate), toJSON(f, seed[0]), toJSON(f, seed[1]))
	}
	empty := newSet(f, "{}", onePool(placedPool))
	f.Fuzz(func(t *testing.T, template, patch, operations []byte) {
		set := empty.DeepCopy()
		pool := &set.Spec.Topology.Pools[0]
		set.Spec.WorkloadTemplate.DeploymentTemplate.Raw, pool.Patch.Raw = template, patch
		if json.Unmarshal(operations, &pool.JSONPatch) != nil {
			pool.JSONPatch = nil
		}
		checkInvariants(t, set)
	})
}

// checkInvariants reports whether the set's one pool rendered.
func checkInvariants(t interface{ Fatalf(string, ...any) }, set *v1alpha1.YurtAppSet) bool {
	set.UID = "uid"
	before := set.DeepCopy()
	result := render.Render(render.Input{Set: set})
	if !reflect.DeepEqual(set, before) {
		t.Fatalf("the set was changed")
	}
	if diff := cmp.Diff(result, render.Render(render.Input{Set: set})); diff != "" {
		t.Fatalf("two runs differ:\n%s", diff)
	}
	pool := result.Pools[0]
	if pool.Rendered() == (result.AllErrors() != nil) {
		t.Fatalf("rendered is %v, with the errors %q", pool.Rendered(), result.AllErrors())
	}
	if !pool.Rendered() {
		return false
	}

	var got appsv1.Deployment
	if strict, err := kjson.UnmarshalStrict(pool.Workload.JSON, &got); err != nil || strict != nil {
		t.Fatalf("the workload does not decode: %v %v", err, strict)
	}
	identity := labels.Set{"app": "web", "apps.openyurt.io/pool-name": "a"}
	if got.Name != "web-a" || got.Namespace != "shop" || len(got.OwnerReferences) != 1 || !metav1.IsControlledBy(&got, set) ||
		!cmp.Equal(got.Spec.Selector, &metav1.LabelSelector{MatchLabels: identity}) ||
		!identity.AsSelector().Matches(labels.Set(got.Labels)) || !identity.AsSelector().Matches(labels.Set(got.Spec.Template.Labels)) {
		t.Fatalf("identity was lost: %s", pool.Workload.JSON)
	}
	pod := got.Spec.Template.Spec
	terms := pod.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	escapes := func(term corev1.NodeSelectorTerm) bool {
		return !slices.ContainsFunc(term.MatchExpressions, func(r corev1.NodeSelectorRequirement) bool { return r.Key == "site" && r.Operator == "Exists" })
	}
	if len(terms) == 0 || slices.ContainsFunc(terms, escapes) || !slices.Contains(pod.Tolerations, set.Spec.Topology.Pools[0].Tolerations[0]) {
		t.Fatalf("placement was lost: %s", pool.Workload.JSON)
	}
	return true
}
