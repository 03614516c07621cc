package render

import (
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/runtime"
	k8sschema "k8s.io/apimachinery/pkg/runtime/schema"
)

// Kind is a kind of object that a set can have.
type Kind struct {
	k8sschema.GroupVersionKind
	// Empty is an object of the Go type. It is shared: copy it before use.
	Empty runtime.Object
}

// The kinds that have rules of their own.
const (
	kindDaemonSet  = "DaemonSet"
	kindConfigMap  = "ConfigMap"
	kindService    = "Service"
	kindBudget     = "PodDisruptionBudget"
	kindAutoscaler = "HorizontalPodAutoscaler"
)

// Kinds returns every kind that a set can have.
func Kinds() []Kind { return append(workloadKinds(), companionKinds()...) }

// KindNamed returns the one of Kinds that has a name like "Deployment", if one does.
func KindNamed(name string) (Kind, bool) { return kindNamed(Kinds(), name) }

func workloadKinds() []Kind {
	return []Kind{
		{appsv1.SchemeGroupVersion.WithKind("Deployment"), &appsv1.Deployment{}},
		{appsv1.SchemeGroupVersion.WithKind("StatefulSet"), &appsv1.StatefulSet{}},
		{appsv1.SchemeGroupVersion.WithKind(kindDaemonSet), &appsv1.DaemonSet{}},
	}
}

// companionKinds returns the kinds that spec.resources may have. Whoever may
// write a set may write these through it, so the list holds nothing that grants access.
func companionKinds() []Kind {
	return []Kind{
		{corev1.SchemeGroupVersion.WithKind(kindConfigMap), &corev1.ConfigMap{}},
		{corev1.SchemeGroupVersion.WithKind(kindService), &corev1.Service{}},
		{corev1.SchemeGroupVersion.WithKind("ServiceAccount"), &corev1.ServiceAccount{}},
		{policyv1.SchemeGroupVersion.WithKind(kindBudget), &policyv1.PodDisruptionBudget{}},
		{autoscalingv2.SchemeGroupVersion.WithKind(kindAutoscaler), &autoscalingv2.HorizontalPodAutoscaler{}},
	}
}
