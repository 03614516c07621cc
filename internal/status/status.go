// Package status turns the outcome of a pass into the set's status and events.
package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
)

// A status shares etcd's limit on one object with the spec.
const (
	maxPoolMessages = 50
	maxWarnings     = 20
	maxMessageBytes = 2048
)

// Report is what one pass found.
type Report struct {
	// Err is set if the pass could not get as far as the pools. Nothing else is then.
	Err error
	// Errors are faults of the set as a whole.
	Errors                          []string
	Warnings                        []string
	Pools                           []Pool
	CurrentRevision, UpdateRevision string
	Rollout                         *v1alpha1.RolloutStatus
	// WaitsForOffline is whether an offline pool keeps the set from being ready.
	WaitsForOffline bool
	// Changes are what the pass did.
	Changes []Change
}

// Ready reports whether the set's Ready condition will be true.
func (r Report) Ready() bool {
	return r.Err == nil && len(r.Errors) == 0 && r.progress(r.Pools) == verdict{} &&
		!slices.ContainsFunc(r.Pools, func(p Pool) bool { return p.Phase == v1alpha1.PoolFailed })
}

// Pool is what one pass found of one pool.
type Pool struct {
	// PoolStatus lacks only Since.
	v1alpha1.PoolStatus
	// Pods counts the pods that exist, and UpdatedPods those that match the spec.
	Pods, UpdatedPods int32
	// Leaving is whether the pool is no longer wanted.
	Leaving bool
	// Exists is whether it has a workload, and Current whether that has the wanted spec.
	Exists, Current bool
	// Lasting is whether it has failed in a way that retrying cannot fix.
	Lasting bool
}

// Compute returns the status for a report. Given its own result as previous, it returns that again.
func Compute(set *v1alpha1.YurtAppSet, previous v1alpha1.YurtAppSetStatus, report Report, now time.Time) v1alpha1.YurtAppSetStatus {
	stamp := metav1.NewTime(now.Truncate(time.Second))
	if report.Err != nil {
		status := *previous.DeepCopy()
		status.ObservedGeneration = set.Generation
		status.Conditions = stamped(blindConditions(previous.Conditions, report.Err), previous.Conditions, set.Generation, stamp)
		return status
	}

	pools := slices.SortedFunc(slices.Values(report.Pools), func(a, b Pool) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Workload, b.Workload))
	})
	status := v1alpha1.YurtAppSetStatus{
		ObservedGeneration: set.Generation,
		CurrentRevision:    report.CurrentRevision,
		UpdateRevision:     report.UpdateRevision,
		Rollout:            report.Rollout,
		Pools:              poolStatuses(pools, previous.Pools, stamp),
		Warnings:           capWarnings(report.Warnings),
		Conditions:         stamped(report.conditions(pools), previous.Conditions, set.Generation, stamp),
	}
	_, status.TemplateType = set.Spec.WorkloadTemplate.Chosen()
	if selector, err := metav1.LabelSelectorAsSelector(set.Spec.Selector); err == nil {
		status.Selector = selector.String()
	}
	count(&status, pools)
	return fit(set, status)
}

func count(status *v1alpha1.YurtAppSetStatus, pools []Pool) {
	var ready, wanted int
	for _, pool := range pools {
		status.Replicas += pool.Pods
		status.ReadyReplicas += pool.ReadyReplicas
		status.UpdatedReplicas += pool.UpdatedPods
		if pool.Exists {
			if status.PoolReplicas == nil {
				status.PoolReplicas = make(map[string]int32, len(pools))
			}
			status.PoolReplicas[pool.Name] = pool.Replicas
		}
		if !pool.Leaving {
			wanted++
		}
		if pool.Phase == v1alpha1.PoolReady {
			ready++
		}
	}
	status.ReadyPools = fmt.Sprintf("%d/%d", ready, wanted)
}

func poolStatuses(pools []Pool, previous []v1alpha1.PoolStatus, now metav1.Time) []v1alpha1.PoolStatus {
	if len(pools) == 0 {
		return nil
	}
	before := byName(previous)
	statuses := make([]v1alpha1.PoolStatus, len(pools))
	for i, pool := range pools {
		statuses[i] = pool.PoolStatus
		statuses[i].Message, statuses[i].Since = "", now
		if old := before[pool.Name]; old != nil && old.Phase == pool.Phase && !old.Since.IsZero() {
			statuses[i].Since = old.Since
		}
	}
	// Failures have first call on the messages.
	room := maxPoolMessages
	for _, failed := range []bool{true, false} {
		for i, pool := range pools {
			if room > 0 && pool.Message != "" && failed == (pool.Phase == v1alpha1.PoolFailed) {
				statuses[i].Message = clip(pool.Message, maxMessageBytes)
				room--
			}
		}
	}
	return statuses
}

func byName(pools []v1alpha1.PoolStatus) map[string]*v1alpha1.PoolStatus {
	index := make(map[string]*v1alpha1.PoolStatus, len(pools))
	for i := range pools {
		index[pools[i].Name] = &pools[i]
	}
	return index
}

func capWarnings(all []string) []string {
	warnings := slices.Compact(slices.Sorted(slices.Values(all)))
	if over := len(warnings) - maxWarnings; over > 0 {
		warnings = append(warnings[:maxWarnings-1], fmt.Sprintf(`and %d more warnings; "kubectl yas render" shows those from patches`, over+1))
	}
	for i, warning := range warnings {
		warnings[i] = clip(warning, maxMessageBytes)
	}
	return warnings
}

// clip shortens text to at most limit bytes of valid UTF-8.
func clip(text string, limit int) string {
	const ellipsis = "..."
	if len(text) > limit {
		text = text[:limit-len(ellipsis)] + ellipsis
	}
	return strings.ToValidUTF8(text, "")
}
