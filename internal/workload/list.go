package workload

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/render"
)

// KindOf returns the kind of a set's workloads, or the zero Kind if it has no template.
func KindOf(set *v1alpha1.YurtAppSet) render.Kind {
	_, name := set.Spec.WorkloadTemplate.Chosen()
	kind, _ := render.KindNamed(string(name))
	return kind
}

// List returns the objects of one kind.
func List(ctx context.Context, c client.Client, kind render.Kind, options ...client.ListOption) ([]client.Object, error) {
	list, err := c.Scheme().New(kind.GroupVersion().WithKind(kind.Kind + "List"))
	if err == nil {
		err = c.List(ctx, list.(client.ObjectList), options...)
	}
	if err != nil {
		return nil, fmt.Errorf("listing each %s: %w", kind.Kind, err)
	}
	var objects []client.Object
	err = meta.EachListItem(list, func(item runtime.Object) error {
		objects = append(objects, item.(client.Object))
		return nil
	})
	return objects, err
}

// EachMetadata visits the metadata of the objects of one kind. It holds one page at a time, however many there are.
func EachMetadata(ctx context.Context, server client.Reader, kind schema.GroupVersionKind, namespace string, selector labels.Selector, visit func(*metav1.PartialObjectMetadata)) error {
	options := &client.ListOptions{Namespace: namespace, LabelSelector: selector, Limit: 250}
	for {
		var page metav1.PartialObjectMetadataList
		page.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		if err := server.List(ctx, &page, options); err != nil {
			return err
		}
		for i := range page.Items {
			visit(&page.Items[i])
		}
		if options.Continue = page.Continue; options.Continue == "" {
			return nil
		}
	}
}
