package workload

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/pkg/names"
)

// PoolOf returns the pool of a workload or a companion. A workload's is read
// from its selector where that can say, since unlike its labels that cannot be edited.
func PoolOf(object client.Object) string {
	var selected string
	if selector := SelectorOf(object); selector != nil {
		selected = selector.MatchLabels[names.PoolLabel]
	}
	return cmp.Or(object.GetAnnotations()[names.PoolAnnotation], selected, object.GetLabels()[names.PoolLabel])
}

// SelectorOf returns a workload's selector, and nil for anything else.
func SelectorOf(object client.Object) *metav1.LabelSelector {
	selector, _ := podsOf(object)
	return selector
}

// TemplateOf returns a workload's pod template, and nil for anything else.
func TemplateOf(object client.Object) *corev1.PodTemplateSpec {
	_, template := podsOf(object)
	return template
}

func podsOf(object client.Object) (*metav1.LabelSelector, *corev1.PodTemplateSpec) {
	switch object := object.(type) {
	case *appsv1.Deployment:
		return object.Spec.Selector, &object.Spec.Template
	case *appsv1.StatefulSet:
		return object.Spec.Selector, &object.Spec.Template
	case *appsv1.DaemonSet:
		return object.Spec.Selector, &object.Spec.Template
	}
	return nil, nil
}

// HashOf returns the hash that an object is stamped with, or "" for nil.
func HashOf(object client.Object) string {
	if object == nil {
		return ""
	}
	return object.GetAnnotations()[names.HashAnnotation]
}
