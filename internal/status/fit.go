package status

import (
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/names"
	"github.com/poolpatch/poolpatch/pkg/render"
)

// maxBytes is what etcd's 1.5 MiB leave beside the largest spec, and some metadata. It does
// not depend on the spec that the set has now: a status must never keep that from growing.
const maxBytes = 3<<19 - render.MaxSpecBytes - 40<<10

const shortened = "the status is too large to store whole, so it leaves out some details of each pool; shorter pool names, or several sets, would make room"

// sheddings give up what is least needed first. None touches what a rollout is planned from.
var sheddings = []func(set *v1alpha1.YurtAppSet, status *v1alpha1.YurtAppSetStatus){
	func(set *v1alpha1.YurtAppSet, status *v1alpha1.YurtAppSetStatus) {
		for i := range status.Pools {
			if pool := &status.Pools[i]; pool.Workload == names.Workload(status.TemplateType, set.Name, pool.Name) {
				pool.Workload = ""
			}
		}
	},
	func(_ *v1alpha1.YurtAppSet, status *v1alpha1.YurtAppSetStatus) { status.PoolReplicas = nil },
	func(_ *v1alpha1.YurtAppSet, status *v1alpha1.YurtAppSetStatus) {
		const brief = 200
		for i := range status.Pools {
			status.Pools[i].Wave, status.Pools[i].Message = "", clip(status.Pools[i].Message, brief)
		}
		for i := range status.Warnings {
			status.Warnings[i] = clip(status.Warnings[i], brief)
		}
	},
	// A workload that is being removed carries its own clock.
	func(_ *v1alpha1.YurtAppSet, status *v1alpha1.YurtAppSetStatus) {
		status.Pools = slices.DeleteFunc(status.Pools, func(pool v1alpha1.PoolStatus) bool { return pool.Phase == v1alpha1.PoolRemoving })
		for i := range status.Pools {
			status.Pools[i].Since = metav1.Time{}
		}
	},
}

// fit returns a status that can be stored.
func fit(set *v1alpha1.YurtAppSet, status v1alpha1.YurtAppSetStatus) v1alpha1.YurtAppSetStatus {
	if roughSize(&status) < maxBytes || size(&status) < maxBytes {
		return status
	}
	status.Pools = slices.Clone(status.Pools)
	others := slices.DeleteFunc(slices.Clone(status.Warnings), func(warning string) bool { return warning == shortened })
	status.Warnings = append([]string{shortened}, others[:min(len(others), maxWarnings-1)]...)
	for _, shed := range sheddings {
		if shed(set, &status); size(&status) < maxBytes {
			break
		}
	}
	return status
}

func size(status *v1alpha1.YurtAppSetStatus) int {
	data, _ := json.Marshal(status) // It is plain data.
	return len(data)
}

// roughSize is never too low, and is cheap enough for every pass.
func roughSize(status *v1alpha1.YurtAppSetStatus) int {
	const escaped, perPool, perMove = 6, 230, 160 // At worst, a byte is written as \u0000.
	total := escaped * maxMessageBytes * (len(status.Conditions) + len(status.Warnings) + 2)
	for i := range status.Pools {
		pool := &status.Pools[i]
		if total += perPool + 2*len(pool.Name) + len(pool.Workload) + len(pool.Revision) + len(pool.Wave) + escaped*len(pool.Message); pool.Move != nil {
			total += perMove
		}
	}
	return total
}
