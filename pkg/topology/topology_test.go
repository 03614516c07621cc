package topology_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/topology"
)

func parseSpec(t *testing.T, text string) *v1alpha1.YurtAppSetSpec {
	t.Helper()
	var spec v1alpha1.YurtAppSetSpec
	if err := yaml.UnmarshalStrict([]byte("{"+strings.ReplaceAll(text, "\t", " ")+"}"), &spec); err != nil {
		t.Fatal(err)
	}
	return &spec
}

func nodes(labelSets ...string) []topology.Node {
	all := make([]topology.Node, len(labelSets))
	for i, text := range labelSets {
		set, _ := labels.ConvertSelectorToLabelsMap(text)
		all[i] = topology.Node{Name: fmt.Sprint("n", i), Labels: set}
	}
	return all
}

// describe gives a line for each pool, and one for each problem.
func describe(resolved *topology.Topology) []string {
	var lines []string
	for _, pool := range resolved.Pools {
		line := pool.Name
		for _, requirement := range pool.NodeSelectorTerm.MatchExpressions {
			line += fmt.Sprintf(" on:%s%v", requirement.Key, requirement.Values)
		}
		for _, overlay := range pool.Overlays {
			line += " +" + overlay.Name
		}
		if len(pool.Vars) > 0 {
			line += " " + labels.Set(pool.Vars).String()
		}
		if pool.Replicas != nil {
			line += fmt.Sprint(" x", *pool.Replicas)
		}
		for _, problem := range pool.Errors {
			line += " !" + problem.Message
		}
		lines = append(lines, line)
	}
	for _, problem := range append(resolved.Errors, resolved.Warnings...) {
		lines = append(lines, problem.Source+": "+problem.Message)
	}
	return lines
}

func TestResolve(t *testing.T) {
	const discovery = "discovery: {labelKey: shop, inheritLabels: [region]}"
	for _, c := range []struct {
		name, spec string
		nodes      []topology.Node
		want       []string
	}{
		{"listed pools come first, and then the others by name", "topology: {" + discovery + ", pools: [{name: z, replicas: 2}]}",
			nodes("shop=b", "shop=z", "shop=a", "shop=a", "other=x"), []string{"z on:shop[z] x2", "a on:shop[a]", "b on:shop[b]"}},
		{"a listed pool keeps its own term, and with no nodes yet is still held to its label",
			"topology: {" + discovery + ", pools: [{name: a, nodeSelectorTerm: {matchExpressions: [{key: own, operator: Exists}]}}, {name: later}]}",
			nodes("shop=a"), []string{"a on:own[]", "later on:shop[later]"}},
		{"only nodes that count give pools, or get pods", "topology: {discovery: {labelKey: shop, nodeSelector: {matchLabels: {edge: e}}}}",
			nodes("shop=a,edge=e", "shop=b"), []string{"a on:shop[a] on:edge[e]"}},
		{"any value gives a name that never changes", "topology: {" + discovery + "}",
			nodes("shop=A", "shop=a", "shop="), []string{"a on:shop[a]", "a-559aead0 on:shop[A]", "e3b0c442 on:shop[]"}},
		{"two values with one name fail it", "topology: {" + discovery + "}",
			nodes("shop=A", "shop=a-559aead0"), []string{`a-559aead0 !the label values "A" and "a-559aead0" both give this name`}},
		{"a node without an inherited label does not disagree", "topology: {" + discovery + "}, overlays: [{name: o, poolSelector: {matchLabels: {region: x}}}]",
			nodes("shop=a,region=x", "shop=a"), []string{"a on:shop[a] +o"}},
		{"nodes that disagree fail the pool, unless its entry settles it", "topology: {" + discovery + ", pools: [{name: b, labels: {region: x}}]}",
			nodes("shop=a,region=x", "shop=a,region=z", "shop=b,region=x", "shop=b,region=z"),
			[]string{"b on:shop[b]", `a on:shop[a] !its nodes disagree on the label region: n0 has "x", and n1 has "z"`}},

		{"overlays go by priority and then list order, and either field may match",
			`topology: {pools: [{name: a}, {name: b, labels: {k: v}}, {name: c}]},
			overlays: [{name: last, priority: 1}, {name: either, pools: [a], poolSelector: {matchLabels: {k: v}}}, {name: all, poolSelector: {}}]`,
			nil, []string{"a +either +all +last", "b +either +all +last", "c +all +last"}},
		{"variables go from the defaults, through overlays, to the pool",
			"topology: {vars: {a: t, b: t, c: t}, pools: [{name: p, vars: {c: p}}]}, overlays: [{name: o, vars: {b: o, c: o}}]", nil, []string{"p +o a=t,b=o,c=p"}},
		{"an empty list picks no pool, and a missing name warns", "topology: {pools: [{name: a}]}, overlays: [{name: none, pools: []}, {name: typo, pools: [a, bb]}]",
			nil, []string{"a +typo", "overlay none: matches no pool", "overlay typo: pools: there is no pool named bb"}},
		{"two overlays cannot share a name", "topology: {pools: [{name: a}]}, overlays: [{name: o}, {name: o}]",
			nil, []string{"a +o +o", "overlay o: more than one overlay has this name"}},

		{"own counts come off the total first, and ties go by name", "replicas: 5, topology: {pools: [{name: c}, {name: b}, {name: a, replicas: 2}]}",
			nil, []string{"c x1", "b x2", "a x2"}},
		{"a weight with no total warns", "topology: {pools: [{name: a, weight: 2}]}",
			nil, []string{"a", "pool a: weight, minReplicas and maxReplicas are ignored: they need spec.replicas, and a pool with no replicas of its own"}},
	} {
		spec := parseSpec(t, c.spec)
		before := spec.DeepCopy()
		if diff := cmp.Diff(c.want, describe(topology.Resolve(spec, c.nodes))) + cmp.Diff(before, spec); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.name, diff)
		}
	}
}

func TestAPoolBelongsToTheFirstWaveThatPicksIt(t *testing.T) {
	resolved := topology.Resolve(parseSpec(t, `topology: {pools: [{name: a}, {name: b}, {name: c}]},
		rollout: {waves: [{name: one, pools: [b]}, {name: two, pools: [a, b]}, {name: late, pools: [a]}]}`), nil)
	got := fmt.Sprint(resolved.Pools[0].Wave, resolved.Pools[1].Wave, resolved.Pools[2].Wave, resolved.Warnings)
	if want := "1 0 3 [{wave late all its pools belong to earlier waves}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestConcerns(t *testing.T) {
	const listed = "topology: {pools: [{name: a, nodeSelectorTerm: {matchExpressions: [{key: shop, operator: In, values: [a]}]}}]}"
	const discovered = "topology: {discovery: {labelKey: shop, inheritLabels: [region]}, pools: [{name: a}]}"
	for _, c := range []struct {
		spec, before, after string
		turnsReady, want    bool
	}{
		{listed, "shop=a", "shop=b", false, true},
		{listed, "shop=b", "shop=c", false, false},
		{listed, "shop=a", "shop=a", true, true},
		{listed, "shop=b", "shop=b", true, false},
		{discovered, "shop=b", "shop=b,region=x", false, true},
		{discovered, "shop=b", "shop=b,other=x", false, false},
		{discovered, "shop=b", "shop=b", true, true},
		{discovered, "other=x", "other=x", true, false},
	} {
		before, after := &nodes(c.before)[0], &nodes(c.after)[0]
		after.Ready = c.turnsReady
		if got := topology.Concerns(&parseSpec(t, c.spec).Topology, before, after); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestTooManyPools(t *testing.T) {
	spec := parseSpec(t, "topology: {discovery: {labelKey: shop}}")
	var many []string
	for i := range topology.MaxPools + 1 {
		many = append(many, fmt.Sprint("shop=s", i))
	}
	if errs := topology.Resolve(spec, nodes(many[1:]...)).Errors; errs != nil {
		t.Errorf("at the limit: %v", errs)
	}
	if errs := topology.Resolve(spec, nodes(many...)).Errors; len(errs) != 1 || !strings.Contains(errs[0].Message, "over the limit of 2000") {
		t.Errorf("over the limit: %v", errs)
	}
}
