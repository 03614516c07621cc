package preview

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/adoption"
	"github.com/poolpatch/poolpatch/internal/apply"
	"github.com/poolpatch/poolpatch/internal/workload"
	"github.com/poolpatch/poolpatch/pkg/names"
	"github.com/poolpatch/poolpatch/pkg/overlay"
	"github.com/poolpatch/poolpatch/pkg/render"
)

// asApplied returns the set as it would be stored, with what applying it leaves in place.
func asApplied(set, stored *v1alpha1.YurtAppSet) (*v1alpha1.YurtAppSet, error) {
	set = set.DeepCopy()
	if set.UID = ""; stored == nil {
		return set, nil
	}
	if !equality.Semantic.DeepEqual(set.Spec.Selector, stored.Spec.Selector) {
		return nil, errors.New("spec.selector: differs from that of the set in the cluster, and is immutable")
	}
	if was := workload.KindOf(stored).Kind; was != workload.KindOf(set).Kind {
		return nil, fmt.Errorf("spec.workloadTemplate: the set in the cluster has %ss, and the kind of workload is immutable", was)
	}
	set.UID, set.Status = stored.UID, stored.Status
	kept := maps.Clone(stored.Annotations)
	delete(kept, corev1.LastAppliedConfigAnnotation)
	set.Annotations = labels.Merge(kept, set.Annotations)
	if set.Spec.Replicas == nil && slices.ContainsFunc(stored.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool { return entry.Subresource == "scale" }) {
		set.Spec.Replicas = stored.Spec.Replicas
	}
	return set, nil
}

// inventory is what the cluster has of a set.
type inventory struct {
	roster adoption.Roster
	// controlled are the objects that the set controls, by pool.
	controlled  map[string]map[apply.Key]client.Object
	autoscalers map[apply.Key]string
}

func takeInventory(ctx context.Context, c client.Client, set *v1alpha1.YurtAppSet) (_ *inventory, err error) {
	found := &inventory{controlled: map[string]map[apply.Key]client.Object{}}
	for _, kind := range render.Kinds() {
		var filter client.ListOption = client.MatchingLabels{names.SetLabel: names.LabelValue(set.Name)}
		isWorkload := kind.Kind == workload.KindOf(set).Kind
		if isWorkload {
			filter = client.MatchingLabels{} // Any of them may be there to adopt.
		}
		objects, err := workload.List(ctx, c, kind, client.InNamespace(set.Namespace), filter)
		if err != nil {
			return nil, err
		}
		if isWorkload {
			found.roster = adoption.NewRoster(set, objects)
		}
		for _, object := range objects {
			if pool := workload.PoolOf(object); metav1.IsControlledBy(object, set) {
				if found.controlled[pool] == nil {
					found.controlled[pool] = map[apply.Key]client.Object{}
				}
				found.controlled[pool][apply.Key{Kind: kind.Kind, Name: object.GetName()}] = object
			}
		}
	}
	found.autoscalers, err = apply.Autoscalers(ctx, c, set.Namespace)
	return found, err
}

func removals(objects map[apply.Key]client.Object) []Change {
	var changes []Change
	for _, key := range slices.SortedFunc(maps.Keys(objects), func(a, b apply.Key) int { return strings.Compare(a.String(), b.String()) }) {
		changes = append(changes, Change{Key: key, Before: overlay.Object{}})
	}
	return changes
}

// content leaves out of an object what only keeps the books: its status, its identity and our stamps.
func content(object *unstructured.Unstructured) overlay.Object {
	kept := object.DeepCopy().Object
	metadata := overlay.Object{}
	for _, field := range []string{"labels", "annotations"} {
		values := overlay.Lookup(kept, "metadata", field)
		maps.DeleteFunc(values, func(key string, _ any) bool {
			return strings.HasPrefix(key, names.Prefix) || key == corev1.LastAppliedConfigAnnotation || key == "deprecated.daemonset.template.generation"
		})
		if len(values) > 0 {
			metadata[field] = values
		}
	}
	if finalizers := overlay.Lookup(kept, "metadata")["finalizers"]; finalizers != nil {
		metadata["finalizers"] = finalizers
	}
	kept["metadata"] = metadata
	overlay.Prune(kept, "metadata")
	for _, field := range []string{"apiVersion", "kind", "status"} {
		delete(kept, field)
	}
	return kept
}
