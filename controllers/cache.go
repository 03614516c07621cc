package controllers

import (
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/internal/revision"
	"github.com/poolpatch/poolpatch/pkg/names"
	"github.com/poolpatch/poolpatch/pkg/render"
	"github.com/poolpatch/poolpatch/pkg/topology"
)

// CacheOptions keeps the cache to what the reconciler reads, so that memory
// grows with the sets and not with the cluster. No namespaces means all.
func CacheOptions(namespaces []string) (cache.Options, error) {
	inAPool, err := labels.NewRequirement(names.PoolLabel, selection.Exists, nil)
	if err != nil {
		return cache.Options{}, err
	}
	byObject := map[client.Object]cache.ByObject{
		&corev1.Node{}:               {Transform: stripNode},
		&appsv1.ControllerRevision{}: {Label: labels.SelectorFromSet(labels.Set{names.RevisionFormatLabel: revision.Format})},
	}
	for _, kind := range render.Kinds() {
		options := cache.ByObject{Label: labels.NewSelector().Add(*inAPool)}
		if _, is := kind.Empty.(*autoscalingv2.HorizontalPodAutoscaler); is {
			options = cache.ByObject{Transform: stripAutoscaler} // Anyone's may target our workloads, so no label can filter them.
		}
		byObject[kind.Empty.(client.Object)] = options
	}
	options := cache.Options{ByObject: byObject, DefaultTransform: cache.TransformStripManagedFields(), ReaderFailOnMissingInformer: true}
	if len(namespaces) > 0 {
		options.DefaultNamespaces = map[string]cache.Config{}
		for _, namespace := range namespaces {
			options.DefaultNamespaces[namespace] = cache.Config{}
		}
	}
	return options, nil
}

// stripAutoscaler keeps only the target of an autoscaler that is not a companion.
func stripAutoscaler(object any) (any, error) {
	autoscaler, ok := object.(*autoscalingv2.HorizontalPodAutoscaler)
	if !ok || autoscaler.Labels[names.PoolLabel] != "" {
		return cache.TransformStripManagedFields()(object)
	}
	return &autoscalingv2.HorizontalPodAutoscaler{
		ObjectMeta: metav1.ObjectMeta{Namespace: autoscaler.Namespace, Name: autoscaler.Name, ResourceVersion: autoscaler.ResourceVersion},
		Spec:       autoscalingv2.HorizontalPodAutoscalerSpec{ScaleTargetRef: autoscaler.Spec.ScaleTargetRef},
	}, nil
}

var nodeIsReady = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}

// stripNode keeps a node's name, labels and readiness.
func stripNode(object any) (any, error) {
	node, ok := object.(*corev1.Node)
	if !ok {
		return object, nil
	}
	stripped := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: node.Labels, ResourceVersion: node.ResourceVersion}}
	if topology.NodeOf(node).Ready {
		stripped.Status.Conditions = nodeIsReady
	}
	return stripped, nil
}
