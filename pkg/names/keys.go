package names

import "strings"

// Prefix starts every label and annotation key of our own.
const Prefix = "poolpatch.dev/"

// Labels.
const (
	// PoolLabel names the pool, on a workload, in its selector and on its pods.
	// The key is yurt-app-manager's, so that selectors written for it still work.
	PoolLabel = "apps.openyurt.io/pool-name"
	// SetLabel names the set, on a workload. Its value is LabelValue of the set's name.
	SetLabel = Prefix + "set"
	// RevisionFormatLabel marks a ControllerRevision as ours, and gives the version of its data.
	RevisionFormatLabel = Prefix + "revision-format"
	// PredecessorRevisionLabel is what yurt-app-manager and OpenYurt put on pods. We never add it.
	PredecessorRevisionLabel = "apps.openyurt.io/controller-revision-hash"
)

// Annotations that the operator writes on a workload.
const (
	// HashAnnotation is the Hash of what was last applied, less the replica count.
	HashAnnotation = Prefix + "hash"
	// ReplicasAnnotation is the count that the set last stated, and whether the
	// operator enforces it: "3", "ceded:3" or "unmanaged".
	ReplicasAnnotation = Prefix + "replicas"
	// ConfigHashAnnotation, on the pod template, is the Hash of the companion ConfigMaps that the pods use.
	ConfigHashAnnotation = Prefix + "config-hash"
	// AbsentSinceAnnotation is when the pool was first seen to have left the set, in RFC 3339.
	AbsentSinceAnnotation = Prefix + "absent-since"
	// PoolAnnotation names the pool of an adopted workload whose selector does not.
	PoolAnnotation = Prefix + "pool"
	// PodsAsAdoptedAnnotation is "true" while the pod template keeps what it would take a restart to tidy.
	PodsAsAdoptedAnnotation = Prefix + "pods-as-adopted"
	// ClaimsRetainedAnnotation is "true" while an adopted StatefulSet retains claims that the set would have deleted.
	ClaimsRetainedAnnotation = Prefix + "claims-retained"
)

// AdoptByAnnotation is written by users, as <set>/<pool>, on an object that they want that pool to take over.
const AdoptByAnnotation = Prefix + "adopt-by"

// AdoptingPool returns the pool of the named set that the annotations offer their object to, or "".
func AdoptingPool(annotations map[string]string, set string) string {
	if to, pool, _ := strings.Cut(annotations[AdoptByAnnotation], "/"); to == set {
		return pool
	}
	return ""
}

// Annotations that users write on a set.
const (
	// AllowUnknownFieldsAnnotation, when "true", leaves fields that we do not know to the API server.
	AllowUnknownFieldsAnnotation = Prefix + "allow-unknown-fields"
	// PausedAnnotation, when "true", starts no further pool. On a workload it means hands off that pool.
	PausedAnnotation = Prefix + "paused"
	// ApproveAnnotation, as <rollout id>/<wave>, approves one wave of one rollout.
	ApproveAnnotation = Prefix + "approve"
	// PromoteAnnotation, as <rollout id>, lifts that rollout's waves, soaks, approvals and windows.
	PromoteAnnotation = Prefix + "promote"
)

// IsPaused reports whether the annotations of a set or a workload pause it.
func IsPaused(annotations map[string]string) bool { return annotations[PausedAnnotation] == "true" }

// Field managers.
const (
	// FieldManager owns the fields that the set renders.
	FieldManager = "poolpatch"
	// HandOverManager holds a replica count that the operator has stopped managing.
	HandOverManager = "poolpatch-handover"
)
