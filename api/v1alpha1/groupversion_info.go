// Package v1alpha1 holds the YurtAppSet API. The CRD is generated from it.
//
// +kubebuilder:object:generate=true
// +groupName=apps.openyurt.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Kind is the kind of a YurtAppSet.
const Kind = "YurtAppSet"

// GroupVersion is the group and version of this API.
var GroupVersion = schema.GroupVersion{Group: "apps.openyurt.io", Version: "v1alpha1"}

// AddToScheme registers this API's types.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &YurtAppSet{}, &YurtAppSetList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
