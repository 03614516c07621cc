package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Rollout says how a change goes through the pools.
type Rollout struct {
	// waves go one after another. A pool belongs to the first that picks it, and the rest go last.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Waves []Wave `json:"waves,omitempty"`

	// maxConcurrent is how many pools may be moving at once, as a number or a
	// percentage of the wave, in waves that set none. Left out, there is no bound.
	// +optional
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 && self <= 2000 : self.matches('^(100|[1-9][0-9]?)%$')",message="must be from 1 to 2000, or from 1% to 100%"
	MaxConcurrent *intstr.IntOrString `json:"maxConcurrent,omitempty"`

	// maxFailed is how many pools of a wave may fail without a halt, as a number
	// or a percentage of the wave. It is 0 if left out.
	// +optional
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 && self <= 2000 : self.matches('^(100|[1-9]?[0-9])%$')",message="must be from 0 to 2000, or from 0% to 100%"
	MaxFailed *intstr.IntOrString `json:"maxFailed,omitempty"`

	// window is when a pool may start to move. Left out, that is any time.
	// +optional
	Window *Window `json:"window,omitempty"`

	// progressDeadline is how long a pool may take to turn healthy before it has failed. It is 10m if left out.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=48
	// +kubebuilder:validation:Pattern=`^(0|([0-9]{1,5}(\.[0-9]{1,3})?(h|m|s|ms)){1,4})$`
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be at least 1s"
	ProgressDeadline *metav1.Duration `json:"progressDeadline,omitempty"`

	// offlinePools is Skip (if left out), to pass by a pool whose nodes are all NotReady
	// and move it when it returns; or Wait, to hold its wave until then.
	// +optional
	OfflinePools OfflinePolicy `json:"offlinePools,omitempty"`
}

// Wave is a group of pools that move together.
type Wave struct {
	// name is a DNS label that no other wave has.
	// +required
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	PoolChoice `json:",inline"`

	// maxConcurrent is how many pools may be moving at once, as a number or a percentage of this wave.
	// +optional
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 && self <= 2000 : self.matches('^(100|[1-9][0-9]?)%$')",message="must be from 1 to 2000, or from 1% to 100%"
	MaxConcurrent *intstr.IntOrString `json:"maxConcurrent,omitempty"`

	// soak is how long this wave must stay healthy before the next starts.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=48
	// +kubebuilder:validation:Pattern=`^(0|([0-9]{1,5}(\.[0-9]{1,3})?(h|m|s|ms)){1,4})$`
	Soak *metav1.Duration `json:"soak,omitempty"`

	// approval is Automatic (if left out), or Manual, to wait before this wave for the
	// annotation poolpatch.dev/approve: <status.rollout.id>/<name>.
	// +optional
	Approval Approval `json:"approval,omitempty"`
}

// LastWave is the name of the wave of the pools that no other picks. No wave of the user's can have it.
const LastWave = "(rest)"

// Window is a time of each day, by the clock on the wall.
//
// +kubebuilder:validation:XValidation:rule="self.start != self.end",message="start and end must differ"
type Window struct {
	// start is when it opens, such as "23:00".
	// +required
	// +kubebuilder:validation:MaxLength=5
	// +kubebuilder:validation:Pattern=`^([01][0-9]|2[0-3]):[0-5][0-9]$`
	Start string `json:"start"`

	// end is when it closes. If that is before start, it is on the next day.
	// +required
	// +kubebuilder:validation:MaxLength=5
	// +kubebuilder:validation:Pattern=`^([01][0-9]|2[0-3]):[0-5][0-9]$`
	End string `json:"end"`

	// timeZone is a name such as Europe/Oslo, and may have variables. It is UTC if left out.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	TimeZone string `json:"timeZone,omitempty"`
}

// Approval says whether a wave waits for a person.
//
// +kubebuilder:validation:Enum=Automatic;Manual
// +kubebuilder:validation:MaxLength=16
type Approval string

// The kinds of approval.
const (
	ApprovalAutomatic Approval = "Automatic"
	ApprovalManual    Approval = "Manual"
)

// OfflinePolicy says what a rollout does about an offline pool.
//
// +kubebuilder:validation:Enum=Skip;Wait
// +kubebuilder:validation:MaxLength=16
type OfflinePolicy string

// The offline policies.
const (
	OfflineSkip OfflinePolicy = "Skip"
	OfflineWait OfflinePolicy = "Wait"
)

// RolloutStatus is how far the latest rollout has come. With each pool's move, it is all of a rollout's state.
type RolloutStatus struct {
	// id names the rollout in approvals and promotions. It never repeats.
	// +optional
	ID string `json:"id,omitempty"`

	// phase is Progressing, Waiting, Soaking, AwaitingApproval, Paused, Held, Halted or Complete.
	// +optional
	Phase RolloutPhase `json:"phase,omitempty"`

	// wave is the first wave that has not been passed.
	// +optional
	Wave string `json:"wave,omitempty"`

	// approved is whether that wave has had its manual approval.
	// +optional
	Approved bool `json:"approved,omitempty"`

	// healthySince is when that wave's soak began.
	// +optional
	HealthySince metav1.Time `json:"healthySince,omitzero"`

	// message says what the rollout is waiting for.
	// +optional
	Message string `json:"message,omitempty"`
}

// RolloutPhase sums up a rollout in one word.
type RolloutPhase string

// The phases of a rollout.
const (
	RolloutProgressing      RolloutPhase = "Progressing"
	RolloutWaiting          RolloutPhase = "Waiting"
	RolloutSoaking          RolloutPhase = "Soaking"
	RolloutAwaitingApproval RolloutPhase = "AwaitingApproval"
	RolloutPaused           RolloutPhase = "Paused"
	RolloutHeld             RolloutPhase = "Held"
	RolloutHalted           RolloutPhase = "Halted"
	RolloutComplete         RolloutPhase = "Complete"
)

// Move is one pool's part in a rollout, until its wave has been passed and it is healthy.
type Move struct {
	// from is the hash that the pool had before.
	// +optional
	From string `json:"from,omitempty"`

	// to is the hash that it is to have.
	// +optional
	To string `json:"to,omitempty"`

	// gate is what it waits for, beside a slot. Wave: its wave and its window. Passed
	// (its wave went by without it) or Nodes (node labels caused it): its window.
	// Mend (the rollout broke it, and this is a fix or a revert): nothing.
	// +optional
	Gate MoveGate `json:"gate,omitempty"`

	// state is Pending, Moving, Failed or Done.
	// +optional
	State MoveState `json:"state,omitempty"`

	// since is the time from which its progress deadline runs.
	// +optional
	Since metav1.Time `json:"since,omitzero"`
}

// MoveGate is what a move waits for.
type MoveGate string

// The gates.
const (
	GateWave   MoveGate = "Wave"
	GateMend   MoveGate = "Mend"
	GatePassed MoveGate = "Passed"
	GateNodes  MoveGate = "Nodes"
)

// MoveState is how far a move has come.
type MoveState string

// The states of a move.
const (
	MovePending MoveState = "Pending"
	MoveMoving  MoveState = "Moving"
	MoveFailed  MoveState = "Failed"
	MoveDone    MoveState = "Done"
)
