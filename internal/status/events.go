package status

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/apply"
)

const (
	maxNoteBytes = 1024 // The API server's limit.
	// maxSimilarEvents is how many pools get an event each, before one sums up the rest.
	maxSimilarEvents = 5
)

// Change is something that was done to one object.
type Change struct {
	Pool   string
	Key    apply.Key
	Action apply.Action
	// Object is the object, if it is known.
	Object client.Object
	Detail string
}

// announceWrites records events for what a pass did.
func (w *Writer) announceWrites(ctx context.Context, set *v1alpha1.YurtAppSet, changes []Change) {
	byAction := map[apply.Action][]Change{}
	for _, change := range changes {
		byAction[change.Action] = append(byAction[change.Action], change)
	}
	for _, action := range slices.Sorted(maps.Keys(byAction)) {
		eventType := corev1.EventTypeNormal
		if action == apply.Healed {
			eventType = corev1.EventTypeWarning
		}
		var notes []note
		for _, change := range byAction[action] {
			text := fmt.Sprintf("pool %s: %s %s", change.Pool, verbs[action], change.Key)
			if change.Detail != "" {
				text += ": " + change.Detail
			}
			notes = append(notes, note{pool: change.Pool, text: text, related: change.Object})
		}
		w.record(ctx, set, eventType, string(action), notes)
	}
}

var verbs = map[apply.Action]string{
	apply.Created: "created", apply.Updated: "updated", apply.Adopted: "took over", apply.Healed: "put back",
	apply.Deleted: "deleted", apply.Orphaned: "let go of",
}

// announceChanges records events for the difference between two statuses, so none is ever repeated.
func (w *Writer) announceChanges(ctx context.Context, set *v1alpha1.YurtAppSet, previous, status v1alpha1.YurtAppSetStatus) {
	before := byName(previous.Pools)
	news := map[string][]note{}
	for _, pool := range status.Pools {
		old := before[pool.Name]
		switch same := old != nil && old.Phase == pool.Phase && old.Reason == pool.Reason; {
		case pool.Phase == v1alpha1.PoolFailed && (!same || previous.ObservedGeneration != status.ObservedGeneration && old.Message != pool.Message):
			news[pool.Reason] = append(news[pool.Reason], note{pool: pool.Name, text: pool.Message})
		case (pool.Phase == v1alpha1.PoolRemoving || pool.Phase == v1alpha1.PoolOffline) && !same:
			news[string(pool.Phase)] = append(news[string(pool.Phase)], note{pool: pool.Name, text: pool.Message})
		}
	}
	for _, warning := range status.Warnings {
		if !slices.Contains(previous.Warnings, warning) {
			news["Warning"] = append(news["Warning"], note{text: warning})
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(news)) {
		w.record(ctx, set, corev1.EventTypeWarning, reason, news[reason])
	}

	w.announceRollout(ctx, set, ptr.Deref(previous.Rollout, v1alpha1.RolloutStatus{}), ptr.Deref(status.Rollout, v1alpha1.RolloutStatus{}))
	if meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady) && !meta.IsStatusConditionTrue(previous.Conditions, v1alpha1.ConditionReady) {
		w.record(ctx, set, corev1.EventTypeNormal, reasonReady, []note{{text: meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady).Message}})
	}
}

func (w *Writer) announceRollout(ctx context.Context, set *v1alpha1.YurtAppSet, before, after v1alpha1.RolloutStatus) {
	if after.ID == "" || before.ID == after.ID && before.Phase == after.Phase && before.Wave == after.Wave {
		return
	}
	eventType := corev1.EventTypeNormal
	if after.Phase == v1alpha1.RolloutHalted || after.Phase == v1alpha1.RolloutHeld {
		eventType = corev1.EventTypeWarning
	}
	w.record(ctx, set, eventType, "Rollout"+string(after.Phase), []note{{text: fmt.Sprintf("rollout %s: %s", after.ID, after.Message)}})
}

type note struct {
	pool, text string
	related    client.Object
}

// record sends each note as an event, and to the log, which outlives events.
func (w *Writer) record(ctx context.Context, set *v1alpha1.YurtAppSet, eventType, reason string, notes []note) {
	// A fault of the template fails every pool with the same words.
	notes = slices.CompactFunc(notes, func(a, b note) bool { return a.text == b.text && a.text != "" })
	if rest := notes[min(len(notes), maxSimilarEvents):]; len(rest) > 1 {
		notes = append(notes[:maxSimilarEvents], note{text: fmt.Sprintf("and %d more like it; see the set's status", len(rest))})
	}
	for i, n := range notes {
		if n.text == "" {
			n.text = "pool " + n.pool
		}
		var related runtime.Object
		if n.related != nil {
			related = n.related
		}
		// The recorder folds events that differ only in their text into one, and keeps the first text.
		action := fmt.Sprintf("Reconcile/%d", i+1)
		log.FromContext(ctx).Info(n.text, "reason", reason)
		w.Events.Eventf(set, related, eventType, reason, action, "%s", clip(n.text, maxNoteBytes))
	}
}
