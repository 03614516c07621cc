package controllers

import (
	"context"
	"maps"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/apply"
	"github.com/poolpatch/poolpatch/internal/revision"
	"github.com/poolpatch/poolpatch/internal/status"
	"github.com/poolpatch/poolpatch/internal/workload"
	"github.com/poolpatch/poolpatch/pkg/names"
	"github.com/poolpatch/poolpatch/pkg/render"
)

const (
	// controllerIndex finds objects by the UID of their controller.
	controllerIndex = "controller"
	// offerIndex finds workloads by the set that their names.AdoptByAnnotation names.
	offerIndex = "offer"
	// statusDelay gathers the status changes of many workloads into one pass.
	statusDelay = 200 * time.Millisecond
	setsAtOnce  = 8
	passTimeout = 10 * time.Minute
)

type queue = workqueue.TypedRateLimitingInterface[ctrl.Request]

// Setup adds the reconciler to a manager whose cache has CacheOptions.
func Setup(ctx context.Context, manager ctrl.Manager) error {
	kind, err := manager.GetClient().GroupVersionKindFor(&v1alpha1.YurtAppSet{})
	if err != nil {
		return err
	}
	r := &YurtAppSetReconciler{
		kind:      kind,
		client:    manager.GetClient(),
		server:    manager.GetAPIReader(),
		revisions: revision.Keeper{Client: manager.GetClient(), Server: manager.GetAPIReader()},
		nodes:     &nodeWatch{reader: manager.GetCache()},
		applier:   apply.New(manager.GetClient(), manager.GetAPIReader()),
		status:    &status.Writer{Client: manager.GetClient(), Events: manager.GetEventRecorder(names.FieldManager)},
	}
	watches := ctrl.NewControllerManagedBy(manager).
		WithOptions(controller.Options{MaxConcurrentReconciles: setsAtOnce, ReconciliationTimeout: passTimeout}).
		For(&v1alpha1.YurtAppSet{}, builder.WithPredicates(predicate.Or(predicate.GenerationChangedPredicate{}, predicate.AnnotationChangedPredicate{}))).
		Watches(&autoscalingv2.HorizontalPodAutoscaler{}, handler.EnqueueRequestsFromMapFunc(r.setOfScaleTarget), builder.WithPredicates(retargeted)).
		Watches(&corev1.Node{}, r.nodes.handler())
	// A replica that is not leading needs the nodes too, for its webhook.
	if _, err := manager.GetCache().GetInformer(ctx, &corev1.Node{}); err != nil {
		return err
	}
	kinds := []client.Object{&appsv1.ControllerRevision{}}
	for _, owned := range render.Kinds() {
		kinds = append(kinds, owned.Empty.(client.Object))
	}
	for _, kind := range kinds {
		if err := manager.GetFieldIndexer().IndexField(ctx, kind, controllerIndex, controllerUID); err != nil {
			return err
		}
		if workload.TemplateOf(kind) != nil {
			if err := manager.GetFieldIndexer().IndexField(ctx, kind, offerIndex, offeredTo); err != nil {
				return err
			}
		}
		watches = watches.Watches(kind, wakeOwner)
	}
	return watches.Complete(r)
}

func controllerUID(object client.Object) []string {
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil {
		return []string{string(owner.UID)}
	}
	return nil
}

func offeredTo(object client.Object) []string {
	if set, _, found := strings.Cut(object.GetAnnotations()[names.AdoptByAnnotation], "/"); found {
		return []string{set}
	}
	return nil
}

// setsOf returns the sets that control an object, or have been offered it.
func setsOf(object client.Object) []ctrl.Request {
	sets := offeredTo(object)
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil && owner.Kind == v1alpha1.Kind {
		sets = append(sets, owner.Name)
	}
	requests := make([]ctrl.Request, len(sets))
	for i, name := range sets {
		requests[i].Namespace, requests[i].Name = object.GetNamespace(), name
	}
	return requests
}

// wakeOwner starts a pass at once for what may need mending, and a little later for mere progress.
var wakeOwner = handler.Funcs{
	CreateFunc: func(_ context.Context, e event.CreateEvent, q queue) {
		if !e.IsInInitialList { // Every set gets a pass at start anyway.
			wake(q, statusDelay, e.Object)
		}
	},
	DeleteFunc: func(_ context.Context, e event.DeleteEvent, q queue) { wake(q, 0, e.Object) },
	UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) {
		delay := statusDelay
		// A new hash is our own write coming back.
		if workload.HashOf(e.ObjectOld) == workload.HashOf(e.ObjectNew) &&
			(e.ObjectOld.GetGeneration() != e.ObjectNew.GetGeneration() || !maps.Equal(e.ObjectOld.GetLabels(), e.ObjectNew.GetLabels())) {
			delay = 0
		}
		wake(q, delay, e.ObjectOld, e.ObjectNew)
	},
}

func wake(q queue, delay time.Duration, objects ...client.Object) {
	for _, object := range objects {
		for _, request := range setsOf(object) {
			q.AddAfter(request, delay)
		}
	}
}

var retargeted = predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
	return scaleTarget(e.ObjectOld) != scaleTarget(e.ObjectNew)
}}

func scaleTarget(autoscaler client.Object) autoscalingv2.CrossVersionObjectReference {
	return autoscaler.(*autoscalingv2.HorizontalPodAutoscaler).Spec.ScaleTargetRef
}

func (r *YurtAppSetReconciler) setOfScaleTarget(ctx context.Context, autoscaler client.Object) []ctrl.Request {
	target := scaleTarget(autoscaler)
	var object client.Object
	switch v1alpha1.TemplateType(target.Kind) {
	case v1alpha1.Kind:
		return []ctrl.Request{{NamespacedName: client.ObjectKey{Namespace: autoscaler.GetNamespace(), Name: target.Name}}}
	case v1alpha1.DeploymentTemplateType:
		object = &appsv1.Deployment{}
	case v1alpha1.StatefulSetTemplateType:
		object = &appsv1.StatefulSet{}
	default:
		return nil
	}
	// If the workload is not in the cache yet, its arrival will start the pass.
	if r.client.Get(ctx, client.ObjectKey{Namespace: autoscaler.GetNamespace(), Name: target.Name}, object, client.UnsafeDisableDeepCopy) != nil {
		return nil
	}
	return setsOf(object)
}
