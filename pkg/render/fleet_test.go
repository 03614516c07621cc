package render_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"pgregory.net/rapid"
	kjson "sigs.k8s.io/json"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/render"
	"github.com/poolpatch/poolpatch/test/property"
)

const (
	config = "{name: config, template: {apiVersion: v1, kind: ConfigMap, data: {k: v}}}"
	scaler = "{name: scaler, template: {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, spec: {maxReplicas: 2}}}"
)

func withArg(arg string) string {
	return pod(fmt.Sprintf("containers: [{name: c, image: a, args: [%q]}]", arg))
}

func TestVariables(t *testing.T) {
	spec := "resources: [" + config + "], " + onePool(`labels: {a.b/c: label}, vars: {v: value, loop: "$(pool.vars.v)"}`)
	for text, want := range map[string]string{
		"$(set.name) $(pool.name) $(workload.name) $(resources.config.name)": "web a web-a web-config-a",
		"$(pool.vars.v)$(pool.labels.a.b/c)":                                 "valuelabel",
		"$(pool.vars.loop)":                                                  "$(pool.vars.v)",
		"$$(pool.name) $$(pool.nonsense)":                                    "$(pool.name) $(pool.nonsense)",
		"$(HOME) $$(HOME) $(set -e) $(pools.x) $(echo $(pool.name))":         "$(HOME) $$(HOME) $(set -e) $(pools.x) $(echo a)",
	} {
		workload := decode[appsv1.Deployment](t, rendered(t, newSet(t, withArg(text), spec)).Pools[0].Workload)
		if got := workload.Spec.Template.Spec.Containers[0].Args[0]; got != want {
			t.Errorf("%s gave %s, want %s", text, got, want)
		}
	}
}

func TestAValueStaysExactlyItsText(t *testing.T) {
	set := newSet(t, withArg("$(pool.vars.v)"), onePool(""))
	pieces := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{`"`, "\n", `\`, "$(pool.name)", "$$(", `"}]`, "$1"}))
	property.Check(t, func(t *rapid.T) {
		value := strings.Join(rapid.SliceOf(pieces).Draw(t, "value"), "")
		set.Spec.Topology.Vars = map[string]string{"v": value}
		var got appsv1.Deployment
		err := kjson.UnmarshalCaseSensitivePreserveInts(render.Render(render.Input{Set: set}).Pools[0].Workload.JSON, &got)
		if err != nil || !cmp.Equal(got.Spec.Template.Spec.Containers[0].Args, []string{value}) {
			t.Fatalf("got %v, %v", got.Spec.Template.Spec.Containers, err)
		}
	})
}

func TestOverlaysGoBetweenTheTemplateAndThePool(t *testing.T) {
	result := rendered(t, newSet(t, plainTemplate, `topology: {pools: [{name: a}, {name: b, replicas: 1, patch: {spec: {minReadySeconds: 9}}}]},
		overlays: [{name: high, priority: 1, patch: {spec: {minReadySeconds: 2}}}, {name: low, patch: {spec: {replicas: 5, minReadySeconds: 1}}}]`))
	for i, want := range []string{"5 2", "1 9"} {
		spec := decode[appsv1.Deployment](t, result.Pools[i].Workload).Spec
		if got := fmt.Sprint(*spec.Replicas, spec.MinReadySeconds); got != want {
			t.Errorf("pool %s: got %s, want %s", result.Pools[i].Name, got, want)
		}
	}
}

func TestCompanionSelectors(t *testing.T) {
	pool := rendered(t, newSet(t, plainTemplate, `selector: {matchLabels: {app: web}, matchExpressions: [{key: old, operator: DoesNotExist}]}, resources: [
		{name: api, template: {apiVersion: v1, kind: Service, spec: {selector: {role: r}}}},
		{name: far, template: {apiVersion: v1, kind: Service, spec: {type: ExternalName}}},
		{name: budget, template: {apiVersion: policy/v1, kind: PodDisruptionBudget, spec: {minAvailable: 1, selector: {matchLabels: {gone: x}}}}}],
		overlays: [{name: o, target: budget, patch: {spec: {maxUnavailable: 1, selector: {}}}}], `+onePool(""))).Pools[0]
	if got := decode[corev1.Service](t, pool.Companions[0]).Spec.Selector; fmt.Sprint(got) != "map[app:web apps.openyurt.io/pool-name:a role:r]" {
		t.Errorf("the Service selects %v", got)
	}
	if got := decode[corev1.Service](t, pool.Companions[1]).Spec.Selector; got != nil {
		t.Errorf("the ExternalName Service selects %v", got)
	}
	budget := decode[policyv1.PodDisruptionBudget](t, pool.Companions[2]).Spec
	if !cmp.Equal(budget.Selector, decode[appsv1.Deployment](t, pool.Workload).Spec.Selector) || budget.MinAvailable != nil {
		t.Errorf("the budget is %v", budget.String())
	}
}

func TestThePoolsHashCoversItsCompanionsInAnyOrder(t *testing.T) {
	hash := func(resources string) string {
		return rendered(t, newSet(t, plainTemplate, "resources: ["+resources+"], "+onePool(""))).Pools[0].Workload.Hash
	}
	if hash(config+", "+scaler) != hash(scaler+", "+config) || hash(config) == hash(strings.Replace(config, "k: v", "k: w", 1)) {
		t.Error("not so")
	}
}

func TestFleetErrors(t *testing.T) {
	const arg = "pool a: template: spec.template.spec.containers[c].args[0]: "
	for _, c := range []struct{ template, spec, want string }{
		{withArg("$(pool.nam)"), onePool(""), arg + `$(pool.nam): unknown variable; did you mean "pool.name"?`},
		{withArg("$(pool.vars.regstry)"), onePool("vars: {registry: x}"), arg + `$(pool.vars.regstry): this pool has no such variable; did you mean "registry"?`},
		{withArg("$(pool.name"), onePool(""), arg + "$(pool.name: has no closing bracket; for the text itself, write $$("},
		{withArg("$(resources.config.name)"), "resources: [" + config + "], overlays: [{name: o, target: config, omit: true}], " + onePool(""),
			arg + "$(resources.config.name): this pool has no such resource"},
		{plainTemplate, "overlays: [{name: o, patch: " + pod("hostname: $(pool.labels.x)") + "}], " + onePool(""),
			"pool a: overlay o: patch: spec.template.spec.hostname: $(pool.labels.x): this pool has no such label"},
		{plainTemplate, onePool("patch: {metadata: {labels: {$(pool.name): x}}}"),
			`pool a: patch: metadata.labels["$(pool.name)"]: variables are replaced only in values, not in keys`},
		{plainTemplate, onePool("patch: {spec: {replicas: $(pool.vars.n)}}"),
			`pool a: patch: spec.replicas: must be a whole number, not the string "$(pool.vars.n)"; a variable always gives a string`},
		{pod("containers: [{name: c, image: a}], overhead: {cpu: $(pool.vars.cpu)}"), onePool("vars: {cpu: lots}"),
			`pool a: variables: spec.template.spec.overhead.cpu: must be a quantity, such as 500m or 2Gi, not the string "lots"`},
		{withArg(strings.Repeat("$(pool.vars.v)", 1100)), onePool("vars: {v: " + strings.Repeat("x", 1000) + "}"),
			"pool a: variables: replacing them would pass the limit of 1 MiB for one object"},
		{withArg(strings.Repeat("x", 751<<10)), onePool(""), "spec: is 751 KiB, over the limit of 750 KiB; use overlays and discovery, or split the set"},

		{plainTemplate, "resources: [" + config + "], overlays: [{name: o, target: confg}], " + onePool(""),
			`pool a: overlay o: target: there is no resource named "confg"; did you mean "config"?`},
		{plainTemplate, "overlays: [{name: o, omit: true}], " + onePool(""), "pool a: overlay o: omit: needs a target: a pool cannot be without its workload"},
		{plainTemplate, "resources: [" + config + "], overlays: [{name: o, target: config, patch: {kind: Secret}}], " + onePool(""),
			"pool a: overlay o: patch: kind: is Secret, but this is merged into a ConfigMap"},
		{plainTemplate, "resources: [" + config + "], overlays: [{name: o, target: config, jsonPatch: [{op: add, path: /metadata, value: {namespace: x}}]}], " + onePool(""),
			"pool a: overlay o: jsonPatch: metadata.namespace: cannot be x: a set's objects stay in its own namespace, shop"},
		{plainTemplate, "resources: [" + config + ", " + config + "], " + onePool(""), "resource config: more than one resource has this name"},
		{plainTemplate, "resources: [" + strings.Replace(scaler, "/v2", "/v1", 1) + "], " + onePool(""),
			"resource scaler: apiVersion: must be autoscaling/v2 for a HorizontalPodAutoscaler"},
		{plainTemplate, "resources: [" + config + ", " + strings.Replace(config, "name: config", "name: config-b", 1) + "], topology: {pools: [{name: b-c}, {name: c}]}",
			"pool b-c: name: another pool too has a ConfigMap named web-config-b-c; rename a pool or a resource\n" +
				"pool c: name: another pool too has a ConfigMap named web-config-b-c; rename a pool or a resource"},

		{plainTemplate, `rollout: {window: {start: "01:00", end: "02:00", timeZone: $(pool.vars.tz)}}, ` + onePool("vars: {tz: Oslo}"),
			`pool a: rollout: window.timeZone: "Oslo" is not a time zone; give a name such as Europe/Oslo`},
		{plainTemplate, "replicas: 1, " + onePool("patch: {spec: {replicas: 1}}"),
			"pool a: patch: spec.replicas: cannot be patched while the set shares out a total; give the pool replicas, or a weight"},
		{plainTemplate, "replicas: 1, resources: [" + scaler + "], " + onePool(""),
			"pool a: resource scaler: cannot scale a pool while the set shares out a total; aim one autoscaler at the set instead"},
	} {
		result := render.Render(render.Input{Set: newSet(t, c.template, c.spec)})
		if got := strings.Join(lines(result.AllErrors()), "\n"); got != c.want || result.Pools[0].Objects() != nil {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
	}
}

func TestAVariableCannotBeMultipliedWithoutLimit(t *testing.T) {
	set := newSet(t, withArg(strings.Repeat("$(pool.vars.v)", 10)), "topology: {vars: {v: "+strings.Repeat("x", 100_000)+"}}")
	for i := range 2000 {
		set.Spec.Topology.Pools = append(set.Spec.Topology.Pools, v1alpha1.Pool{Name: fmt.Sprint("p", i)})
	}
	result := render.Render(render.Input{Set: set})
	if got := lines(result.Errors); len(got) != 1 || !strings.Contains(got[0], "limit of 128 MiB") || result.Pools[0].Rendered() {
		t.Errorf("got %q", got)
	}
}

func TestOverlayWarnings(t *testing.T) {
	result := rendered(t, newSet(t, plainTemplate, `topology: {pools: [{name: a}, {name: b}, {name: c}, {name: d}]},
		overlays: [{name: all, patch: {spec: {strategy: {$patch: delete}}}}, {name: idle, pools: [], patch: {spec: {pause: true}}}]`))
	want := []string{
		"overlay idle: matches no pool",
		`overlay idle: patch: spec.pause: unknown field; did you mean "paused"?`,
		`pools a, b and 2 more: overlay all: patch: spec.strategy: "$patch: delete" matches nothing`,
	}
	if diff := cmp.Diff(want, render.Summarize(result.AllWarnings())); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAnOverlaysNullsAreRestoredToo(t *testing.T) {
	spec := "resources: [" + config + "], overlays: [{name: o, target: config, patch: {data: {k: null}}}], " + onePool("")
	set := newSet(t, plainTemplate, strings.Replace(spec, "k: null", "", 1))
	set.Annotations = map[string]string{corev1.LastAppliedConfigAnnotation: string(toJSON(t, "{spec: {"+spec+"}}"))}
	if got := decode[corev1.ConfigMap](t, rendered(t, set).Pools[0].Companions[0]).Data; len(got) != 0 {
		t.Errorf("got %v", got)
	}
}
