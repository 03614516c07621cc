package importer_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/poolpatch/poolpatch/internal/importer"
	"github.com/poolpatch/poolpatch/pkg/names"
	"github.com/poolpatch/poolpatch/pkg/overlay"
	"github.com/poolpatch/poolpatch/pkg/render"
	"github.com/poolpatch/poolpatch/pkg/schema"
	"github.com/poolpatch/poolpatch/test/property"
)

var deployments = overlay.Merger{Type: schema.Of(&appsv1.Deployment{})}

func parse(text string) (overlay.Object, error) {
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		return nil, err
	}
	return overlay.Decode(data)
}

func workload(name string, content overlay.Object) *unstructured.Unstructured {
	object := &unstructured.Unstructured{Object: content}
	object.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind("Deployment"))
	object.SetName(name)
	return object
}

func withPod(t *testing.T, name, pod string) *unstructured.Unstructured {
	t.Helper()
	content, err := parse("{spec: {selector: {matchLabels: {app: pos}}, template: {metadata: {labels: {app: pos}}, spec: {" + pod + "}}}}")
	if err != nil {
		t.Fatal(err)
	}
	return workload(name, content)
}

// essence is a workload without its identity, and with a nodeSelector as what it means.
func essence(object overlay.Object, selector map[string]string) overlay.Object {
	object = render.WithoutIdentity(object)
	delete(overlay.Lookup(object, "spec"), "selector")
	for _, path := range [][]string{{"metadata", "labels"}, {"spec", "template", "metadata", "labels"}} {
		maps.DeleteFunc(overlay.Lookup(object, path...), func(key string, _ any) bool { return key == names.PoolLabel || selector[key] != "" })
		overlay.Prune(object, path...)
	}
	overlay.Prune(object, "metadata", "annotations")
	pod := overlay.Lookup(object, "spec", "template", "spec")
	var demands []string
	for key, value := range overlay.Lookup(pod, "nodeSelector") {
		demands = append(demands, fmt.Sprint(overlay.Object{"key": key, "operator": "In", "values": []any{value}}))
	}
	for _, term := range overlay.ListAt(overlay.Lookup(pod, "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution"), "nodeSelectorTerms") {
		for _, expression := range overlay.ListAt(term.(overlay.Object), "matchExpressions") {
			demands = append(demands, fmt.Sprint(expression))
		}
	}
	delete(pod, "affinity")
	pod["nodeSelector"] = slices.Compact(slices.Sorted(slices.Values(demands)))
	return object
}

// place gives a workload a placement that a scheduler would accept, which the generator's is not.
func place(t *rapid.T, content overlay.Object) {
	pod := overlay.Ensure(content, "spec", "template", "spec")
	delete(pod, "affinity")
	delete(pod, "tolerations")
	var expressions []any
	for _, key := range rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"x", "y", "z"}), 0, 3, rapid.ID).Draw(t, "placement") {
		expressions = append(expressions, overlay.Object{"key": key, "operator": "Exists"})
		pod["tolerations"] = append(overlay.ListAt(pod, "tolerations"), overlay.Object{"key": key, "operator": "Exists"})
		overlay.Ensure(pod, "nodeSelector")["site"] = key
	}
	if expressions != nil && rapid.Bool().Draw(t, "affinity") {
		overlay.Ensure(pod, "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution")["nodeSelectorTerms"] = []any{overlay.Object{"matchExpressions": expressions}}
	}
	pod["hostname"] = rapid.SampledFrom([]string{"plain", "$(pool.name)", "$$(pool.name) $(set.", "$(HOME)"}).Draw(t, "text")
}

func expectInputsBack(t interface{ Fatalf(string, ...any) }, result *importer.Result, inputs []*unstructured.Unstructured) {
	rendered, selector := render.Render(render.Input{Set: result.Set}), result.Set.Spec.Selector.MatchLabels
	for i, input := range inputs {
		want, _ := deployments.Check(input.Object)
		if diff := cmp.Diff(essence(want, selector), essence(rendered.Pools[i].Workload.Decode().Object, selector)); diff != "" {
			t.Fatalf("%s (-input +rendered):\n%s", input.GetName(), diff)
		}
	}
}

func TestRenderingGivesTheInputsBack(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		base := property.Deployment(t)
		var inputs []*unstructured.Unstructured
		for i := range rapid.IntRange(1, 4).Draw(t, "workloads") {
			content, report := deployments.Merge(base, property.Patch(t, deployments.Type, base))
			if len(report.Errors) > 0 || deployments.Validate(content, base) != nil || len(overlay.ListAt(overlay.Lookup(content, "spec", "template", "spec"), "containers")) == 0 {
				content = overlay.Clone(base)
			}
			place(t, content)
			delete(overlay.Lookup(content, "metadata"), "namespace")
			delete(overlay.Lookup(content, "metadata"), "uid")
			inputs = append(inputs, workload(fmt.Sprint("pos-", i), content))
		}
		result, err := importer.Import("", inputs)
		if err != nil {
			t.Fatal(err)
		}
		expectInputsBack(t, result, inputs)
	})
}

func TestImportFactorsOutWhatIsShared(t *testing.T) {
	site := func(name, image, more string) *unstructured.Unstructured {
		return withPod(t, "pos-"+name, fmt.Sprintf("nodeSelector: {os: linux, site: %s}, containers: [{name: app, image: %s, env: [{name: A, value: a}%s]}]", name, image, more))
	}
	result, err := importer.Import("", []*unstructured.Unstructured{site("a", "new", ""), site("b", "old", ", {name: B, value: b}"), site("c", "old", "")})
	if err != nil {
		t.Fatal(err)
	}
	want, _ := parse(`
selector: {matchLabels: {app: pos}}
workloadTemplate: {deploymentTemplate: {spec: {template: {metadata: {labels: {app: pos}},
  spec: {nodeSelector: {os: linux}, containers: [{name: app, image: old, env: [{name: A, value: a}]}]}}}}}
topology:
  pools:
  - {name: a, nodeSelectorTerm: {matchExpressions: [{key: site, operator: In, values: [a]}]}, patch: {spec: {template: {spec: {containers: [{name: app, image: new}]}}}}}
  - {name: b, nodeSelectorTerm: {matchExpressions: [{key: site, operator: In, values: [b]}]},
     patch: {spec: {template: {spec: {containers: [{name: app, $setElementOrder/env: [{name: A}, {name: B}], env: [{name: B, value: b}]}]}}}}}
  - {name: c, nodeSelectorTerm: {matchExpressions: [{key: site, operator: In, values: [c]}]}}`)
	data, _ := json.Marshal(result.Set.Spec)
	got, _ := overlay.Decode(data)
	if diff := cmp.Diff(want, got); diff != "" || result.Notes != nil {
		t.Errorf("%q\n%s", result.Notes, diff)
	}
}

func TestImportNames(t *testing.T) {
	for _, c := range []struct{ given, workloads, want string }{
		{"", "pos-eu-1 pos-eu-2", "pos-eu: 1 2"},
		{"pos", "pos-eu-1 pos-eu-2", "pos: eu-1 eu-2"},
		{"", "north-pos south-pos", "pos: north south"},
		{"pos", "pos pos-canary", "pos: pos pos-canary"},
		{"", "till scanner", "give --name"},
		{"", "pos-a pos-a", "given twice"},
		{"Pos", "pos-a", "cannot be the name of a set"},
	} {
		var inputs []*unstructured.Unstructured
		for name := range strings.FieldsSeq(c.workloads) {
			inputs = append(inputs, withPod(t, name, "containers: [{name: app, image: i}]"))
		}
		result, err := importer.Import(c.given, inputs)
		got := fmt.Sprint(err)
		if err == nil {
			got = result.Set.Name + ":"
			for _, pool := range result.Set.Spec.Topology.Pools {
				got += " " + pool.Name
			}
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestImportNamesABadField(t *testing.T) {
	_, err := importer.Import("", []*unstructured.Unstructured{withPod(t, "pos-a", "containers: [{name: app, imagee: i}]")})
	if want := `Deployment pos-a: spec.template.spec.containers[app].imagee: unknown field; did you mean "image"?`; !strings.HasPrefix(fmt.Sprint(err), want) {
		t.Errorf("got %v", err)
	}
}

func FuzzImport(f *testing.F) {
	const start = `{"spec":{"replicas":2,"selector":{"matchLabels":{"a":"b"}},"template":{"metadata":{"labels":{"a":"b"}},"spec":{`
	f.Add(start+`"nodeSelector":{"s":"n"},"containers":[{"name":"a","image":"i","ports":[{"containerPort":53},{"containerPort":53,"protocol":"UDP"}],"env":[{"name":"A","value":"$(B)"},{"name":"B"}]}]}}}}`,
		start+`"volumes":[{"name":"v","emptyDir":{}}],"containers":[{"name":"b","image":"j","args":["$(pool.name)"]},{"name":"a","image":"i","env":[{"name":"B"},{"name":"A"}]}]}}}}`)
	f.Fuzz(func(t *testing.T, first, second string) {
		var inputs []*unstructured.Unstructured
		plain := !strings.Contains(first+second, "ffinity") && !strings.Contains(first+second, "olerations") && !strings.Contains(first+second, "uid")
		for i, text := range []string{first, second} {
			content, err := overlay.Decode([]byte(text))
			if err != nil {
				return
			}
			inputs = append(inputs, workload(fmt.Sprint("pos-", i), content))
		}
		if result, err := importer.Import("", inputs); err == nil && plain {
			expectInputsBack(t, result, inputs)
		}
	})
}
