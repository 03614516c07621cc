package controllers

import (
	"context"
	"sync"

	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/poolpatch/poolpatch/internal/workload"
)

// inspection is a workload's state as its pods showed it, which holds until it or the nodes change.
type inspection struct {
	resourceVersion string
	nodes           *nodeList
	state           workload.State
}

// assess works out the health of each pool's workload.
func (r *YurtAppSetReconciler) assess(ctx context.Context, p *plan) {
	var mu sync.Mutex
	earlier := p.memory.inspections
	p.memory.inspections = map[string]inspection{}
	inParallel(p.wanted, func(pool *wantedPool) {
		if pool.state = pool.plainState(); !workload.NeedsPods(pool.live, pool.state, pool.nodes) {
			return
		}
		found := earlier[pool.Name]
		if found.resourceVersion != pool.live.GetResourceVersion() || found.nodes != p.observed.nodes {
			state, err := workload.Inspect(ctx, r.server, pool.live, pool.nodes)
			if err != nil { // The plain state errs only on the side of unhealthy.
				ctrl.LoggerFrom(ctx).Error(err, "Cannot list a pool's pods", "pool", pool.Name)
				return
			}
			found = inspection{pool.live.GetResourceVersion(), p.observed.nodes, state}
		}
		pool.state = found.state
		mu.Lock()
		defer mu.Unlock()
		p.memory.inspections[pool.Name] = found
	})
}

// plainState is what the workload's own status, and the pool's nodes, say.
func (p *wantedPool) plainState() workload.State {
	state := workload.StateOf(p.live)
	switch {
	case !p.nodes.Vacant():
	case state.Waiting != "":
		state.Waiting += "; no node matches the pool"
	case state.PerNode && state.Wanted == 0:
		state.Waiting = "no node matches the pool"
	}
	return state
}
