package controllers

import (
	"context"

	"k8s.io/client-go/util/workqueue"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/apply"
)

// apply carries out a plan. Pools go in parallel, and fail alone.
func (r *YurtAppSetReconciler) apply(ctx context.Context, set *v1alpha1.YurtAppSet, memory *memory, p *plan) {
	missing, present := 0, make(map[string]bool, len(p.wanted)+len(p.leaving))
	for _, pool := range p.wanted {
		present[pool.Workload.Name] = true
		if pool.cached == nil && pool.Rendered() {
			missing++
		}
	}
	for _, pool := range p.leaving {
		present[pool.cached.GetName()] = true
	}
	memory.objects.Keep(func(name string) bool { return present[name] })
	pass := r.applier.Begin(ctx, set, &memory.objects, missing, p.now)

	// Leavers go first, so that their grace period is on record before the pools
	// that replace them can make the loss look small.
	inParallel(p.leaving, func(pool *leavingPool) {
		switch {
		case !p.mayRemove():
			pool.outcome = apply.Outcome{Live: pool.cached, Waiting: "it is kept until the set's errors are mended"}
		case pool.removal.Due(p.now):
			pool.outcome = pass.Remove(ctx, pool.cached, p.policy)
		default:
			pool.outcome = pass.MarkAbsent(ctx, pool.cached, pool.removal.Since)
		}
	})
	inParallel(p.wanted, func(pool *wantedPool) {
		if pool.cached != nil {
			pool.outcome = pass.MarkPresent(ctx, pool.cached)
		}
		if pool.Rendered() && pool.outcome.RetryAt.IsZero() {
			pool.outcome = pass.Ensure(ctx, pool.want, pool.cached)
		}
	})
}

// inParallel visits every item even after the pass is cancelled, so that each has an outcome to report.
func inParallel[T any](items []T, work func(*T)) {
	workqueue.ParallelizeUntil(context.Background(), apply.Parallelism, len(items), func(i int) { work(&items[i]) })
}
