package controllers

import (
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/apply"
	"github.com/poolpatch/poolpatch/internal/workload"
	"github.com/poolpatch/poolpatch/pkg/names"
	"github.com/poolpatch/poolpatch/pkg/render"
	"github.com/poolpatch/poolpatch/pkg/rollout"
	"github.com/poolpatch/poolpatch/pkg/topology"
)

// plan is everything that one pass means to do. Applying it fills in the outcomes.
type plan struct {
	set      *v1alpha1.YurtAppSet
	kind     string
	now      time.Time
	memory   *memory
	observed observation
	previous v1alpha1.YurtAppSetStatus
	// before has the pools of previous, by name.
	before   map[string]v1alpha1.PoolStatus
	rendered *render.Result
	wanted   []wantedPool
	leaving  []leavingPool

	updateRevision string
	historyErr     error
	// policy is nil if every pool moves at once.
	policy    *v1alpha1.Rollout
	rollout   *v1alpha1.RolloutStatus
	lookAgain time.Time
}

type wantedPool struct {
	*render.Pool
	rollout.Decision
	previous v1alpha1.PoolStatus
	nodes    topology.Presence
	// live is the pool's workload as last seen, or nil.
	live       client.Object
	state      workload.State
	autoscaled bool
	// conflict is set if it has more than one workload.
	conflict string
	// hash and revision are what it is on. older is its objects there, if that is not the latest and they can be rendered.
	hash, revision string
	older          *render.Pool

	// items are the objects to apply, the workload last. A pool that is to be left as it is has none.
	items []apply.Item
	// held is the workload of a waiting pool that no kept revision renders. Only its count can be applied.
	held *apply.Item
	// dropped are the pool's objects that are not among the items.
	dropped []stray
}

func newPlan(set *v1alpha1.YurtAppSet, memory *memory, observed observation, now time.Time) *plan {
	_, kind := set.Spec.WorkloadTemplate.Chosen()
	p := &plan{
		set: set, kind: string(kind), now: now, memory: memory, observed: observed, previous: memory.status.Latest(set),
		rendered: memory.rendered, updateRevision: memory.revision, policy: policyOf(set),
	}
	if len(p.rendered.Errors) > 0 {
		p.updateRevision = p.previous.UpdateRevision
	}
	p.before = make(map[string]v1alpha1.PoolStatus, len(p.previous.Pools))
	for _, pool := range p.previous.Pools {
		p.before[pool.Name] = pool
	}
	p.wanted = make([]wantedPool, len(p.rendered.Pools))
	for i := range p.wanted {
		pool := &p.rendered.Pools[i]
		key := apply.KeyOf(pool.Workload)
		p.wanted[i] = wantedPool{
			Pool: pool, previous: p.before[pool.Name], nodes: memory.presence[i],
			autoscaled: observed.autoscalers[key] != "", conflict: observed.roster.Conflict(pool.Name),
		}
		if workloads := observed.roster[pool.Name]; len(workloads) > 0 {
			p.wanted[i].live = workloads[0]
		}
	}
	return p
}

// decide works out what each pool is to have.
func (p *plan) decide() {
	for i := range p.wanted {
		p.locate(&p.wanted[i])
	}
	p.planRollout()
	for i := range p.wanted {
		switch pool := &p.wanted[i]; {
		case pool.paused() || !pool.Rendered() || pool.conflict != "":
		case pool.Waiting == "":
			pool.items = p.items(pool, pool.Pool)
		default:
			p.hold(pool)
		}
	}
	if !slices.ContainsFunc(p.wanted, func(pool wantedPool) bool { return pool.Move != nil }) {
		clear(p.memory.older)
	}
	p.planStrays()
}

// hold keeps a waiting pool on the revision that it is on. A new one starts on that of the rest of its wave.
func (p *plan) hold(pool *wantedPool) {
	if pool.hash == "" {
		if pool.older = p.renderedAt(p.previous.CurrentRevision, pool.Name); pool.older != nil {
			pool.revision = p.previous.CurrentRevision
		}
	}
	if pool.older != nil {
		pool.items = p.items(pool, pool.older)
	} else if pool.live != nil {
		// The companion autoscaler that it may be about to gain is not there yet.
		pool.held = new(p.workloadItem(pool, pool.Pool))
		pool.held.Autoscaled = pool.autoscaled
	}
}

func (p *wantedPool) paused() bool { return p.Paused || isPaused(p.live) }

func isPaused(live client.Object) bool { return live != nil && names.IsPaused(live.GetAnnotations()) }

// items returns the objects of content to apply, with the pool's present count.
func (p *plan) items(pool *wantedPool, content *render.Pool) []apply.Item {
	var items []apply.Item
	for _, object := range content.Companions {
		items = append(items, apply.Item{Want: apply.Want{Pool: pool.Name, Object: object}, Cached: p.observed.objects[apply.KeyOf(object)]})
	}
	return append(items, p.workloadItem(pool, content))
}

func (p *plan) workloadItem(pool *wantedPool, content *render.Pool) apply.Item {
	want := apply.WorkloadOf(content, pool.autoscaled)
	want.Replicas = pool.Replicas
	return apply.Item{Want: want, Cached: pool.live}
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
		if item := pool.held; item != nil {
			visit(pool.Name, apply.KeyOf(item.Object), item.Cached, item.Outcome)
		}
		strays(pool.Name, pool.dropped)
	}
	for _, pool := range p.leaving {
		strays(pool.name, pool.objects)
	}
}

const historyRetry = 10 * time.Second

// nextLook is when a pass is needed even if nothing changes.
func (p *plan) nextLook() alarm {
	next := alarm{p.lookAgain}
	// A revision that the last pool has just left is pruned by the pass after this one.
	if slices.ContainsFunc(p.wanted, func(pool wantedPool) bool { return pool.previous.Revision != pool.revision }) ||
		p.previous.CurrentRevision != p.currentRevision() {
		next.set(p.now.Add(statusDelay))
	}
	if search := p.memory.search; len(search.found) > 0 {
		next.set(search.at.Add(searchAgain))
	}
	if p.historyErr != nil {
		next.set(p.now.Add(historyRetry))
	}
	p.eachOutcome(func(_ string, _ apply.Key, _ client.Object, outcome apply.Outcome) { next.set(outcome.RetryAt) })
	for _, pool := range p.leaving {
		if !pool.removal.Due(p.now) {
			next.set(pool.removal.At)
		}
	}
	return next
}
