package revision

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
)

// stored is in users' clusters, under this name. Neither may change.
const (
	storedName = "web-d8733140ae"
	stored     = `{"overlays":[{"name":"o","pools":[]}],"topology":{"pools":[{"name":"a","patch":{"spec":{"paused":null}},"replicas":1}]},` +
		`"workloadTemplate":{"deploymentTemplate":{"spec":{"minReadySeconds":1}}}}`
	shape = `workloadTemplate: {deploymentTemplate: {spec: {minReadySeconds: 1}}}, overlays: [{name: o, pools: []}]`
)

func parse(t *testing.T, spec string) *v1alpha1.YurtAppSet {
	t.Helper()
	set := &v1alpha1.YurtAppSet{}
	if err := yaml.UnmarshalStrict([]byte("{metadata: {name: web, uid: u}, spec: {"+spec+"}}"), set); err != nil {
		t.Fatal(err)
	}
	return set
}

func TestStoredFormatNeverChanges(t *testing.T) {
	set := parse(t, shape+", topology: {pools: [{name: a, replicas: 1, patch: {spec: {paused: null}}}]}")
	if name, data := Name(set), string(contentOf(set).encode()); name != storedName || data != stored {
		t.Errorf("got %s, with %s", name, data)
	}
}

func TestCountsPausesAndPoliciesMakeNoRevision(t *testing.T) {
	set := parse(t, shape+`, replicas: 9, rollout: {maxFailed: 1}, poolRemoval: {policy: Orphan},
  topology: {pools: [{name: a, weight: 2, paused: true, patch: {spec: {paused: null}}}]}`)
	if got := Name(set); got != storedName {
		t.Errorf("got %s", got)
	}
}

func TestRestoreKeepsCountsPausesAndPolicies(t *testing.T) {
	set := parse(t, "workloadTemplate: {deploymentTemplate: {}}, rollout: {maxFailed: 1}, topology: {pools: [{name: b}, {name: a, replicas: 7, paused: true}]}")
	got, err := Restore(set, &appsv1.ControllerRevision{Data: runtime.RawExtension{Raw: []byte(stored)}})
	if err != nil {
		t.Fatal(err)
	}
	want := parse(t, shape+", rollout: {maxFailed: 1}, topology: {pools: [{name: a, replicas: 7, paused: true, patch: {spec: {paused: null}}}]}")
	if diff := cmp.Diff(want.Spec, got.Spec); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
