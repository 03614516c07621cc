package status

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/names"
)

// The reasons of conditions, beside those for which a pool fails.
const (
	reasonReady       = "Ready"
	reasonProgressing = "Progressing"
	reasonRetrying    = "Retrying"
	reasonAsWanted    = "AsWanted"
)

// verdict is the reason and message of a condition. The zero verdict means that all is well.
type verdict struct{ reason, message string }

func (r Report) conditions(pools []Pool) []metav1.Condition {
	failed := failure(r.Errors, inPhase(pools, v1alpha1.PoolFailed))
	stalled := failure(r.Errors, filter(pools, func(p Pool) bool { return p.Lasting }))

	unready := stalled
	if unready == (verdict{}) {
		unready = failed
	}
	if unready == (verdict{}) {
		unready = r.progress(pools)
	}
	var reconciling verdict
	if stalled == (verdict{}) {
		reconciling = unready
	}

	ready := condition(v1alpha1.ConditionReady, unready, metav1.ConditionFalse)
	if unready == (verdict{}) {
		ready.Reason, ready.Message = reasonReady, readyMessage(pools)
	}
	return []metav1.Condition{
		ready,
		condition(v1alpha1.ConditionReconciling, reconciling, metav1.ConditionTrue),
		condition(v1alpha1.ConditionStalled, stalled, metav1.ConditionTrue),
		condition(v1alpha1.ConditionPoolProvisioned,
			waitingFor("to be created or removed", filter(pools, func(p Pool) bool { return p.Exists == p.Leaving })), metav1.ConditionFalse),
		condition(v1alpha1.ConditionPoolUpdated,
			waitingFor("to be updated", filter(pools, func(p Pool) bool { return !p.Current && !p.Leaving })), metav1.ConditionFalse),
		condition(v1alpha1.ConditionPoolFailure, failed, metav1.ConditionTrue),
	}
}

// progress says what the set is waiting for, failures aside.
func (r Report) progress(pools []Pool) verdict {
	if r.Rollout != nil && r.Rollout.Phase != v1alpha1.RolloutComplete {
		return verdict{string(r.Rollout.Phase), r.Rollout.Message}
	}
	if unfinished := inPhase(pools, v1alpha1.PoolProgressing, v1alpha1.PoolWaiting); len(unfinished) > 0 {
		return waitingFor("to be ready", unfinished)
	}
	if offline := inPhase(pools, v1alpha1.PoolOffline); len(offline) > 0 &&
		(r.WaitsForOffline || len(offline)+len(inPhase(pools, v1alpha1.PoolRemoving)) == len(pools)) {
		return verdict{string(v1alpha1.PoolOffline), "waiting for " + poolNames(offline) + " to have a Ready node"}
	}
	return verdict{}
}

func inPhase(pools []Pool, phases ...v1alpha1.PoolPhase) []Pool {
	return filter(pools, func(p Pool) bool { return slices.Contains(phases, p.Phase) })
}

// blindConditions are for a pass that could not get as far as the pools. What it cannot know stays as it was.
func blindConditions(previous []metav1.Condition, err error) []metav1.Condition {
	blind := verdict{reasonRetrying, err.Error()}
	known := []metav1.Condition{
		condition(v1alpha1.ConditionReady, blind, metav1.ConditionFalse),
		condition(v1alpha1.ConditionReconciling, blind, metav1.ConditionTrue),
		condition(v1alpha1.ConditionStalled, verdict{}, metav1.ConditionTrue),
	}
	for _, old := range previous {
		if meta.FindStatusCondition(known, old.Type) == nil {
			known = append(known, old)
		}
	}
	return known
}

// condition has the status ifBad for any verdict but the zero one.
func condition(name string, v verdict, ifBad metav1.ConditionStatus) metav1.Condition {
	if v != (verdict{}) {
		return metav1.Condition{Type: name, Status: ifBad, Reason: v.reason, Message: clip(v.message, maxMessageBytes)}
	}
	ifGood := metav1.ConditionTrue
	if ifBad == metav1.ConditionTrue {
		ifGood = metav1.ConditionFalse
	}
	return metav1.Condition{Type: name, Status: ifGood, Reason: reasonAsWanted}
}

func failure(setErrors []string, failed []Pool) verdict {
	switch {
	case len(setErrors) > 0:
		return verdict{v1alpha1.ReasonInvalidTemplate, strings.Join(setErrors, "; ")}
	case len(failed) == 0:
		return verdict{}
	case len(failed) == 1:
		return verdict{failed[0].Reason, failed[0].Message}
	}
	return verdict{failed[0].Reason, fmt.Sprintf("%d pools have failed (%s); %s", len(failed), poolNames(failed), failed[0].Message)}
}

func waitingFor(what string, pools []Pool) verdict {
	if len(pools) == 0 {
		return verdict{}
	}
	return verdict{reasonProgressing, fmt.Sprintf("waiting for %s %s", poolNames(pools), what)}
}

func readyMessage(pools []Pool) string {
	var others string
	for _, phase := range []v1alpha1.PoolPhase{v1alpha1.PoolPaused, v1alpha1.PoolOffline, v1alpha1.PoolRemoving} {
		if found := inPhase(pools, phase); len(found) > 0 {
			others += fmt.Sprintf("; %s: %s", strings.ToLower(string(phase)), poolNames(found))
		}
	}
	switch {
	case len(inPhase(pools, v1alpha1.PoolRemoving)) == len(pools):
		return "the set has no pools" + others
	case others != "":
		return "every other pool is ready" + others
	}
	return "every pool is ready"
}

func poolNames(pools []Pool) string {
	all := make([]string, len(pools))
	for i, pool := range pools {
		all[i] = pool.Name
	}
	return names.List(all, 5)
}

func filter(pools []Pool, keep func(Pool) bool) []Pool {
	var kept []Pool
	for _, pool := range pools {
		if keep(pool) {
			kept = append(kept, pool)
		}
	}
	return kept
}

// stamped gives each condition its generation, and the time at which its status last changed.
func stamped(conditions, previous []metav1.Condition, generation int64, now metav1.Time) []metav1.Condition {
	for i := range conditions {
		current := &conditions[i]
		current.ObservedGeneration, current.LastTransitionTime = generation, now
		if old := meta.FindStatusCondition(previous, current.Type); old != nil && old.Status == current.Status && !old.LastTransitionTime.IsZero() {
			current.LastTransitionTime = old.LastTransitionTime
		}
	}
	return conditions
}
