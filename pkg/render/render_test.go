package render_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/poolpatch/poolpatch/pkg/render"
)

const (
	terms = "spec.template.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms"
	site  = "{key: site, operator: Exists}"
	disk  = "{key: disk, operator: Exists}"
	node  = "{key: metadata.name, operator: In, values: [n1]}"
)

func affinity(list string) string {
	return pod("affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: " + list + "}}}")
}

func TestRenderedFields(t *testing.T) {
	for _, c := range []struct{ name, template, spec, field, want string }{
		{name: "no count is stated unless the user states one", spec: onePool(""), field: "spec.replicas", want: "null"},
		{name: "the pool's count beats the template's", template: strings.Replace(plainTemplate, "{spec: {", "{spec: {replicas: 5, ", 1),
			spec: onePool("replicas: 0"), field: "spec.replicas", want: "0"},
		{name: "the patch's count beats the pool's", spec: onePool("replicas: 1, patch: {spec: {replicas: 2}}"), field: "spec.replicas", want: "2"},
		{name: "jsonPatch comes after patch", spec: onePool("patch: {spec: {replicas: 2}}, jsonPatch: [{op: replace, path: /spec/replicas, value: 3}]"),
			field: "spec.replicas", want: "3"},
		{name: "the set's history limit is the workload's", spec: "revisionHistoryLimit: 2, " + onePool(""), field: "spec.revisionHistoryLimit", want: "2"},
		{name: "the set's selector replaces the template's", template: strings.Replace(plainTemplate, "{spec: {", "{spec: {selector: {matchLabels: {old: x}}, ", 1),
			spec: onePool(""), field: "spec.selector", want: "{matchLabels: {app: web, apps.openyurt.io/pool-name: a}}"},
		{name: "a patch may repeat the set's selector", spec: onePool("patch: {spec: {selector: {matchLabels: {app: web}}}}"),
			field: "spec.selector", want: "{matchLabels: {app: web, apps.openyurt.io/pool-name: a}}"},
		{name: "the selector's labels outlast a patch", spec: onePool("patch: {spec: {template: {metadata: {labels: {$patch: replace, x: z}}}}}"),
			field: "spec.template.metadata.labels", want: "{app: web, apps.openyurt.io/pool-name: a, x: z}"},

		{name: "an empty term adds nothing", spec: onePool("nodeSelectorTerm: {}"), field: "spec.template.spec.affinity", want: "null"},
		{name: "the term becomes the only one", spec: onePool("nodeSelectorTerm: {matchFields: [" + node + "]}"), field: terms, want: "[{matchFields: [" + node + "]}]"},
		{name: "the term is ANDed into every other, once",
			spec:  onePool("nodeSelectorTerm: {matchExpressions: [" + site + "]}, patch: " + affinity("[{matchExpressions: ["+disk+"]}, {matchExpressions: ["+site+"]}]")),
			field: terms, want: "[{matchExpressions: [" + disk + ", " + site + "]}, {matchExpressions: [" + site + "]}]"},
		{name: "tolerations are appended unless they are there",
			spec:  onePool("tolerations: [{key: a, value: x, operator: Equal}, {key: b}], patch: " + pod("tolerations: [{key: a, value: x}]")),
			field: "spec.template.spec.tolerations", want: "[{key: a, value: x}, {key: b}]"},

		{name: "a pasted template loses what the cluster added", spec: onePool(""), field: "metadata.uid", want: "null",
			template: `{apiVersion: apps/v1, kind: Deployment, status: {replicas: 1}, metadata: {uid: u, creationTimestamp: null}, ` + plainTemplate[1:]},
		{name: "removing serviceAccountName removes its twin", spec: onePool("patch: " + pod("serviceAccountName: null")),
			template: pod("containers: [{name: c, image: a}], serviceAccount: old, serviceAccountName: old"),
			field:    "spec.template.spec", want: "{containers: [{name: c, image: a}]}"},
		{name: "a template may leave the image to the patches", template: pod("containers: [{name: c}]"),
			spec: onePool("patch: " + pod("containers: [{name: c, image: a}]")), field: "spec.template.spec.containers", want: "[{name: c, image: a}]"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if c.template == "" {
				c.template = plainTemplate
			}
			object := rendered(t, newSet(t, c.template, c.spec)).Pools[0].Workload.Decode()
			got, _, _ := unstructured.NestedFieldNoCopy(object.Object, strings.Split(c.field, ".")...)
			var want any
			if err := json.Unmarshal(toJSON(t, c.want), &want); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("%s (-want +got):\n%s", c.field, diff)
			}
		})
	}
}

func TestErrors(t *testing.T) {
	const selector = "spec.selector: cannot be changed or removed: it is the set's selector plus the pool's name"
	for _, c := range []struct {
		template, spec string
		want           []string
	}{
		{spec: onePool("patch: {kind: StatefulSet}"), want: []string{"pool a: patch: kind: is StatefulSet, but this is merged into a Deployment"}},
		{spec: onePool("patch: {metadata: {namespace: other}}"),
			want: []string{"pool a: patch: metadata.namespace: cannot be other: a set's objects stay in its own namespace, shop"}},
		{spec: onePool("jsonPatch: [{op: add, path: /metadata, value: {ownerReferences: []}}]"),
			want: []string{"pool a: jsonPatch: metadata.ownerReferences: cannot be set: the set owns its objects"}},
		{spec: onePool("patch: {spec: {selector: {matchLabels: {x: z}}}}"), want: []string{"pool a: patch: " + selector}},
		{spec: onePool("jsonPatch: [{op: remove, path: /spec/selector}]"), want: []string{"pool a: jsonPatch: " + selector}},
		{spec: onePool("patch: {kind: Deployment, $patch: delete}"), want: []string{`pool a: patch: "$patch: delete" at the top would delete the whole Deployment`}},
		{spec: onePool("patch: " + pod("containers: [{name: nginx, $patch: delete}]")),
			want: []string{"pool a: patch: spec.template.spec.containers: needs at least one container"}},
		{spec: onePool("patch: " + pod("containers: [{name: side, image: 7}]")),
			want: []string{`pool a: patch: spec.template.spec.containers[side].image: must be a string, not the number 7; quote it: "7"`}},
		{template: pod("containers: [{name: c}]"), spec: onePool("patch: {spec: {paused: true}}"),
			want: []string{"pool a: template: spec.template.spec.containers[c]: has no image"}},
		{template: pod("containers: [{name: c, image: a, $patch: delete}]"), spec: onePool(""),
			want: []string{"template: spec.template.spec.containers[c].$patch: a directive belongs in a strategic merge patch"}},
		{spec: "selector: {matchExpressions: [{key: tier, operator: Exists}]}, " + onePool(""),
			want: []string{"pool a: template: spec.template.metadata.labels: do not match the set's selector, tier"}},
		{spec: "topology: {pools: [{name: a}, {name: a}]}", want: []string{"pool a: name: more than one pool has this name"}},
		{spec: onePool("nodeSelectorTerm: {matchExpressions: [{key: site, operator: in, values: [x]}]}, patch: " + pod("containers: [{name: ngnix, resource: {}}]") +
			", jsonPatch: [{op: remove, path: /spec/paused}]"),
			want: []string{
				`pool a: patch: spec.template.spec.containers[ngnix].resource: unknown field; did you mean "resources"?`,
				`pool a: jsonPatch: [0] remove "/spec/paused": no such path`,
				`pool a: patch: spec.template.spec.containers[ngnix]: the template has no container of this name, and a new one needs an image; did you mean "nginx"?`,
				`pool a: nodeSelectorTerm: matchExpressions[0].operator: Unsupported value: "in": supported values: "In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"`,
			}},
	} {
		if c.template == "" {
			c.template = plainTemplate
		}
		result := render.Render(render.Input{Set: newSet(t, c.template, c.spec)})
		if diff := cmp.Diff(c.want, lines(result.AllErrors())); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.spec, diff)
		}
		if result.Pools[0].Rendered() {
			t.Errorf("%s: a pool with errors has a workload", c.spec)
		}
	}
}

func TestWarnings(t *testing.T) {
	term := "nodeSelectorTerm: {matchExpressions: [" + site + "]}"
	for spec, want := range map[string]string{
		onePool("patch: {apiVersion: apps/v1, kind: Deployment, metadata: {name: x, namespace: shop}}"): "pool a: patch: metadata.name: is ignored: the name is made from those of the set and the pool",
		onePool("patch: {spec: {template: {metadata: {labels: {app: x}}}}}"):                            `pool a: patch: spec.template.metadata.labels.app: stays "web", which the selector needs`,
		onePool("patch: {metadata: {annotations: {poolpatch.dev/hash: x}}}"):                            `pool a: patch: metadata.annotations["poolpatch.dev/hash"]: is ignored: keys that start with poolpatch.dev/ are the operator's`,
		onePool(term + ", patch: " + pod("nodeName: n1")):                                               `pool a: nodeSelectorTerm: the pods have a nodeName, and node "n1" will refuse them unless it is in this pool`,
		"topology: {pools: [{name: a, " + term + "}, {name: b, " + term + "}, {name: c}, {name: d}]}":   "pool b: nodeSelectorTerm: is the same as that of pool a, so both run on the same nodes",
	} {
		if diff := cmp.Diff([]string{want}, lines(rendered(t, newSet(t, plainTemplate, spec)).AllWarnings())); diff != "" {
			t.Errorf("%s (-want +got):\n%s", spec, diff)
		}
	}
}

func TestNullsAreRestoredFromLastApplied(t *testing.T) {
	template := pod("hostname: h, containers: [{name: c, image: a, workingDir: /w}]")
	written := onePool("patch: " + pod("containers: [{name: c, workingDir: null}]") + ", jsonPatch: [{op: add, path: /spec/template/spec/hostname, value: null}]")
	for _, c := range []struct {
		name, stored, dir, hostname string
		warnings                    int
	}{
		{"where kubectl dropped them", onePool("patch: " + pod("containers: [{name: c}]") + ", jsonPatch: [{op: add, path: /spec/template/spec/hostname}]"), "", "", 2},
		{"with no warning where they were stored", written, "", "", 0},
		{"not where the parent has gone", onePool("patch: " + pod("")), "/w", "h", 0},
		{"not over a later edit", onePool("patch: " + pod("containers: [{name: c, workingDir: /x}]") + ", jsonPatch: [{op: add, path: /spec/template/spec/hostname, value: x}]"), "/x", "x", 0},
		{"not into another pool", strings.Replace(onePool("patch: "+pod("containers: [{name: c}]")), "name: a", "name: b", 1), "/w", "h", 0},
	} {
		set := newSet(t, template, c.stored)
		set.Annotations = map[string]string{corev1.LastAppliedConfigAnnotation: string(toJSON(t, "{spec: {"+written+"}}"))}
		result := rendered(t, set)
		pool, warnings := result.Pools[0], result.AllWarnings()
		got := decode[appsv1.Deployment](t, pool.Workload).Spec.Template.Spec
		if got.Containers[0].WorkingDir != c.dir || got.Hostname != c.hostname || len(warnings) != c.warnings {
			t.Errorf("%s: got %q and %q, with the warnings %q", c.name, got.Containers[0].WorkingDir, got.Hostname, warnings)
		}
	}
}
