// Package adoption decides which live workload is which pool's. It writes
// nothing: internal/apply takes a workload over when it first applies to it.
package adoption

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/workload"
	"github.com/poolpatch/poolpatch/pkg/names"
	"github.com/poolpatch/poolpatch/pkg/render"
)

// tie is how strongly an object belongs to a set. Only the strongest counts for a pool.
type tie int

const (
	untied tie = iota
	// labelled is an object that has the set's labels, and no living owner.
	labelled
	// offered is one that has names.AdoptByAnnotation, whoever owns it.
	offered
	controlled
)

// tieOf also returns the pool. set must have its apiVersion.
func tieOf(set *v1alpha1.YurtAppSet, object client.Object) (tie, string) {
	pool := workload.PoolOf(object)
	switch offeredTo := names.AdoptingPool(object.GetAnnotations(), set.Name); {
	case metav1.IsControlledBy(object, set):
		return controlled, pool
	case offeredTo != "":
		return offered, offeredTo
	case livingOwner(set, object) != nil || pool == "" || object.GetAnnotations()[names.AdoptByAnnotation] != "":
		return untied, ""
	}
	// One that yurt-app-manager made has no label of ours, but selects the very pods that ours would.
	switch label := object.GetLabels()[names.SetLabel]; {
	case label == names.LabelValue(set.Name), label == "" && hasPoolSelector(set, object, pool):
		return labelled, pool
	}
	return untied, ""
}

// livingOwner takes an owner that has the set's name for dead: the set that has the name now is this one.
func livingOwner(set *v1alpha1.YurtAppSet, object client.Object) *metav1.OwnerReference {
	owner := metav1.GetControllerOfNoCopy(object)
	if owner != nil && owner.Kind == v1alpha1.Kind && owner.Name == set.Name && owner.APIVersion == set.APIVersion {
		return nil
	}
	return owner
}

func hasPoolSelector(set *v1alpha1.YurtAppSet, object client.Object, pool string) bool {
	return equality.Semantic.DeepEqual(workload.SelectorOf(object), render.PoolSelector(set, pool))
}

// Refusal says why a pool may not take over an object that its set does not control, or returns "".
func Refusal(set *v1alpha1.YurtAppSet, object client.Object, pool string) string {
	tie, tiedTo := tieOf(set, object)
	switch owner := livingOwner(set, object); {
	case owner != nil && tie == offered:
		return fmt.Sprintf("still belongs to %s %s, so it is left alone; delete that with --cascade=orphan", owner.Kind, owner.Name)
	case owner != nil:
		return fmt.Sprintf("already exists and belongs to %s %s, so it is left alone; delete it, or rename the pool", owner.Kind, owner.Name)
	case tiedTo != pool:
		return fmt.Sprintf("already exists and was not made by this set, so it is left alone; delete it, rename the pool, or annotate it with %s=%s/%s",
			names.AdoptByAnnotation, set.Name, pool)
	}
	return ""
}

// Roster has, by pool, the workloads that have the best claim to it, sorted by name. More than one is a conflict.
type Roster map[string][]client.Object

// NewRoster sorts workloads into a set's pools. Those that are nothing to the set are left out.
func NewRoster(set *v1alpha1.YurtAppSet, workloads []client.Object) Roster {
	roster, best := make(Roster, len(workloads)), make(map[string]tie, len(workloads))
	for _, object := range workloads {
		switch tie, pool := tieOf(set, object); {
		case tie == untied || tie < best[pool]:
		case tie > best[pool]:
			best[pool], roster[pool] = tie, []client.Object{object}
		default:
			roster[pool] = append(roster[pool], object)
		}
	}
	for pool, rivals := range roster {
		if len(rivals) < 2 {
			continue
		}
		// One that is on its way out is no rival: deleting it is how the conflict is ended.
		if staying := slices.DeleteFunc(slices.Clone(rivals), func(o client.Object) bool { return o.GetDeletionTimestamp() != nil }); len(staying) > 0 {
			roster[pool] = staying
		}
		slices.SortFunc(roster[pool], func(a, b client.Object) int { return strings.Compare(a.GetName(), b.GetName()) })
	}
	return roster
}

// Conflict says why none of a pool's workloads can be chosen, or returns "".
func (r Roster) Conflict(pool string) string {
	if len(r[pool]) < 2 {
		return ""
	}
	var rivals []string
	for _, object := range r[pool] {
		rivals = append(rivals, object.GetName())
	}
	return fmt.Sprintf("%.500s are each this pool's workload, so all are left alone; delete all but one", strings.Join(rivals, " and "))
}

// Identities returns the names and selectors that differ from those that rendering would give.
//
// A pool whose workload is gone keeps the name that status has for it, since
// a StatefulSet finds its claims by its name. It keeps the selector too, if known has it.
func (r Roster) Identities(set *v1alpha1.YurtAppSet, status []v1alpha1.PoolStatus, known map[string]render.Identity) map[string]render.Identity {
	_, kind := set.Spec.WorkloadTemplate.Chosen()
	identities := map[string]render.Identity{}
	for _, pool := range status {
		if len(r[pool.Name]) > 0 || pool.Phase == v1alpha1.PoolRemoving || pool.Reason == v1alpha1.ReasonNameConflict || pool.Workload == "" {
			continue
		}
		if identity := known[pool.Name]; identity.Name == pool.Workload {
			identities[pool.Name] = identity
		} else if pool.Workload != names.Workload(kind, set.Name, pool.Name) {
			identities[pool.Name] = render.Identity{Name: pool.Workload}
		}
	}
	for pool, workloads := range r {
		switch object := workloads[0]; {
		case !hasPoolSelector(set, object, pool):
			identities[pool] = render.Identity{Name: object.GetName(), Selector: workload.SelectorOf(object)}
		case object.GetName() != names.Workload(kind, set.Name, pool):
			identities[pool] = render.Identity{Name: object.GetName()}
		}
	}
	return identities
}
