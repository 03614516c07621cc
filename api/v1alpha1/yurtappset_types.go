package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// YurtAppSet runs one workload in each of many node pools: a template, and a
// patch for each pool.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.replicas,statuspath=.status.replicas,selectorpath=.status.selector
// +kubebuilder:resource:shortName=yas
// +kubebuilder:printcolumn:name="READY",type=integer,JSONPath=`.status.readyReplicas`,description="Pods that are ready, in all pools."
// +kubebuilder:printcolumn:name="WORKLOAD",type=string,JSONPath=`.status.templateType`,description="The kind of the workloads."
// +kubebuilder:printcolumn:name="POOLS",type=string,JSONPath=`.status.readyPools`,description="Pools that are ready, out of those wanted."
// +kubebuilder:printcolumn:name="STATUS",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`,description="Why the set is, or is not, ready."
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=`.metadata.creationTimestamp`,description="Time since the set was created."
type YurtAppSet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec says what to run, and where.
	// +required
	Spec YurtAppSetSpec `json:"spec"`

	// status says what is running, and what stands in the way.
	// +optional
	// +kubebuilder:default={"observedGeneration":-1}
	Status YurtAppSetStatus `json:"status,omitzero"`
}

// YurtAppSetList is a list of sets.
//
// +kubebuilder:object:root=true
type YurtAppSetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []YurtAppSet `json:"items"`
}

// YurtAppSetSpec says what to run, and where.
//
// +kubebuilder:validation:XValidation:rule="!has(self.replicas) || !has(self.workloadTemplate.daemonSetTemplate)",message="a set of DaemonSets has no replicas"
type YurtAppSetSpec struct {
	// selector selects the set's pods, and replaces the template's own selector.
	// Each workload selects by it and by its pool's name. It cannot be changed.
	// +required
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="selector is immutable"
	// +kubebuilder:validation:XValidation:rule="(has(self.matchLabels) && size(self.matchLabels) > 0) || (has(self.matchExpressions) && size(self.matchExpressions) > 0)",message="selector must have matchLabels or matchExpressions"
	Selector *metav1.LabelSelector `json:"selector"`

	// revisionHistoryLimit is how many older revisions of the set are kept, beside
	// those that pools are on; 10 if left out. When written, it is also each
	// workload's. A StatefulSet that already exists keeps the one it has.
	// +optional
	// +kubebuilder:validation:Minimum=0
	RevisionHistoryLimit *int32 `json:"revisionHistoryLimit,omitempty"`

	// workloadTemplate is the workload that every pool starts from.
	// +required
	WorkloadTemplate WorkloadTemplate `json:"workloadTemplate"`

	// replicas is a total, shared out among the pools by their weights. It is what
	// "kubectl scale" and an autoscaler of the set change.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Replicas *int32 `json:"replicas,omitempty"`

	// topology lists the pools, or says how to find them.
	// +optional
	Topology Topology `json:"topology,omitzero"`

	// overlays are patches for many pools each. They go before a pool's own patch.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	Overlays []Overlay `json:"overlays,omitempty"`

	// resources are companions: each pool gets one of each, beside its workload.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Resources []Resource `json:"resources,omitempty"`

	// poolRemoval says what becomes of the objects of a pool that leaves the set.
	// +optional
	PoolRemoval PoolRemoval `json:"poolRemoval,omitzero"`

	// rollout says how a change goes through the pools. Without it, every pool moves at once.
	// +optional
	Rollout *Rollout `json:"rollout,omitempty"`
}

// WorkloadTemplate holds exactly one template. Which one cannot be changed.
//
// The templates are raw, not typed: a wrongly typed value in one set must not
// stop the operator from decoding the list of all sets.
//
// +kubebuilder:validation:XValidation:rule="[has(self.deploymentTemplate), has(self.statefulSetTemplate), has(self.daemonSetTemplate)].exists_one(given, given)",message="exactly one of deploymentTemplate, statefulSetTemplate and daemonSetTemplate must be set"
// +kubebuilder:validation:XValidation:rule="has(self.deploymentTemplate) == has(oldSelf.deploymentTemplate) && has(self.statefulSetTemplate) == has(oldSelf.statefulSetTemplate)",message="the kind of workload is immutable; create another set for another kind"
type WorkloadTemplate struct {
	// deploymentTemplate is the metadata and spec of a Deployment.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	DeploymentTemplate *runtime.RawExtension `json:"deploymentTemplate,omitempty"`

	// statefulSetTemplate is the metadata and spec of a StatefulSet.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	StatefulSetTemplate *runtime.RawExtension `json:"statefulSetTemplate,omitempty"`

	// daemonSetTemplate is the metadata and spec of a DaemonSet.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	DaemonSetTemplate *runtime.RawExtension `json:"daemonSetTemplate,omitempty"`
}

// TemplateType is a kind of workload.
type TemplateType string

// The kinds of workload.
const (
	DeploymentTemplateType  TemplateType = "Deployment"
	StatefulSetTemplateType TemplateType = "StatefulSet"
	DaemonSetTemplateType   TemplateType = "DaemonSet"
)

// NewWorkloadTemplate returns the WorkloadTemplate of which Chosen gives these.
func NewWorkloadTemplate(kind TemplateType, template *runtime.RawExtension) WorkloadTemplate {
	switch kind {
	case DeploymentTemplateType:
		return WorkloadTemplate{DeploymentTemplate: template}
	case StatefulSetTemplateType:
		return WorkloadTemplate{StatefulSetTemplate: template}
	case DaemonSetTemplateType:
		return WorkloadTemplate{DaemonSetTemplate: template}
	}
	return WorkloadTemplate{}
}

// Chosen returns the template that is set, and its kind. It returns nil if none is.
func (w WorkloadTemplate) Chosen() (*runtime.RawExtension, TemplateType) {
	switch {
	case w.DeploymentTemplate != nil:
		return w.DeploymentTemplate, DeploymentTemplateType
	case w.StatefulSetTemplate != nil:
		return w.StatefulSetTemplate, StatefulSetTemplateType
	case w.DaemonSetTemplate != nil:
		return w.DaemonSetTemplate, DaemonSetTemplateType
	}
	return nil, ""
}

// PoolRemoval says what becomes of the objects of a pool that leaves the set.
type PoolRemoval struct {
	// policy is Delete (if left out), or Orphan, which leaves the workload
	// running with no owner.
	// +optional
	Policy RemovalPolicy `json:"policy,omitempty"`

	// gracePeriod is how long the workload is kept first, such as 30s or 1h30m.
	// Left out, it is 10m if the set uses discovery, or if two or more pools leave
	// and they outnumber those that stay; and 0s otherwise.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=48
	// +kubebuilder:validation:Pattern=`^(0|([0-9]{1,5}(\.[0-9]{1,3})?(h|m|s|ms)){1,4})$`
	GracePeriod *metav1.Duration `json:"gracePeriod,omitempty"`
}

// RemovalPolicy is what happens to a workload once its grace period is over.
//
// +kubebuilder:validation:Enum=Delete;Orphan
// +kubebuilder:validation:MaxLength=16
type RemovalPolicy string

// The removal policies.
const (
	RemovalDelete RemovalPolicy = "Delete"
	RemovalOrphan RemovalPolicy = "Orphan"
)
