package controllers

import (
	"maps"
	"slices"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/apply"
	"github.com/poolpatch/poolpatch/internal/workload"
	"github.com/poolpatch/poolpatch/pkg/render"
	"github.com/poolpatch/poolpatch/pkg/rollout"
)

// plan is everything that one pass means to do. Applying it fills in the outcomes.
type plan struct {
	set      *v1alpha1.YurtAppSet
	kind     string
	now      time.Time
	observed observation
	rendered *render.Result
	wanted   []wantedPool
	leaving  []leavingPool
}

type wantedPool struct {
	*render.Pool
	// live is the pool's workload as last seen, or nil.
	live client.Object
	// items are the objects to apply, the workload last. A pool that is to be left as it is has none.
	items []apply.Item
	// dropped are the pool's objects that are not among the items.
	dropped []stray
}

type leavingPool struct {
	name string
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

func makePlan(set *v1alpha1.YurtAppSet, rendered *render.Result, observed observation, previous v1alpha1.YurtAppSetStatus, now time.Time) *plan {
	_, kind := set.Spec.WorkloadTemplate.Chosen()
	p := &plan{set: set, kind: string(kind), now: now, observed: observed, rendered: rendered, wanted: make([]wantedPool, len(rendered.Pools))}
	for i := range rendered.Pools {
		pool := &p.wanted[i]
		pool.Pool = &rendered.Pools[i]
		pool.live = observed.objects[apply.KeyOf(pool.Workload)]
		if !pool.paused() {
			pool.items = p.items(pool.Pool, pool.Pool)
		}
	}
	p.planStrays(previous)
	return p
}

func (p *wantedPool) paused() bool { return p.Paused }

// items returns the objects of content to apply, with the count of current.
func (p *plan) items(current, content *render.Pool) []apply.Item {
	var items []apply.Item
	for _, object := range content.Objects() {
		items = append(items, apply.Item{Want: apply.Want{Pool: content.Name, Object: object}, Cached: p.observed.objects[apply.KeyOf(object)]})
	}
	if len(items) > 0 {
		last := &items[len(items)-1]
		last.Replicas, last.HistoryLimit = current.Replicas, content.RevisionHistoryLimit
		last.Autoscaled = content.Autoscaled || p.observed.autoscalers[apply.KeyOf(last.Object)] != ""
	}
	return items
}

// planStrays gives each object that is not being applied to its pool, wanted or not.
func (p *plan) planStrays(previous v1alpha1.YurtAppSetStatus) {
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
		p.leaving = append(p.leaving, leavingPool{name: name, objects: byPool[name]})
	}
	p.planRemovals(staying, previous)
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

func (p *plan) planRemovals(staying int, previous v1alpha1.YurtAppSetStatus) {
	reported := map[string]time.Time{}
	for _, pool := range previous.Pools {
		if pool.Phase == v1alpha1.PoolRemoving {
			reported[pool.Name] = pool.Since.Time
		}
	}
	leavers := make([]rollout.Leaver, len(p.leaving))
	for i, pool := range p.leaving {
		if leavers[i].Since = apply.AbsentSince(pool.anchor().cached); leavers[i].Since.IsZero() {
			leavers[i].Since = reported[pool.name] // The mark may not have reached the workload, or the cache.
		}
	}
	for i, removal := range rollout.PlanRemovals(&p.set.Spec, leavers, staying, p.now) {
		p.leaving[i].removal = removal
	}
}

// eachOutcome visits every object of the plan.
func (p *plan) eachOutcome(visit func(pool string, key apply.Key, cached client.Object, outcome apply.Outcome)) {
	strays := func(pool string, objects []stray) {
		for _, object := range objects {
			visit(pool, object.key, object.cached, object.outcome)
		}
	}
	for _, pool := range p.wanted {
		for _, item := range pool.items {
			visit(pool.Name, apply.KeyOf(item.Object), item.Cached, item.Outcome)
		}
		strays(pool.Name, pool.dropped)
	}
	for _, pool := range p.leaving {
		strays(pool.name, pool.objects)
	}
}

// nextLook is when a pass is needed even if nothing changes.
func (p *plan) nextLook() alarm {
	var next alarm
	p.eachOutcome(func(_ string, _ apply.Key, _ client.Object, outcome apply.Outcome) { next.set(outcome.RetryAt) })
	for _, pool := range p.leaving {
		if !pool.removal.Due(p.now) {
			next.set(pool.removal.At)
		}
	}
	return next
}
