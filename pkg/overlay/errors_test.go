package overlay_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/overlay"
)

func TestMergeErrors(t *testing.T) {
	for patch, want := range map[string][]string{
		app("resource: {}"):                       {`containers[app].resource: unknown field; did you mean "resources"?`},
		app("Image: x"):                           {`containers[app].Image: unknown field; did you mean "image"?`},
		app("colour: null"):                       {`containers[app].colour: unknown field`},
		spec("containers: []"):                    {"spec.containers: unknown field; this is rooted at the Deployment, not at the pod: move it under spec.template.spec"},
		"{replicas: 1}":                           {"replicas: unknown field; this is rooted at the Deployment, not at the pod: move it under spec"},
		app("env: [{name: A, value: 8080}]"):      {`containers[app].env[A].value: must be a string, not the number 8080; quote it: "8080"`},
		"{metadata: {labels: {a.b/c: true}}}":     {`metadata.labels["a.b/c"]: must be a string, not the boolean true; quote it: "true"`},
		spec(`replicas: "3"`):                     {`spec.replicas: must be a whole number, not the string "3"; remove the quotes`},
		spec("replicas: 1.5"):                     {"spec.replicas: must be a whole number, not the number 1.5"},
		spec("replicas: 3000000000"):              {"spec.replicas: 3000000000 does not fit in 32 bits"},
		app("resources: {limits: {memory: 1GB}}"): {`containers[app].resources.limits.memory: must be a quantity, such as 500m or 2Gi, not the string "1GB"`},
		app(`resources: {limits: {cpu: "1e-999999999"}}`): {
			`containers[app].resources.limits.cpu: must be a quantity, such as 500m or 2Gi, not the string "1e-999999999"`},
		app("env: {A: x}"):                      {"containers[app].env: must be a list, not an object"},
		app("args: [null]"):                     {"containers[app].args[0]: must be a string, not null"},
		pod("containers: [{image: x}]"):         {`containers[0]: has no "name", which identifies an entry of this list`},
		pod("containers: [{name: 7}]"):          {`containers[7].name: must be a string, not the number 7; quote it: "7"`},
		"{$patch: delete}":                      {`"$patch: delete" at the top would delete the whole Deployment`},
		spec("$patch: remove"):                  {`spec.$patch: must be "delete" or "replace", not the string "remove"`},
		app("$retainKeys: [name], tty: true"):   {"containers[app].tty: is set by the patch, but missing from its $retainKeys"},
		pod("$setElementOrder/tolerations: []"): {`spec.template.spec["$setElementOrder/tolerations"]: "tolerations" is not a list that merges`},
		pod("tolerations: [{key: a, $patch: delete}]"): {
			`tolerations[0]: this list is replaced whole, so "$patch: delete" cannot pick an entry; list the entries to keep, or use a jsonPatch`},
		app("$patch: replace"): {`containers[app]: "$patch: replace" in an entry would replace the whole list and drop this entry; ` +
			`to replace the list, make it an entry of its own; to replace this entry, list it twice, first with "$patch: delete"`},
		app("imagePullPolice: x, tty: 1"): {
			`containers[app].imagePullPolice: unknown field; did you mean "imagePullPolicy"?`, "containers[app].tty: must be true or false, not the number 1"},
	} {
		_, report := deployments.Merge(parse(t, app("image: a")), parse(t, patch))
		if diff := cmp.Diff(want, short(report.Errors)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", patch, diff)
		}
	}
}

func TestUnknownFieldsCanBeAllowed(t *testing.T) {
	lenient := deployments
	lenient.AllowUnknownFields = true
	got, report := lenient.Merge(parse(t, pod("future: {a: 1, list: [1]}")), parse(t, pod("future: {b: 2, list: [2]}, hostname: 7")))
	if diff := cmp.Diff(parse(t, pod("future: {a: 1, b: 2, list: [2]}")), got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if len(report.Errors) != 1 || report.Errors[0].Path != "spec.template.spec.hostname" {
		t.Errorf("known fields must still be checked; got %q", report.Errors)
	}
}

func TestValidate(t *testing.T) {
	template := pod("containers: [{name: nginx, image: a}, {name: logger}]")
	for object, want := range map[string][]string{
		pod("containers: [{name: ngnix}]"):                                    {`containers[ngnix]: the template has no container of this name, and a new one needs an image; did you mean "nginx"?`},
		pod("containers: [{name: logger}]"):                                   {"containers[logger]: has no image"},
		app("image: a, env: [{name: A}, {name: A}]"):                          {"containers[app].env[A]: is listed more than once"},
		app("image: a, env: [{name: A, value: x, valueFrom: {}}]"):            {"containers[app].env[A]: can have only one of value and valueFrom"},
		spec("strategy: {type: Recreate, rollingUpdate: {}}"):                 {"spec.strategy: can have only one of type: Recreate and rollingUpdate"},
		app(`image: a, env: [{name: A, value: "", valueFrom: {}}], ` + twins): nil,
	} {
		if diff := cmp.Diff(want, short(deployments.Validate(parse(t, object), parse(t, template)))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", object, diff)
		}
	}
}

func TestJSONPatch(t *testing.T) {
	const base = "{spec: {replicas: 1, template: {spec: {activeDeadlineSeconds: 9007199254740993, tolerations: [{key: a}]}}}}"
	for _, c := range []struct{ operations, want, err string }{
		{operations: "[{op: add, path: /spec/template/spec/tolerations/-, value: {key: b}}]", want: strings.Replace(base, "{key: a}", "{key: a}, {key: b}", 1)},
		{operations: "[{op: test, path: /spec/replicas, value: 1}, {op: move, from: /spec/replicas, path: /spec/minReadySeconds}]",
			want: strings.Replace(base, "replicas", "minReadySeconds", 1)},
		{operations: "[{op: replace, path: /spec/replicas, value: null}]", want: strings.Replace(base, "replicas: 1, ", "", 1)},
		{operations: "[{op: test, path: /spec/replicas, value: 2}]", err: `[0] test "/spec/replicas": the test failed`},
		{operations: "[{op: remove, path: /spec/replicas}, {op: remove, path: /spec/replicas}]", err: `[1] remove "/spec/replicas": no such path`},
		{operations: "[{op: replace, path: /spec/paused, value: true}]", err: `[0] replace "/spec/paused": no such path`},
		{operations: "[{op: remove, path: /spec/template/spec/tolerations/-1}]", err: `[0] remove "/spec/template/spec/tolerations/-1": the list has no such index`},
		{operations: "[{op: add, path: /spec/template/spec/volumes/-, value: {}}]",
			err: `[0] add "/spec/template/spec/volumes/-": there is nothing to add to; add the enclosing list or object itself`},
		{operations: "[{op: add, path: /spec/paused}]", err: `[0] add "/spec/paused": needs a value`},
		{operations: "[{op: remove, path: spec.replicas}]", err: `[0] remove "spec.replicas": path must start with "/" and name a part of the object, as in /spec/replicas`},
		{operations: "[{op: add, path: /spec/pause, value: true}]", err: `spec.pause: unknown field; did you mean "paused"?`},
	} {
		var operations []v1alpha1.JSONPatchOperation
		if err := yaml.Unmarshal([]byte(c.operations), &operations); err != nil {
			t.Fatal(err)
		}
		got, report := deployments.JSONPatch(parse(t, base), operations)
		if err := strings.Join(short(report.Errors), "\n"); err != c.err {
			t.Errorf("%s: got the error %q, want %q", c.operations, err, c.err)
		} else if err == "" && !cmp.Equal(parse(t, c.want), got) {
			t.Errorf("%s (-want +got):\n%s", c.operations, cmp.Diff(parse(t, c.want), got))
		}
	}
}

func TestJSONPatchThatCopiesItselfIsStopped(t *testing.T) {
	operations := []v1alpha1.JSONPatchOperation{{Op: "add", Path: "/x", Value: json.RawMessage(`["` + strings.Repeat("x", 1000) + `"]`)}}
	operations = append(operations, slices.Repeat([]v1alpha1.JSONPatchOperation{{Op: "copy", From: "/x", Path: "/x/-"}}, 200)...)
	_, report := deployments.JSONPatch(overlay.Object{}, operations)
	if len(report.Errors) != 1 || !strings.Contains(report.Errors[0].Message, "limit of 1 MiB") {
		t.Errorf("got %q", report.Errors)
	}
}

func TestDecodeLimitsDepth(t *testing.T) {
	for depth, allowed := range map[int]bool{overlay.MaxDepth: true, overlay.MaxDepth + 1: false} {
		_, err := overlay.Decode([]byte(strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth)))
		if allowed != (err == nil) {
			t.Errorf("at depth %d: %v", depth, err)
		}
	}
}
