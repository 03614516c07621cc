// Package rollout decides when things happen to pools. It is pure: it is told
// what is wanted, what is there and what time it is.
package rollout

import (
	"time"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
)

// FleetGracePeriod is the default grace period when a removal looks like an accident.
const FleetGracePeriod = 10 * time.Minute

// Leaver is a pool that has a workload, and is no longer wanted.
type Leaver struct {
	// Since is when it was first seen to have left, or zero if that is now.
	Since time.Time
}

// Removal is the plan for one Leaver.
type Removal struct {
	// Since is when its grace period began, and At is when that ends.
	Since, At time.Time
}

// Due reports whether the grace period is over.
func (r Removal) Due(now time.Time) bool { return !now.Before(r.At) }

// PlanRemovals returns a Removal for each Leaver. staying counts the wanted
// pools that already have a workload.
//
// By default a pool is removed at once, unless it was discovered, since its
// node may just be being replaced, or most of the fleet is leaving, since a
// kustomize patch that replaces the whole list looks like that. A pool that has
// begun to wait goes on waiting, however the numbers change, or the arrival of
// the pools that replaced it would cut its grace period short.
func PlanRemovals(spec *v1alpha1.YurtAppSetSpec, leavers []Leaver, staying int, now time.Time) []Removal {
	exodus := len(leavers) >= 2 && len(leavers) > staying
	removals := make([]Removal, len(leavers))
	for i, leaver := range leavers {
		waiting := !leaver.Since.IsZero()
		var grace time.Duration
		switch {
		case spec.PoolRemoval.GracePeriod != nil:
			grace = spec.PoolRemoval.GracePeriod.Duration
		case exodus || waiting || spec.Topology.Discovery != nil:
			grace = FleetGracePeriod
		}
		since := leaver.Since
		if !waiting {
			since = now
		}
		removals[i] = Removal{Since: since, At: since.Add(grace)}
	}
	return removals
}
