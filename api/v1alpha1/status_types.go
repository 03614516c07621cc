package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// YurtAppSetStatus says what is running, and what stands in the way.
type YurtAppSetStatus struct {
	// observedGeneration is the generation that this status describes. It is -1
	// until the operator has seen the set.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// replicas is the number of pods, in all pools.
	// +optional
	Replicas int32 `json:"replicas"`

	// readyReplicas is the number of pods that are ready, in all pools.
	// +optional
	ReadyReplicas int32 `json:"readyReplicas"`

	// updatedReplicas is the number of pods that match the spec, in all pools.
	// +optional
	UpdatedReplicas int32 `json:"updatedReplicas"`

	// selector is spec.selector, in the form that "kubectl get pods -l" takes.
	// +optional
	Selector string `json:"selector,omitempty"`

	// templateType is the kind of the workloads.
	// +optional
	TemplateType TemplateType `json:"templateType,omitempty"`

	// currentRevision names the last ControllerRevision that went through every wave.
	// +optional
	CurrentRevision string `json:"currentRevision,omitempty"`

	// updateRevision names the ControllerRevision of the present spec.
	// +optional
	UpdateRevision string `json:"updateRevision,omitempty"`

	// rollout is how far the latest rollout has come.
	// +optional
	Rollout *RolloutStatus `json:"rollout,omitempty"`

	// readyPools is the number of Ready pools out of those wanted, such as 2/3.
	// +optional
	ReadyPools string `json:"readyPools,omitempty"`

	// pools describes each pool, by name. At most 50 carry a message.
	// +optional
	// +listType=atomic
	Pools []PoolStatus `json:"pools,omitempty"`

	// poolReplicas is the number of pods that each pool's workload asks for.
	// +optional
	// +mapType=atomic
	PoolReplicas map[string]int32 `json:"poolReplicas,omitempty"`

	// warnings name what may be a mistake, but stops no pool. There are at most 20.
	// +optional
	// +listType=atomic
	Warnings []string `json:"warnings,omitempty"`

	// conditions are Ready, Reconciling and Stalled, which follow kstatus, and
	// PoolProvisioned, PoolUpdated and PoolFailure.
	// +optional
	// +listType=atomic
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// PoolStatus describes one pool.
type PoolStatus struct {
	// name is the name of the pool.
	// +optional
	Name string `json:"name,omitempty"`

	// workload is the name of the pool's workload.
	// +optional
	Workload string `json:"workload,omitempty"`

	// revision names the ControllerRevision that the pool is on.
	// +optional
	Revision string `json:"revision,omitempty"`

	// wave is the name of the pool's wave, if the set has waves.
	// +optional
	Wave string `json:"wave,omitempty"`

	// move is the pool's part in a rollout.
	// +optional
	Move *Move `json:"move,omitempty"`

	// replicas is the number of pods that the workload asks for.
	// +optional
	Replicas int32 `json:"replicas"`

	// readyReplicas is the number of its pods that are ready.
	// +optional
	ReadyReplicas int32 `json:"readyReplicas"`

	// phase is Ready, Progressing, Waiting, Paused, Offline, Removing or Failed.
	// +optional
	Phase PoolPhase `json:"phase,omitempty"`

	// since is when the pool entered this phase.
	// +optional
	Since metav1.Time `json:"since,omitzero"`

	// reason says why a pool has Failed: InvalidPatch, InvalidTemplate,
	// ApplyFailed, NameConflict, ImmutableField or ProgressDeadlineExceeded.
	// +optional
	Reason string `json:"reason,omitempty"`

	// message says what is wrong, or what the pool is waiting for.
	// +optional
	Message string `json:"message,omitempty"`
}

// PoolPhase sums up a pool in one word.
type PoolPhase string

// The phases of a pool.
const (
	PoolReady       PoolPhase = "Ready"
	PoolProgressing PoolPhase = "Progressing"
	PoolPaused      PoolPhase = "Paused"
	PoolWaiting     PoolPhase = "Waiting"
	PoolOffline     PoolPhase = "Offline"
	PoolRemoving    PoolPhase = "Removing"
	PoolFailed      PoolPhase = "Failed"
)

// The reasons for which a pool has failed.
const (
	ReasonInvalidPatch             = "InvalidPatch"
	ReasonInvalidTemplate          = "InvalidTemplate"
	ReasonApplyFailed              = "ApplyFailed"
	ReasonNameConflict             = "NameConflict"
	ReasonImmutableField           = "ImmutableField"
	ReasonProgressDeadlineExceeded = "ProgressDeadlineExceeded"
)

// The conditions of a set.
const (
	// ConditionReady is true when every wanted pool is Ready, Paused or Offline,
	// unless all are offline or the rollout waits for offline pools.
	ConditionReady = "Ready"
	// ConditionReconciling is true while the set is neither ready nor stalled.
	ConditionReconciling = "Reconciling"
	// ConditionStalled is true when a pool has failed in a way that retrying cannot fix.
	ConditionStalled = "Stalled"
	// ConditionPoolProvisioned is true when the wanted pools, and no others, have a workload.
	ConditionPoolProvisioned = "PoolProvisioned"
	// ConditionPoolUpdated is true when every wanted pool's workload has the wanted spec.
	ConditionPoolUpdated = "PoolUpdated"
	// ConditionPoolFailure is true when a pool has failed.
	ConditionPoolFailure = "PoolFailure"
)
