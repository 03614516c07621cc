package chaos

import (
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/names"
)

var edits = []struct {
	name   string
	weight int
	make   func(*world)
}{
	{"release", 2, func(w *world) {
		if w.release, w.broken = w.release+1, w.random.IntN(4) == 0; w.broken {
			w.referee.noteBroken(w.release)
		}
		w.applyGated()
	}},
	{"approval", 10, (*world).approve},
	{"pool leaves or comes back", 2, func(w *world) { w.away = pick(w, []string{"", "", "e2", "r3"}); w.applyGated() }},
	{"pool added or removed", 5, (*world).addOrRemovePool},
	{"patch", 8, func(w *world) {
		w.patches[pick(w, slices.Sorted(maps.Keys(w.patches)))] = pick(w, []string{
			"{}", "{spec: {replicas: 2}}", "{spec: {strategy: {type: Recreate}}}",
			"{spec: {template: {spec: {containers: [{name: app, env: [{name: OURS, value: " + w.newName("v") + "}]}]}}}}",
		})
		w.applyListed()
	}},
	{"companion replaced", 2, func(w *world) {
		w.referee.retire("listed-" + w.companion)
		w.companion = w.newName("extra")
		w.applyListed()
	}},
	{"total scaled", 3, func(w *world) { w.total = w.random.IntN(7); w.applyFound() }},
	{"node relabelled", 2, func(w *world) {
		w.referee.retire("found-" + w.site)
		w.site = w.newName("roaming")
		w.patch(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "roamer"}}, `{"metadata":{"labels":{"shop":%q}}}`, w.site)
	}},
	{"node lost or back", 2, func(w *world) {
		if w.offline != "" {
			check(w.local.SetOffline(w.ctx, w.offline, false))
			w.offline = ""
		} else {
			w.offline = pick(w, []string{"e1", "r1", "r2"})
			check(w.local.SetOffline(w.ctx, w.offline, true))
		}
	}},
	{"foreign field", 6, onWorkload(func(w *world, d *appsv1.Deployment) {
		key := w.newName("THEIRS")
		if w.patch(d, `{"metadata":{"annotations":{%q:"x"}},"spec":{"template":{"spec":{"containers":[{"name":"app","env":[{"name":%[1]q}]}]}}}}`, key) {
			w.referee.foreign[d.UID] = append(w.referee.foreign[d.UID], key)
		}
	})},
	{"workload drifted", 5, onWorkload(func(w *world, d *appsv1.Deployment) {
		w.patch(d, "%s", pick(w, []string{
			`{"spec":{"replicas":3}}`, `{"spec":{"template":{"spec":{"containers":[{"name":"app","image":"by-hand"}]}}}}`,
			`{"metadata":{"labels":{"apps.openyurt.io/pool-name":null}}}`, `{"metadata":{"ownerReferences":null}}`,
		}))
	})},
	{"workload deleted", 3, onWorkload(func(w *world, d *appsv1.Deployment) {
		if d.Name != "hand-made" { // Its selector is on record nowhere else.
			check(client.IgnoreNotFound(w.local.Client.Delete(w.ctx, d)))
		}
	})},
}

func (w *world) edit() {
	var weighted []int
	for i, edit := range edits {
		weighted = append(weighted, slices.Repeat([]int{i}, edit.weight)...)
	}
	edit := edits[pick(w, weighted)]
	w.tally.edit(edit.name)
	edit.make(w)
}

// onWorkload picks among the workloads of pools that never leave. One that lost its owner as its pool left would be nobody's.
func onWorkload(edit func(*world, *appsv1.Deployment)) func(*world) {
	return func(w *world) {
		name := pick(w, []string{"gated-c1", "gated-e1", "gated-r1", "gated-r2", "hand-made", "listed-first", "found-east"})
		edit(w, &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}})
	}
}

// patch reports whether the object was there.
func (w *world) patch(object client.Object, format string, args ...any) bool {
	err := w.local.Client.Patch(w.ctx, object, client.RawPatch(types.StrategicMergePatchType, fmt.Appendf(nil, format, args...)), client.FieldOwner("someone"))
	check(client.IgnoreNotFound(err))
	return err == nil
}

// addOrRemovePool never uses a name again, so that the referee can tell which deletions are right.
func (w *world) addOrRemovePool() {
	if pool := pick(w, slices.Sorted(maps.Keys(w.patches))); len(w.patches) > 3 && pool != "adopted" && pool != "first" {
		w.referee.retire("listed-" + pool)
		delete(w.patches, pool)
	} else if len(w.patches) < 8 {
		w.patches[w.newName("p")] = "{}"
	}
	w.applyListed()
}

// approve does what someone on call would: it approves what the status says is waiting.
func (w *world) approve() {
	var set v1alpha1.YurtAppSet
	check(w.local.Client.Get(w.ctx, client.ObjectKey{Namespace: namespace, Name: "gated"}, &set))
	if rollout := set.Status.Rollout; set.Status.ObservedGeneration == set.Generation && rollout != nil && rollout.Phase == v1alpha1.RolloutAwaitingApproval {
		w.referee.noteApproved(w.release)
		w.kubectl("", "annotate", "--overwrite", "yas/gated", names.ApproveAnnotation+"="+rollout.ID+"/east")
	}
}
