// Package preview finds out what applying a set would change, and writes nothing.
// It runs the operator's own renderer and applier, with every write made a dry run.
package preview

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/client-go/openapi"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/apply"
	"github.com/poolpatch/poolpatch/internal/workload"
	"github.com/poolpatch/poolpatch/pkg/names"
	"github.com/poolpatch/poolpatch/pkg/overlay"
	"github.com/poolpatch/poolpatch/pkg/render"
	"github.com/poolpatch/poolpatch/pkg/rollout"
	"github.com/poolpatch/poolpatch/pkg/topology"
)

// Cluster is where a set would be applied.
type Cluster struct {
	Client  client.Client
	Schemas openapi.Client
	Nodes   []topology.Node
}

// Result is how things would stand once every gate has been passed.
type Result struct {
	// Pools are the wanted ones, and then those that would leave.
	Pools            []Pool
	Errors, Warnings []string
}

// Pool is what would become of one pool.
type Pool struct {
	Name string
	Fate Fate
	// When is its wave, or when it would be removed. It may be empty.
	When    string
	Changes []Change
	wave    int
}

// Fate sums up what would become of a pool.
type Fate string

// The fates.
const (
	Created   Fate = "created"
	Restarted Fate = "restarted"
	Adopted   Fate = "adopted, with no restart"
	Changed   Fate = "changed, with no restart"
	Removed   Fate = "removed"
	Paused    Fate = "paused, and left alone"
	Failed    Fate = "failed, and left alone"
	Unchanged Fate = "unchanged"
)

// Change is one object before and after. Before is nil for a creation, and After for a removal.
type Change struct {
	apply.Key
	Before, After overlay.Object
}

type previewer struct {
	*dryClient
	*inventory
	pass *apply.Pass
}

// Run previews a set. stored is the set of that name in the cluster, or nil.
func Run(ctx context.Context, cluster Cluster, set, stored *v1alpha1.YurtAppSet) (*Result, error) {
	set, err := asApplied(set, stored)
	if err != nil {
		return nil, err
	}
	p := &previewer{dryClient: &dryClient{
		Client: cluster.Client, set: set, written: map[apply.Key]*unstructured.Unstructured{},
		merging: &merging{server: cluster.Schemas, types: map[schema.GroupVersion]managedfields.TypeConverter{}},
	}}
	if p.inventory, err = takeInventory(ctx, cluster.Client, set); err != nil {
		return nil, err
	}
	rendered := render.Render(render.Input{Set: set, Nodes: cluster.Nodes, Adopted: p.roster.Identities(set, set.Status.Pools, nil)})
	if len(rendered.Errors) > 0 {
		return &Result{Errors: render.Summarize(rendered.AllErrors())}, nil
	}
	p.pass = apply.New(p.dryClient, p.dryClient).Begin(ctx, set, &apply.Memory{}, nil, time.Now())

	result := &Result{Pools: make([]Pool, len(rendered.Pools))}
	workqueue.ParallelizeUntil(context.WithoutCancel(ctx), apply.Parallelism, len(rendered.Pools), func(i int) {
		result.Pools[i] = p.wanted(ctx, &rendered.Pools[i])
	})
	result.Pools = append(result.Pools, p.leaving(rendered.Pools)...)
	result.Errors, result.Warnings = render.Summarize(rendered.AllErrors()), render.Summarize(rendered.AllWarnings())
	return result, nil
}

// wanted adds what it finds wrong to the pool's own errors and warnings.
func (p *previewer) wanted(ctx context.Context, pool *render.Pool) Pool {
	var live client.Object
	if workloads := p.roster[pool.Name]; len(workloads) > 0 {
		live = workloads[0]
	}
	fail := func(source any, message string) Pool {
		pool.Errors = append(pool.Errors, render.Finding{Pool: pool.Name, Source: render.Source(fmt.Sprint(source)), Problem: overlay.Problem{Message: message}})
		return Pool{Name: pool.Name, Fate: Failed}
	}
	switch conflict := p.roster.Conflict(pool.Name); {
	case !pool.Rendered():
		return Pool{Name: pool.Name, Fate: Failed}
	case pool.Paused || live != nil && names.IsPaused(live.GetAnnotations()):
		return Pool{Name: pool.Name, Fate: Paused}
	case conflict != "":
		return fail(v1alpha1.ReasonNameConflict, conflict)
	}

	var items []apply.Item
	for _, object := range pool.Companions {
		items = append(items, apply.Item{Want: apply.Want{Pool: pool.Name, Object: object}, Cached: p.controlled[pool.Name][apply.KeyOf(object)]})
	}
	items = append(items, apply.Item{Want: apply.WorkloadOf(pool, p.autoscalers[apply.KeyOf(pool.Workload)] != ""), Cached: live})
	p.pass.EnsurePool(ctx, items)
	if blocker := apply.Blocker(items); blocker != nil && blocker.Outcome.Failure != nil {
		return fail(apply.KeyOf(blocker.Object), blocker.Outcome.Failure.Message)
	} else if blocker != nil {
		return fail(apply.KeyOf(blocker.Object), blocker.Outcome.Waiting)
	}
	last := items[len(items)-1]
	pool.Warnings = append(pool.Warnings, last.Warnings(last.Outcome.Live)...)
	changes, err := p.changes(ctx, pool.Name, items)
	if err != nil {
		return fail("reading its objects", err.Error())
	}
	preview := Pool{Name: pool.Name, Changes: changes, Fate: fateOf(last, changes)}
	if policy := p.set.Spec.Rollout; policy != nil && len(policy.Waves) > 0 && live != nil && workload.HashOf(live) != pool.Workload.Hash &&
		(preview.Fate == Restarted || preview.Fate == Changed) {
		preview.When, preview.wave = "in wave "+rollout.WaveName(policy, pool.Wave), pool.Wave
	}
	return preview
}

func (p *previewer) changes(ctx context.Context, pool string, items []apply.Item) ([]Change, error) {
	var changes []Change
	dropped := maps.Clone(p.controlled[pool])
	for _, item := range items {
		key := apply.KeyOf(item.Object)
		delete(dropped, key)
		switch item.Outcome.Action {
		case "":
		case apply.Created: // The server's defaults would only get in the way.
			changes = append(changes, Change{Key: key, After: content(item.Object.Decode())})
		default:
			before := &unstructured.Unstructured{}
			before.SetGroupVersionKind(item.Object.Kind)
			if err := p.Client.Get(ctx, client.ObjectKey{Namespace: p.set.Namespace, Name: key.Name}, before); err != nil {
				return nil, err
			}
			if change := (Change{key, content(before), content(p.after(key))}); !reflect.DeepEqual(change.Before, change.After) {
				changes = append(changes, change)
			}
		}
	}
	return append(changes, removals(dropped)...), nil
}

func fateOf(item apply.Item, changes []Change) Fate {
	restarts := func(c Change) bool {
		return c.Key == apply.KeyOf(item.Object) && overlay.Lookup(c.After, "spec", "updateStrategy")["type"] != "OnDelete" &&
			!reflect.DeepEqual(overlay.Lookup(c.Before, "spec", "template"), overlay.Lookup(c.After, "spec", "template"))
	}
	switch {
	case item.Outcome.Action == apply.Created:
		return Created
	case slices.ContainsFunc(changes, restarts):
		return Restarted
	case item.Outcome.Action == apply.Adopted:
		return Adopted
	case len(changes) > 0:
		return Changed
	}
	return Unchanged
}

func (p *previewer) leaving(wanted []render.Pool) []Pool {
	rest, staying := maps.Clone(p.controlled), 0
	for i := range wanted {
		delete(rest, wanted[i].Name)
		staying += min(1, len(p.roster[wanted[i].Name]))
	}
	pools, now := slices.Sorted(maps.Keys(rest)), time.Now()
	leavers := make([]rollout.Leaver, len(pools))
	for i, pool := range pools {
		for _, live := range p.roster[pool] {
			leavers[i].Since = apply.AbsentSince(live)
		}
	}
	var leaving []Pool
	for i, removal := range rollout.PlanRemovals(&p.set.Spec, leavers, staying, now) {
		pool := Pool{Name: pools[i], Fate: Removed, When: "at once", Changes: removals(rest[pools[i]])}
		if !removal.Due(now) {
			pool.When = "after " + removal.At.Sub(now).Round(time.Second).String()
		}
		if p.set.Spec.PoolRemoval.Policy == v1alpha1.RemovalOrphan {
			pool.When += ", and left running"
		}
		if slices.ContainsFunc(p.roster[pool.Name], func(live client.Object) bool { return names.IsPaused(live.GetAnnotations()) }) {
			pool = Pool{Name: pool.Name, Fate: Paused}
		}
		leaving = append(leaving, pool)
	}
	return leaving
}
