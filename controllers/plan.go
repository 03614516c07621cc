package controllers

import (
	"maps"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/apply"
	"github.com/poolpatch/poolpatch/pkg/render"
	"github.com/poolpatch/poolpatch/pkg/rollout"
)

// plan is everything that one pass means to do. Applying it fills in the outcomes.
type plan struct {
	kind     v1alpha1.TemplateType
	policy   v1alpha1.RemovalPolicy
	now      time.Time
	rendered *render.Result
	wanted   []wantedPool
	leaving  []leavingPool
}

type wantedPool struct {
	*render.Pool
	want apply.Want
	// cached is nil if the cache has no workload of ours for the pool.
	cached  client.Object
	outcome apply.Outcome
}

type leavingPool struct {
	cached  client.Object
	removal rollout.Removal
	outcome apply.Outcome
}

func makePlan(set *v1alpha1.YurtAppSet, rendered *render.Result, observed observation, previous v1alpha1.YurtAppSetStatus, now time.Time) *plan {
	p := &plan{policy: set.Spec.PoolRemoval.Policy, now: now, rendered: rendered, wanted: make([]wantedPool, len(rendered.Pools))}
	_, p.kind = set.Spec.WorkloadTemplate.Chosen()

	unwanted := maps.Clone(observed.workloads)
	for i := range rendered.Pools {
		pool := &rendered.Pools[i]
		name := pool.Workload.Name
		delete(unwanted, name)
		p.wanted[i] = wantedPool{Pool: pool, cached: observed.workloads[name], want: apply.Want{
			Pool: pool.Name, Object: pool.Workload, Hash: pool.Hash,
			Replicas: pool.Replicas, HistoryLimit: pool.RevisionHistoryLimit, Autoscaled: observed.autoscalers[name] != "",
		}}
	}
	p.planRemovals(set.Spec.PoolRemoval, unwanted, len(observed.workloads)-len(unwanted), previous)
	return p
}

func (p *plan) planRemovals(policy v1alpha1.PoolRemoval, unwanted map[string]client.Object, staying int, previous v1alpha1.YurtAppSetStatus) {
	if len(unwanted) == 0 {
		return
	}
	reported := map[string]time.Time{}
	for _, pool := range previous.Pools {
		if pool.Phase == v1alpha1.PoolRemoving {
			reported[pool.Workload] = pool.Since.Time
		}
	}
	var leavers []rollout.Leaver
	for _, name := range slices.Sorted(maps.Keys(unwanted)) {
		since := apply.AbsentSince(unwanted[name])
		if since.IsZero() {
			since = reported[name] // The mark may not have reached the workload, or the cache.
		}
		leavers = append(leavers, rollout.Leaver{Since: since})
		p.leaving = append(p.leaving, leavingPool{cached: unwanted[name]})
	}
	for i, removal := range rollout.PlanRemovals(policy, leavers, staying, p.now) {
		p.leaving[i].removal = removal
	}
}

// mayRemove is false while the set as a whole is at fault: its list of pools may be as wrong as the rest.
func (p *plan) mayRemove() bool { return len(p.rendered.Errors) == 0 }

// nextLook is when a pass is needed even if nothing changes.
func (p *plan) nextLook() alarm {
	var next alarm
	for i := range p.wanted {
		next.set(p.wanted[i].outcome.RetryAt)
	}
	for _, pool := range p.leaving {
		next.set(pool.outcome.RetryAt)
		if !pool.removal.Due(p.now) {
			next.set(pool.removal.At)
		}
	}
	return next
}
