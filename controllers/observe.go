package controllers

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/adoption"
	"github.com/poolpatch/poolpatch/internal/apply"
	"github.com/poolpatch/poolpatch/internal/revision"
	"github.com/poolpatch/poolpatch/internal/workload"
	"github.com/poolpatch/poolpatch/pkg/render"
)

// observation is what the cache holds of a set. Its objects are the cache's own: never change one.
type observation struct {
	// objects are those that the set controls.
	objects map[apply.Key]client.Object
	// roster has each pool's workload, which the set may have yet to adopt.
	roster adoption.Roster
	// autoscalers are by what they scale.
	autoscalers map[apply.Key]string
	nodes       *nodeList
	history     revision.History
}

func (r *YurtAppSetReconciler) observe(ctx context.Context, set *v1alpha1.YurtAppSet, memory *memory) (observed observation, err error) {
	observed.objects = map[apply.Key]client.Object{}
	for _, kind := range render.Kinds() {
		objects, err := r.listIndexed(ctx, kind, set.Namespace, controllerIndex, string(set.UID))
		if err != nil {
			return observed, err
		}
		for _, object := range objects {
			observed.objects[apply.Key{Kind: kind.Kind, Name: object.GetName()}] = object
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

// listIndexed returns the cached objects of one kind that have a value in an index.
func (r *YurtAppSetReconciler) listIndexed(ctx context.Context, kind render.Kind, namespace, index, value string) ([]client.Object, error) {
	return workload.List(ctx, r.client, kind, client.InNamespace(namespace), client.MatchingFields{index: value}, client.UnsafeDisableDeepCopy)
}
