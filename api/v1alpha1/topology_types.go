package v1alpha1

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Topology lists the pools, or says how to find them.
type Topology struct {
	// vars are the defaults of every pool's variables, read as $(pool.vars.NAME).
	// +optional
	Vars map[string]string `json:"vars,omitempty"`

	// discovery gives a pool for each value of a node label.
	// +optional
	Discovery *Discovery `json:"discovery,omitempty"`

	// pools each get one workload. Their names must differ.
	// ---
	// The list is atomic and must stay so: on a stored set, the first
	// server-side apply after a change to a map list would remove nothing.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=2000
	Pools []Pool `json:"pools,omitempty"`
}

// Discovery gives a pool for each value of a node label. A listed pool of the same name adds to it.
type Discovery struct {
	// labelKey is the node label whose values name the pools.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=317
	LabelKey string `json:"labelKey"`

	// nodeSelector limits the nodes that count, and that pods are placed on.
	// +optional
	NodeSelector *metav1.LabelSelector `json:"nodeSelector,omitempty"`

	// inheritLabels are node labels that become labels of the pool. A pool whose
	// nodes have different values for one fails.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=317
	InheritLabels []string `json:"inheritLabels,omitempty"`
}

// Pool is a group of nodes, and the ways in which its workload differs from the template.
//
// +kubebuilder:validation:XValidation:rule="!has(self.minReplicas) || !has(self.maxReplicas) || self.minReplicas <= self.maxReplicas",message="minReplicas must not be over maxReplicas"
type Pool struct {
	// name is a DNS label. The pool's workload is named <set>-<name>.
	// +required
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// nodeSelectorTerm selects the pool's nodes. It is added to every required
	// node-affinity term of the pods, after all patches.
	// +optional
	NodeSelectorTerm corev1.NodeSelectorTerm `json:"nodeSelectorTerm,omitzero"`

	// tolerations are added to those of the pods, after all patches.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`

	// replicas is the number of pods, unless the pool's patch gives another.
	// When no count is stated anywhere, the operator leaves the count alone.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Replicas *int32 `json:"replicas,omitempty"`

	// patch is a strategic merge patch, rooted at the workload, as for
	// "kubectl patch deployment".
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	Patch *runtime.RawExtension `json:"patch,omitempty"`

	// jsonPatch is an RFC 6902 patch, applied after patch.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	JSONPatch []JSONPatchOperation `json:"jsonPatch,omitempty"`

	// labels are for a poolSelector, and for $(pool.labels.KEY). They are not copied to objects.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// vars are the pool's own variables. They go over those of topology and of overlays.
	// +optional
	Vars map[string]string `json:"vars,omitempty"`

	// weight is the pool's claim on spec.replicas, beside the other pools'. It is 1 if left out.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10000
	Weight *int32 `json:"weight,omitempty"`

	// minReplicas is the least share of spec.replicas that the pool gets.
	// +optional
	// +kubebuilder:validation:Minimum=0
	MinReplicas *int32 `json:"minReplicas,omitempty"`

	// maxReplicas is the greatest share of spec.replicas that the pool gets.
	// +optional
	// +kubebuilder:validation:Minimum=0
	MaxReplicas *int32 `json:"maxReplicas,omitempty"`

	// paused means hands off: nothing of this pool is written or healed.
	// +optional
	Paused bool `json:"paused,omitempty"`
}

// JSONPatchOperation is one step of an RFC 6902 patch.
type JSONPatchOperation struct {
	// op is add, remove, replace, move, copy or test.
	// +required
	// +kubebuilder:validation:Enum=add;remove;replace;move;copy;test
	// +kubebuilder:validation:MaxLength=16
	Op string `json:"op"`

	// path is a JSON pointer into the workload, such as /spec/template/spec/tolerations/-.
	// +required
	// +kubebuilder:validation:MaxLength=1024
	Path string `json:"path"`

	// from is the JSON pointer that move and copy read.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	From string `json:"from,omitempty"`

	// value is any JSON value, null included, for add, replace and test.
	// +optional
	// +nullable
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Value json.RawMessage `json:"value,omitempty"`
}
