package controllers

import (
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/apply"
	"github.com/poolpatch/poolpatch/internal/workload"
	"github.com/poolpatch/poolpatch/pkg/rollout"
)

type leavingPool struct {
	name     string
	previous v1alpha1.PoolStatus
	// objects have the workload last, if there is one. The last carries the time at which the pool left.
	objects []stray
	removal rollout.Removal
}

// stray is an object of ours that is not being applied.
type stray struct {
	key     apply.Key
	cached  client.Object
	outcome apply.Outcome
}

func (p *leavingPool) anchor() *stray { return &p.objects[len(p.objects)-1] }

// planStrays gives each object that is not being applied to its pool, wanted or not.
func (p *plan) planStrays() {
	rest, staying := maps.Clone(p.observed.objects), 0
	for _, pool := range p.wanted {
		for _, item := range pool.items {
			delete(rest, apply.KeyOf(item.Object))
		}
		if pool.live != nil {
			staying++
		}
	}
	byPool := map[string][]stray{}
	for _, key := range slices.SortedFunc(maps.Keys(rest), p.workloadLast) {
		pool := workload.PoolOf(rest[key])
		byPool[pool] = append(byPool[pool], stray{key: key, cached: rest[key], outcome: apply.Outcome{Live: rest[key]}})
	}
	for i := range p.wanted {
		p.wanted[i].dropped = byPool[p.wanted[i].Name]
		delete(byPool, p.wanted[i].Name)
	}
	for _, name := range slices.Sorted(maps.Keys(byPool)) {
		p.leaving = append(p.leaving, leavingPool{name: name, previous: p.before[name], objects: byPool[name]})
	}
	p.planRemovals(staying)
}

func (p *plan) workloadLast(a, b apply.Key) int {
	switch {
	case a.Kind != b.Kind && a.Kind == p.kind:
		return 1
	case a.Kind != b.Kind && b.Kind == p.kind:
		return -1
	}
	return strings.Compare(a.String(), b.String())
}

func (p *plan) planRemovals(staying int) {
	leavers := make([]rollout.Leaver, len(p.leaving))
	for i, pool := range p.leaving {
		if leavers[i].Since = apply.AbsentSince(pool.anchor().cached); leavers[i].Since.IsZero() && pool.previous.Phase == v1alpha1.PoolRemoving {
			leavers[i].Since = pool.previous.Since.Time // The mark may not have reached the workload, or the cache.
		}
	}
	for i, removal := range rollout.PlanRemovals(&p.set.Spec, leavers, staying, p.now) {
		p.leaving[i].removal = removal
	}
}
