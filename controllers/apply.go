package controllers

import (
	"context"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/apply"
	"github.com/poolpatch/poolpatch/internal/workload"
	"github.com/poolpatch/poolpatch/pkg/names"
)

// apply carries out a plan. Pools go in parallel, and fail alone.
func (r *YurtAppSetReconciler) apply(ctx context.Context, p *plan) {
	missing, present := map[string]int{}, make(map[apply.Key]bool, len(p.observed.objects))
	p.eachOutcome(func(_ string, key apply.Key, cached client.Object, _ apply.Outcome) {
		present[key] = true
		if cached == nil {
			missing[key.Kind]++
		}
	})
	p.memory.objects.Keep(present)
	pass := r.applier.Begin(ctx, p.set, &p.memory.objects, missing, p.now)

	// Leavers go first, so that their grace period is on record before the pools
	// that replace them can make the loss look small.
	discovered := sync.OnceValues(func() (map[string]bool, error) { return discoverUncached(ctx, r.server, p.set.Spec.Topology.Discovery) })
	inParallel(p.leaving, func(pool *leavingPool) { p.applyLeaving(ctx, pass, pool, discovered) })
	inParallel(p.wanted, func(pool *wantedPool) { applyWanted(ctx, pass, pool) })

	if p.policy == nil { // Without a rollout, history is only a convenience, and holds up no pool.
		p.historyErr = r.keepHistory(ctx, p)
	}
}

func (p *plan) applyLeaving(ctx context.Context, pass *apply.Pass, pool *leavingPool, discovered func() (map[string]bool, error)) {
	switch anchor := pool.anchor(); {
	case len(p.rendered.Errors) > 0: // The list of pools may be as wrong as the rest.
		anchor.outcome.Waiting = "it is kept until the set's errors are mended"
	case isPaused(anchor.cached):
		anchor.outcome.Waiting = "it is kept while it has the annotation " + names.PausedAnnotation
	case !pool.removal.Due(p.now):
		anchor.outcome = pass.MarkAbsent(ctx, anchor.key, anchor.cached, pool.removal.Since)
	default:
		// A watch can lag by more than a short grace period, and a pool's nodes may be back.
		if pools, err := discovered(); err != nil || pools[pool.name] {
			anchor.outcome.Waiting, anchor.outcome.RetryAt = "it is kept until the API server shows that it has no nodes", p.now.Add(time.Second)
			return
		}
		// The anchor goes last, so that an interrupted removal still knows that it is due.
		for i := range pool.objects {
			object := &pool.objects[i]
			if object.outcome = pass.Remove(ctx, object.key, object.cached, p.set.Spec.PoolRemoval.Policy); !object.outcome.RetryAt.IsZero() {
				return
			}
		}
	}
}

func applyWanted(ctx context.Context, pass *apply.Pass, pool *wantedPool) {
	// Even a pool that is paused or failing has come back, and must not keep the time at which it left.
	for i := range pool.dropped {
		object := &pool.dropped[i]
		object.outcome = pass.MarkPresent(ctx, object.key, object.cached)
	}
	for i := range pool.items {
		if item := &pool.items[i]; item.Cached != nil {
			if item.Outcome = pass.MarkPresent(ctx, apply.KeyOf(item.Object), item.Cached); !item.Outcome.Done() {
				return
			}
		}
	}
	if item := pool.held; item != nil {
		if workload.HashOf(item.Cached) == "" {
			item.Outcome = pass.AdoptIfEqual(ctx, item.Want, item.Cached)
		}
		if item.Outcome.Done() && item.Outcome.Action == "" {
			item.Outcome = pass.Scale(ctx, item.Want, item.Cached)
		}
	}
	if len(pool.items) == 0 {
		return
	}
	pass.EnsurePool(ctx, pool.items)
	if live := pool.items[len(pool.items)-1].Outcome.Live; live != pool.live {
		pool.live = live
		pool.state = pool.plainState()
	}

	// Until the pods have all been replaced, old ones may still need a dropped companion.
	if apply.Blocker(pool.items) == nil && pool.state.Waiting == "" {
		for i := range pool.dropped {
			object := &pool.dropped[i]
			object.outcome = pass.Remove(ctx, object.key, object.cached, v1alpha1.RemovalDelete)
		}
	}
}

// inParallel visits every item even after the pass is cancelled, so that each has an outcome to report.
func inParallel[T any](items []T, work func(*T)) {
	workqueue.ParallelizeUntil(context.Background(), apply.Parallelism, len(items), func(i int) { work(&items[i]) })
}
