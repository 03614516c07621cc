package overlay_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/poolpatch/poolpatch/test/property"
)

func TestDiffGivesThePatchThatLeadsThere(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		from := property.Deployment(t)
		to, report := deployments.Merge(from, property.Patch(t, deployments.Type, from))
		if rapid.Bool().Draw(t, "unrelated") || len(report.Errors) > 0 || deployments.Validate(to, from) != nil {
			to = property.Deployment(t)
		}
		patch := deployments.Diff(from, to)
		got, report := deployments.Merge(from, patch)
		if diff := cmp.Diff(to, got); diff != "" || len(report.Errors) > 0 {
			t.Fatalf("patch %v: %v\n%s", patch, report.Errors, diff)
		}
		if same := deployments.Diff(to, to); len(same) > 0 {
			t.Fatalf("an object differs from itself by %v", same)
		}
	})
}

func TestComposeDoesWhatBothPatchesDo(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		base := property.Deployment(t)
		first := property.Patch(t, deployments.Type, base)
		between, report := deployments.Merge(base, first)
		second := property.Patch(t, deployments.Type, between)
		want, secondReport := deployments.Merge(between, second)
		if len(report.Errors)+len(secondReport.Errors) > 0 || deployments.Validate(want, base) != nil {
			t.Skip("not a pair that could be stored")
		}
		patch, _ := deployments.Compose(base, first, second)
		got, report := deployments.Merge(base, patch)
		if diff := cmp.Diff(want, got); diff != "" || len(report.Errors) > 0 {
			t.Fatalf("patch %v: %v\n%s", patch, report.Errors, diff)
		}
	})
}

func TestComposeKeepsWhatWasWritten(t *testing.T) {
	const base = `{nodeSelector: {a: x, b: y}, containers: [{name: app, image: i, env: [{name: A, value: a}, {name: B, value: b}], readinessProbe: {httpGet: {port: 80}}}]}`
	for name, c := range map[string]struct{ first, second, want string }{
		"a null and a delete that match nothing today": {
			`{hostname: null, volumes: [{name: v, $patch: delete}]}`, `{subdomain: s}`,
			`{hostname: null, volumes: [{name: v, $patch: delete}], subdomain: s}`},
		"the second's null removes the template's value, and not just the first's": {
			`{nodeSelector: {a: z}}`, `{nodeSelector: {a: null}}`, `{nodeSelector: {a: null}}`},
		"adding to a removed map does not bring the rest back": {
			`{nodeSelector: null}`, `{nodeSelector: {c: z}}`, `{nodeSelector: {c: z, $patch: replace}}`},
		"a replaced map stays replaced": {
			`{nodeSelector: {$patch: replace, c: z}}`, `{nodeSelector: {d: z}}`, `{nodeSelector: {$patch: replace, c: z, d: z}}`},
		"entries meet by their key": {
			`{containers: [{name: app, env: [{name: A, $patch: delete}]}]}`, `{containers: [{name: app, image: j}]}`,
			`{containers: [{name: app, image: j, env: [{name: A, $patch: delete}]}]}`},
		"an entry that was deleted comes back fresh": {
			`{containers: [{name: app, $patch: delete}]}`, `{containers: [{name: app, image: j}]}`,
			`{containers: [{name: app, $patch: delete}, {name: app, image: j}]}`},
		"the second's choice of a one-of wins": {
			`{containers: [{name: app, readinessProbe: {tcpSocket: {port: 1}}}]}`, `{containers: [{name: app, readinessProbe: {grpc: {port: 2}}}]}`,
			`{containers: [{name: app, readinessProbe: {tcpSocket: null, grpc: {port: 2}}}]}`},
	} {
		t.Run(name, func(t *testing.T) {
			got, report := deployments.Compose(inPod(t, base), inPod(t, c.first), inPod(t, c.second))
			if diff := cmp.Diff(inPod(t, c.want), got); diff != "" || len(report.Errors) > 0 {
				t.Errorf("%v\n%s", report, diff)
			}
		})
	}
}

func inPod(t *testing.T, fields string) map[string]any {
	return parse(t, spec("template: {spec: "+fields+"}"))
}
