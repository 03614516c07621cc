// Package controllers holds the operator's watches, and its one pass over a set.
package controllers

import (
	"context"
	"errors"
	"time"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/apply"
	"github.com/poolpatch/poolpatch/internal/status"
)

// The operator never needs "update": it changes objects only by patches. The
// one on finalizers lets it write an owner reference that blocks deletion.
//
// +kubebuilder:rbac:groups=apps.openyurt.io,resources=yurtappsets,verbs=get;list;watch
// +kubebuilder:rbac:groups=apps.openyurt.io,resources=yurtappsets/status,verbs=patch
// +kubebuilder:rbac:groups=apps.openyurt.io,resources=yurtappsets/finalizers,verbs=update
// +kubebuilder:rbac:groups=apps,resources=deployments;statefulsets;daemonsets,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=autoscaling,resources=horizontalpodautoscalers,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups=policy,resources=poddisruptionbudgets,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=configmaps;services;serviceaccounts,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=nodes,verbs=list;watch
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// YurtAppSetReconciler keeps one workload running for each pool of each set.
type YurtAppSetReconciler struct {
	client   client.Client
	applier  *apply.Applier
	status   *status.Writer
	nodes    *nodeWatch
	memories memories
}

// Reconcile makes one pass over a set: observe, render, plan, apply, report.
func (r *YurtAppSetReconciler) Reconcile(ctx context.Context, request ctrl.Request) (result ctrl.Result, err error) {
	set := &v1alpha1.YurtAppSet{}
	if err := r.client.Get(ctx, request.NamespacedName, set, client.UnsafeDisableDeepCopy); client.IgnoreNotFound(err) != nil {
		return ctrl.Result{}, err
	} else if err != nil || set.DeletionTimestamp != nil {
		// Garbage collection takes it from here; any write of ours would only get in its way.
		r.memories.forget(request.NamespacedName)
		return ctrl.Result{}, nil
	}
	memory := r.memories.of(set)

	var report status.Report
	var retry alarm
	defer func() {
		retryAt, publishErr := r.status.Publish(ctx, set, &memory.status, report)
		retry.set(retryAt)
		if err = errors.Join(err, publishErr); err == nil {
			result.RequeueAfter = retry.remaining()
		}
	}()

	observed, err := r.observe(ctx, set)
	if err != nil {
		report.Err = err
		return ctrl.Result{}, err
	}
	rendered := memory.render(set, observed.nodes)
	plan := makePlan(set, rendered, observed, memory.status.Latest(set), time.Now())
	r.apply(ctx, memory, plan)
	report, retry = plan.report(), plan.nextLook()
	memory.measure(set, plan, report)
	return ctrl.Result{}, nil
}

// alarm is the earliest of the times that it has been set to.
type alarm struct{ at time.Time }

func (a *alarm) set(at time.Time) {
	if !at.IsZero() && (a.at.IsZero() || at.Before(a.at)) {
		a.at = at
	}
}

// remaining returns 0, which means never, only for an alarm that is not set.
func (a *alarm) remaining() time.Duration {
	if a.at.IsZero() {
		return 0
	}
	return max(time.Until(a.at), time.Millisecond)
}
