package controllers

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/apply"
	"github.com/poolpatch/poolpatch/internal/workload"
)

// observation is what the cache holds of a set. Its objects are the cache's own: never change one.
type observation struct {
	// workloads are those that the set controls, by name.
	workloads map[string]client.Object
	// autoscalers are by the name of the workload that they scale.
	autoscalers map[string]string
}

func (r *YurtAppSetReconciler) observe(ctx context.Context, set *v1alpha1.YurtAppSet) (observation, error) {
	_, kind := set.Spec.WorkloadTemplate.Chosen()
	list := workload.NewList(kind)
	if err := r.client.List(ctx, list, client.InNamespace(set.Namespace),
		client.MatchingFields{controllerIndex: string(set.UID)}, client.UnsafeDisableDeepCopy); err != nil {
		return observation{}, fmt.Errorf("listing workloads: %w", err)
	}
	observed := observation{workloads: make(map[string]client.Object, meta.LenList(list))}
	err := meta.EachListItem(list, func(item runtime.Object) error {
		object := item.(client.Object)
		observed.workloads[object.GetName()] = object
		return nil
	})
	if err != nil {
		return observation{}, err
	}
	observed.autoscalers, err = apply.Autoscalers(ctx, r.client, set)
	return observed, err
}
