package adoption

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/workload"
	"github.com/poolpatch/poolpatch/pkg/names"
)

// Search asks the API server for the workloads that may be a set's, less those
// that known has. It must come before a workload is created: no cache can show
// that there is none to adopt, since an annotation cannot be selected on.
// Those of an earlier search that have not changed are not read again.
//
// It passes over those that have another set's label, so that its cost does not
// grow with the number of sets. They have the pool label, so a cache has them.
func Search(ctx context.Context, server client.Reader, set *v1alpha1.YurtAppSet, known func(name string) bool, earlier []client.Object) ([]client.Object, error) {
	kind := workload.KindOf(set)
	hits := map[string]string{}
	// In this order, a workload that gains our label meanwhile is in one list or the other.
	for _, text := range []string{"!" + names.SetLabel, names.SetLabel + "=" + names.LabelValue(set.Name)} {
		selector, err := labels.Parse(text)
		if err != nil {
			return nil, err
		}
		if err := workload.EachMetadata(ctx, server, kind.GroupVersionKind, set.Namespace, selector, func(object *metav1.PartialObjectMetadata) {
			if mayBelong(set, object) && !known(object.Name) {
				hits[object.Name] = object.ResourceVersion
			}
		}); err != nil {
			return nil, fmt.Errorf("looking for a %s to adopt: %w", kind.Kind, err)
		}
	}
	var found []client.Object
	for _, object := range earlier {
		if hits[object.GetName()] == object.GetResourceVersion() {
			found = append(found, object)
			delete(hits, object.GetName())
		}
	}
	for name := range hits {
		object := kind.Empty.DeepCopyObject().(client.Object)
		if err := server.Get(ctx, client.ObjectKey{Namespace: set.Namespace, Name: name}, object); err == nil {
			object.SetManagedFields(nil)
			found = append(found, object)
		} else if client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("reading %s %s: %w", kind.Kind, name, err)
		}
	}
	return found, nil
}

// mayBelong is tieOf as far as metadata can tell.
func mayBelong(set *v1alpha1.YurtAppSet, object *metav1.PartialObjectMetadata) bool {
	if tie, _ := tieOf(set, object); tie != untied {
		return true
	}
	return livingOwner(set, object) == nil && (object.Labels[names.PoolLabel] != "" || object.Labels[names.SetLabel] != "")
}
