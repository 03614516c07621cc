// Package controllers holds the operator's watches, and its one pass over a set.
package controllers

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/apply"
	"github.com/poolpatch/poolpatch/internal/revision"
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
	// kind has the API group that is served.
	kind      schema.GroupVersionKind
	client    client.Client
	server    client.Reader
	revisions revision.Keeper
	applier   *apply.Applier
	status    *status.Writer
	nodes     *nodeWatch
	memories  memories
}

// Reconcile makes one pass over a set: observe, render, plan, apply, report.
func (r *YurtAppSetReconciler) Reconcile(ctx context.Context, request ctrl.Request) (result ctrl.Result, err error) {
	set := &v1alpha1.YurtAppSet{}
	if err := r.client.Get(ctx, request.NamespacedName, set, client.UnsafeDisableDeepCopy); err != nil || set.DeletionTimestamp != nil {
		// Garbage collection takes it from here; any write of ours would only get in its way.
		r.memories.forget(request.NamespacedName)
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	set.SetGroupVersionKind(r.kind)
	memory := r.memories.of(set)

	report := status.Report{Err: errPanicked} // An empty one would say that there are no pools, and wipe out the rollout.
	var retry alarm
	defer func() { result, err = r.finish(ctx, set, memory, report, retry, err) }()

	observed, err := r.observe(ctx, set, memory)
	if err != nil {
		return ctrl.Result{}, err
	}
	if err := r.render(ctx, set, memory, &observed); err != nil {
		return ctrl.Result{}, err
	}
	plan := newPlan(set, memory, observed, time.Now())
	r.assess(ctx, plan)
	plan.decide()
	if err := r.commit(ctx, plan); err != nil {
		return ctrl.Result{}, err
	}
	r.apply(ctx, plan)
	report, retry = plan.report(), plan.nextLook()
	memory.measure(set, plan, report)
	return ctrl.Result{}, nil
}

var (
	errPanicked = errors.New("the operator hit a fault of its own; see its log")
	// errTooSoon ends a pass whose step cannot be stored yet, and so cannot be taken.
	errTooSoon = errors.New("the status has only just been written")
)

// commit stores what must be in the cluster before the plan is acted on, so
// that being killed at any moment skips no gate and loses no revision.
func (r *YurtAppSetReconciler) commit(ctx context.Context, p *plan) error {
	if p.policy == nil {
		return nil
	}
	if err := r.keepHistory(ctx, p); err != nil || !slices.ContainsFunc(p.wanted, wantedPool.starts) {
		return err
	}
	if p.now.Before(p.memory.status.Due()) {
		return errTooSoon
	}
	return r.status.Store(ctx, p.set, &p.memory.status, p.checkpoint())
}

// finish reports on a pass, however it ended, and says when the next is due.
func (r *YurtAppSetReconciler) finish(ctx context.Context, set *v1alpha1.YurtAppSet, memory *memory, report status.Report, retry alarm, err error) (ctrl.Result, error) {
	if apierrors.IsConflict(err) { // The step was planned on a set that has changed since.
		return ctrl.Result{RequeueAfter: statusDelay}, nil
	}
	if errors.Is(err, errTooSoon) {
		return ctrl.Result{RequeueAfter: (&alarm{memory.status.Due()}).remaining()}, nil
	}
	report.Err = cmp.Or(err, report.Err)
	retryAt, publishErr := r.status.Publish(ctx, set, &memory.status, report)
	if err := errors.Join(err, publishErr); err != nil {
		return ctrl.Result{}, err
	}
	retry.set(retryAt)
	return ctrl.Result{RequeueAfter: retry.remaining()}, nil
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
