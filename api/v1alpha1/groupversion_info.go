// Package v1alpha1 holds the YurtAppSet API. The CRD is generated from it.
//
// +kubebuilder:object:generate=true
// +groupName=apps.openyurt.io
package v1alpha1

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Kind is the kind of a YurtAppSet.
const Kind = "YurtAppSet"

// GroupVersion is the group and version of this API.
var GroupVersion = schema.GroupVersion{Group: "apps.openyurt.io", Version: "v1alpha1"}

// SideBySide is the same API under our own group, for a cluster in which
// current OpenYurt has the CRD of GroupVersion.
var SideBySide = schema.GroupVersion{Group: "apps.poolpatch.dev", Version: "v1alpha1"}

// InGroup returns GroupVersion or SideBySide, by its group.
func InGroup(group string) (schema.GroupVersion, error) {
	if group != GroupVersion.Group && group != SideBySide.Group {
		return schema.GroupVersion{}, fmt.Errorf("the API group must be %s or %s, not %q", GroupVersion.Group, SideBySide.Group, group)
	}
	return schema.GroupVersion{Group: group, Version: GroupVersion.Version}, nil
}

// AddToScheme registers this API's types under GroupVersion.
func AddToScheme(scheme *runtime.Scheme) error {
	AddToSchemeAs(scheme, GroupVersion)
	return nil
}

// AddToSchemeAs registers this API's types under GroupVersion or SideBySide. A scheme can have only one of the two.
func AddToSchemeAs(scheme *runtime.Scheme, groupVersion schema.GroupVersion) {
	scheme.AddKnownTypes(groupVersion, &YurtAppSet{}, &YurtAppSetList{})
	metav1.AddToGroupVersion(scheme, groupVersion)
}
