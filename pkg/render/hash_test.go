package render_test

import (
	"testing"
)

const goldenPool = `tolerations: [{key: k, operator: Exists}], nodeSelectorTerm: {matchExpressions: [{key: site, operator: In, values: [a]}]},
	patch: {metadata: {annotations: {text: "<上海>"}}, spec: {template: {spec: {containers: [{name: nginx, resources: {limits: {cpu: 0.5}}}]}}}}`

// This hash is on users' workloads. If it changes, an upgrade rewrites every one
// of them. Do not update it: give the new hash a new version, and restamp.
func TestHashNeverChanges(t *testing.T) {
	if got, want := rendered(t, newSet(t, plainTemplate, onePool(goldenPool))).Pools[0].Workload.Hash, "v1-5952d210b7354630db77"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestHashesWithCompanionsNeverChange(t *testing.T) {
	template := pod("containers: [{name: c, image: a, envFrom: [{configMapRef: {name: $(resources.config.name)}}]}]")
	pool := rendered(t, newSet(t, template, "resources: ["+config+", "+scaler+"], "+onePool(""))).Pools[0]
	if got, want := pool.Workload.Hash+" "+pool.Companions[0].Hash, "v1-7b36648b9e903d004234 v1-aba40f1b6ef563ec98c2"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestHashCoversThePoolAlone(t *testing.T) {
	hash := rendered(t, newSet(t, plainTemplate, onePool(goldenPool))).Pools[0].Workload.Hash

	set := newSet(t, plainTemplate, "topology: {pools: [{name: other}, {name: a, replicas: 7, "+goldenPool+"}]}, poolRemoval: {policy: Orphan}")
	set.Namespace, set.UID, set.Generation = "restored", "another", 9
	if got := rendered(t, set).Pools[1].Workload.Hash; got != hash {
		t.Error("the hash depends on the count, another pool, or the set's own metadata")
	}
	if got := rendered(t, newSet(t, pod("containers: [{name: nginx, image: b}]"), onePool(goldenPool))).Pools[0].Workload.Hash; got == hash {
		t.Error("the hash is blind to the image")
	}
}
