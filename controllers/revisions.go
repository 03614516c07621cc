package controllers

import (
	"context"
	"slices"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/metrics"
	"github.com/poolpatch/poolpatch/internal/revision"
	"github.com/poolpatch/poolpatch/internal/workload"
	"github.com/poolpatch/poolpatch/pkg/render"
	"github.com/poolpatch/poolpatch/pkg/topology"
)

// locate finds the revision that a pool is on, and its objects in that revision if they can be had.
func (p *plan) locate(pool *wantedPool) {
	pool.hash, pool.revision = workload.HashOf(pool.live), pool.previous.Revision
	switch {
	case !pool.Rendered():
	case pool.hash == pool.Workload.Hash || pool.live == nil && pool.revision == p.updateRevision:
		pool.hash, pool.revision = pool.Workload.Hash, p.updateRevision
	case p.policy == nil: // It moves at once, so nothing older is needed.
	case pool.live == nil:
		if pool.older = p.renderedAt(pool.revision, pool.Name); pool.older != nil {
			pool.hash = pool.older.Workload.Hash
		}
	default:
		if pool.hash == "" {
			pool.hash = "unknown" // Someone has removed the stamp. It is no new pool for that.
		}
		for _, kept := range p.observed.history {
			if older := p.renderedAt(kept.Name, pool.Name); older != nil && older.Workload.Hash == pool.hash {
				pool.revision, pool.older = kept.Name, older
				return
			}
		}
	}
}

// renderedAt returns a pool as an older revision renders it, or nil.
func (p *plan) renderedAt(name, pool string) *render.Pool {
	if p.memory.older[name] == nil {
		kept := p.observed.history.Find(name)
		if kept == nil || name == p.updateRevision {
			return nil
		}
		pools := map[string]*render.Pool{}
		if set, err := revision.Restore(p.set, kept); err == nil { // One that cannot be read renders nothing.
			result := render.Render(render.Input{Set: p.withNewPools(set), Nodes: p.observed.nodes.nodes, Adopted: p.memory.adopted})
			metrics.Rendered(len(result.Pools))
			for i := range result.Pools {
				if result.Pools[i].Rendered() {
					pools[result.Pools[i].Name] = &result.Pools[i]
				}
			}
		}
		p.memory.older[name] = pools
	}
	return p.memory.older[name][pool]
}

// withNewPools readies an older revision for rendering. It gains the pools that
// have been listed since, so that they can start on it. It loses what can only
// make it fail, since counts and gates come from the present.
func (p *plan) withNewPools(old *v1alpha1.YurtAppSet) *v1alpha1.YurtAppSet {
	old.Spec.Replicas, old.Spec.Rollout = nil, nil
	had := map[string]bool{}
	for _, pool := range topology.Resolve(&old.Spec, p.observed.nodes.nodes).Pools {
		had[pool.Name] = true
	}
	present, _ := render.RestoreNulls(p.set)
	added := slices.DeleteFunc(slices.Clone(present.Spec.Topology.Pools), func(pool v1alpha1.Pool) bool { return had[pool.Name] })
	if len(had)+len(added) <= topology.MaxPools {
		old.Spec.Topology.Pools = append(old.Spec.Topology.Pools, added...)
	}
	return old
}

// keepHistory records the latest revision, and prunes those that nothing is on or has just been on.
func (r *YurtAppSetReconciler) keepHistory(ctx context.Context, p *plan) error {
	if len(p.rendered.Errors) > 0 {
		return nil // No pool can ever be on it.
	}
	if err := r.revisions.Record(ctx, p.set, p.updateRevision, p.observed.history); err != nil {
		return err
	}
	inUse := map[string]bool{p.updateRevision: true, p.previous.CurrentRevision: true}
	for _, pool := range p.previous.Pools {
		inUse[pool.Revision] = true
	}
	for i := range p.wanted {
		inUse[p.wanted[i].revision] = true
	}
	return r.revisions.Prune(ctx, p.set, p.observed.history, inUse)
}

// currentRevision is the last that went through every wave. It is what a new pool starts on while its wave waits.
func (p *plan) currentRevision() string {
	behind := func(pool wantedPool) bool { return pool.revision != p.updateRevision && !pool.paused() }
	through := p.rollout != nil && p.rollout.Phase == v1alpha1.RolloutComplete || p.rollout == nil && !slices.ContainsFunc(p.wanted, behind)
	if through || p.previous.CurrentRevision == "" {
		return p.updateRevision
	}
	return p.previous.CurrentRevision
}
