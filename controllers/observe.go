package controllers

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/apply"
	"github.com/poolpatch/poolpatch/internal/revision"
	"github.com/poolpatch/poolpatch/pkg/render"
)

// observation is what the cache holds of a set. Its objects are the cache's own: never change one.
type observation struct {
	// objects are those that the set controls.
	objects map[apply.Key]client.Object
	// autoscalers are by what they scale.
	autoscalers map[apply.Key]string
	nodes       *nodeList
	history     revision.History
}

func (r *YurtAppSetReconciler) observe(ctx context.Context, set *v1alpha1.YurtAppSet, memory *memory) (observed observation, err error) {
	observed.objects = map[apply.Key]client.Object{}
	for _, kind := range render.Kinds() {
		list, err := r.client.Scheme().New(kind.GroupVersion().WithKind(kind.Kind + "List"))
		if err != nil {
			return observed, err
		}
		if err := r.listOwned(ctx, set, list.(client.ObjectList)); err != nil {
			return observed, fmt.Errorf("listing each %s: %w", kind.Kind, err)
		}
		if err := meta.EachListItem(list, func(item runtime.Object) error {
			object := item.(client.Object)
			observed.objects[apply.Key{Kind: kind.Kind, Name: object.GetName()}] = object
			return nil
		}); err != nil {
			return observed, err
		}
	}
	if policyOf(set) != nil {
		if err := r.applier.CatchUp(ctx, &memory.objects, observed.objects); err != nil {
			return observed, err
		}
	}
	if observed.history, err = revision.List(ctx, r.client, set, client.MatchingFields{controllerIndex: string(set.UID)}); err != nil {
		return observed, err
	}
	if observed.autoscalers, err = apply.Autoscalers(ctx, r.client, set.Namespace); err != nil {
		return observed, err
	}
	observed.nodes, err = r.nodes.list(ctx)
	return observed, err
}

func (r *YurtAppSetReconciler) listOwned(ctx context.Context, set *v1alpha1.YurtAppSet, list client.ObjectList) error {
	return r.client.List(ctx, list, client.InNamespace(set.Namespace), client.MatchingFields{controllerIndex: string(set.UID)}, client.UnsafeDisableDeepCopy)
}
