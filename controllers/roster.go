package controllers

import (
	"context"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/adoption"
	"github.com/poolpatch/poolpatch/internal/apply"
	"github.com/poolpatch/poolpatch/internal/workload"
)

const (
	// searchLasts spaces the searches for a pool that stays without a workload of its own, as under a full quota.
	searchLasts = 2 * time.Second
	// searchAgain is how often workloads that were found are looked at, since no watch shows them.
	searchAgain = 15 * time.Second
)

// search is the last uncached look for workloads to adopt.
type search struct {
	at         time.Time
	generation int64
	// pools are those that it was made for.
	pools map[string]bool
	found []client.Object
}

// render renders the set for the workloads that its pools have. Only rendering
// can tell which pools there are, so if a search for theirs finds any, it renders again.
func (r *YurtAppSetReconciler) render(ctx context.Context, set *v1alpha1.YurtAppSet, memory *memory, observed *observation) error {
	kind := workload.KindOf(set)
	var controlled []client.Object
	for key, object := range observed.objects {
		if key.Kind == kind.Kind {
			controlled = append(controlled, object)
		}
	}
	cached := func(name string) bool { return observed.objects[apply.Key{Kind: kind.Kind, Name: name}] != nil }
	enrol := func() {
		memory.search.found = slices.DeleteFunc(memory.search.found, func(object client.Object) bool { return cached(object.GetName()) })
		observed.roster = adoption.NewRoster(set, append(slices.Clip(controlled), memory.search.found...))
		memory.render(set, observed.nodes, observed.roster.Identities(set, memory.status.Latest(set).Pools, memory.adopted))
	}
	enrol()

	lacking, covered := map[string]bool{}, memory.search.generation == set.Generation && time.Since(memory.search.at) < searchLasts
	for i := range memory.rendered.Pools {
		pool := &memory.rendered.Pools[i]
		if workloads := observed.roster[pool.Name]; len(workloads) > 0 && !cached(workloads[0].GetName()) || len(workloads) == 0 && pool.Rendered() && !pool.Paused {
			lacking[pool.Name], covered = true, covered && memory.search.pools[pool.Name]
		}
	}
	if len(lacking) == 0 {
		memory.search = search{}
	}
	if len(lacking) == 0 || covered {
		return nil
	}
	found, err := r.candidates(ctx, set, cached, memory.search.found)
	if err != nil {
		return err
	}
	memory.search = search{at: time.Now(), generation: set.Generation, pools: lacking, found: found}
	enrol()
	return nil
}

// candidates returns the workloads that may be the set's, less those that are known to be.
func (r *YurtAppSetReconciler) candidates(ctx context.Context, set *v1alpha1.YurtAppSet, known func(name string) bool, earlier []client.Object) ([]client.Object, error) {
	found, err := adoption.Search(ctx, r.server, set, known, earlier)
	if err != nil {
		return nil, err
	}
	offered, err := r.listIndexed(ctx, workload.KindOf(set), set.Namespace, offerIndex, set.Name)
	for _, object := range offered {
		if name := object.GetName(); !known(name) && !slices.ContainsFunc(found, func(other client.Object) bool { return other.GetName() == name }) {
			found = append(found, object)
		}
	}
	return found, err
}
