package render_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/poolpatch/poolpatch/pkg/render"
	"github.com/poolpatch/poolpatch/test/property"
)

// drawFleet draws a small set from few choices, so that two draws often differ in one thing, and pools share overlays.
func drawFleet(t *testing.T, r *rapid.T) render.Input {
	one := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(r, "choice") }
	var pools, overlays []string
	for _, name := range []string{"a", "b", "c"} {
		pools = append(pools, fmt.Sprintf("{name: %s, %s}", name, one("", "", "replicas: 2", "vars: {v: own}", "labels: {l: x}", "paused: true", "patch: {spec: {paused: true}}")))
	}
	for i := range 2 {
		overlays = append(overlays, fmt.Sprintf("{name: o%d, %s %s}", i, one("", "", "pools: [a, b],", "poolSelector: {matchLabels: {l: x}},"), one(
			"vars: {v: overlay}", `patch: {metadata: {annotations: {k: "$(pool.vars.v)"}}}`, `patch: {metadata: {annotations: {k: "$(pool.labels.l)"}}}`,
			"patch: {metadata: {annotations: null}}", "patch: {spec: {oops: 1}}", "patch: {metadata: {name: ignored}}", "patch: {spec: {$patch: replace}}",
			"patch: {metadata: {labels: {apps.openyurt.io/pool-name: a}}}", "patch: {spec: {selector: {matchLabels: {apps.openyurt.io/pool-name: a}}}}",
			"jsonPatch: [{op: copy, from: /spec/selector/matchLabels, path: /spec/template/spec/nodeSelector}]",
			"target: config, patch: {data: {k: v}}", "target: config, omit: true")))
	}
	in := render.Input{Set: newSet(t, plainTemplate, fmt.Sprintf("%s resources: [%s], overlays: [%s], topology: {%s pools: [%s]}",
		one("", "", "replicas: 3,", "replicas: 4,"), config, strings.Join(overlays, ", "), one("", "vars: {v: all},"), strings.Join(pools, ", ")))}
	if one("", "", "adopted") != "" {
		in.Adopted = map[string]render.Identity{"a": {Name: "old", Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"run": "old"}}}}
	}
	return in
}

var asText = cmp.Transformer("text", func(data []byte) string { return string(data) })

func TestWhatIsReusedChangesNoResult(t *testing.T) {
	reused := 0
	property.Check(t, func(r *rapid.T) {
		var cache render.Cache
		for range 2 {
			in := drawFleet(t, r)
			got := cache.Render(in)
			reused += len(got.Pools) - cache.Fresh
			if diff := cmp.Diff(render.Render(in), got, asText); diff != "" {
				r.Fatalf("(-afresh +cached):\n%s", diff)
			}
			// A trace takes nothing from another pool.
			for _, pool := range got.Pools {
				if diff := cmp.Diff(render.NewTracer(in).Trace(pool.Name).Pool, pool, asText); diff != "" {
					r.Fatalf("(-alone +among others):\n%s", diff)
				}
			}
		}
	})
	if reused == 0 {
		t.Error("no pool was ever reused")
	}
}

func TestAnEditOfOnePoolRendersOne(t *testing.T) {
	var cache render.Cache
	for _, step := range []struct {
		pools string
		fresh int
	}{{"{name: a}, {name: b}", 2}, {"{name: a}, {name: b, replicas: 1}", 1}, {"{name: b, replicas: 1}, {name: a}", 0}} {
		if cache.Render(render.Input{Set: newSet(t, plainTemplate, "topology: {pools: ["+step.pools+"]}")}); cache.Fresh != step.fresh {
			t.Errorf("%s: %d were rendered", step.pools, cache.Fresh)
		}
	}
}
