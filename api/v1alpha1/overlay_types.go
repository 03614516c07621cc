package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// PoolChoice picks pools. A pool is picked if either field matches it. With neither, every pool is.
type PoolChoice struct {
	// pools picks pools by name. With neither this nor poolSelector, every pool
	// is picked; an empty list picks none.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=2000
	// +kubebuilder:validation:items:MaxLength=63
	Pools []string `json:"pools,omitzero"`

	// poolSelector picks pools by their labels, beside those named in pools.
	// +optional
	PoolSelector *metav1.LabelSelector `json:"poolSelector,omitempty"`
}

// Overlay is one patch for many pools.
type Overlay struct {
	// name is a DNS label that no other overlay has.
	// +required
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// priority orders overlays: the lowest is applied first, so the highest wins.
	// Equal ones go in list order, which kustomize may change.
	// +optional
	Priority int32 `json:"priority,omitempty"`

	PoolChoice `json:",inline"`

	// target is the name of the entry of resources to patch. Left out, the workload is patched.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Target string `json:"target,omitempty"`

	// patch is a strategic merge patch, rooted at the target.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	Patch *runtime.RawExtension `json:"patch,omitempty"`

	// jsonPatch is an RFC 6902 patch, applied after patch.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	JSONPatch []JSONPatchOperation `json:"jsonPatch,omitempty"`

	// vars go over topology.vars, and under a pool's own.
	// +optional
	Vars map[string]string `json:"vars,omitempty"`

	// omit leaves the target, which must be a companion, out of these pools.
	// +optional
	Omit bool `json:"omit,omitempty"`
}

// Resource is a companion: an object of which each pool gets one, beside its workload.
type Resource struct {
	// name is a DNS label that no other resource has. Each object is named <set>-<name>-<pool>.
	// +required
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// template is a Service, ConfigMap, ServiceAccount, PodDisruptionBudget or
	// HorizontalPodAutoscaler, with its apiVersion and kind.
	// +required
	// +kubebuilder:pruning:PreserveUnknownFields
	Template runtime.RawExtension `json:"template"`
}
