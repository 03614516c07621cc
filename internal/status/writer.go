package status

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/apply"
	"github.com/poolpatch/poolpatch/pkg/names"
)

// interval is the least time between two writes of one generation's status.
// Each write stores the whole set again, however little has changed.
const interval = time.Second

// Writer is the one place where status and events are written.
type Writer struct {
	Client client.Client
	Events events.EventRecorder
}

// Memory is the last status written for one set, which the cache may not show yet.
// The zero value is ready to use.
type Memory struct {
	status          v1alpha1.YurtAppSetStatus
	resourceVersion string
	at              time.Time
}

// Latest returns the newest status that we know of.
func (m *Memory) Latest(set *v1alpha1.YurtAppSet) v1alpha1.YurtAppSetStatus {
	if m.isAheadOf(set) {
		return m.status
	}
	m.status = v1alpha1.YurtAppSetStatus{}
	return set.Status
}

func (m *Memory) isAheadOf(set *v1alpha1.YurtAppSet) bool {
	order, err := resourceversion.CompareResourceVersion(m.resourceVersion, set.ResourceVersion)
	return err == nil && order > 0
}

// Publish writes the status for a report, if it differs, and then the events
// for what changed. If it is too soon to write, it returns when to call again.
func (w *Writer) Publish(ctx context.Context, set *v1alpha1.YurtAppSet, memory *Memory, report Report) (retryAt time.Time, err error) {
	defer w.announceWrites(ctx, set, report.Changes) // They were made, whatever becomes of the status.
	now, previous := time.Now(), memory.Latest(set)
	status := Compute(set, previous, report, now)
	if equality.Semantic.DeepEqual(status, previous) {
		return time.Time{}, nil
	}
	if due := memory.at.Add(interval); now.Before(due) && !urgent(previous, status) {
		return due, nil
	}
	err = w.Store(ctx, set, memory, status)
	if apierrors.IsConflict(err) { // The set has changed, though perhaps in no way that starts a pass.
		return now.Add(interval / 10), nil
	}
	return time.Time{}, client.IgnoreNotFound(err)
}

// urgent reports whether a status has news that must not wait: a new generation,
// or a turn in the rollout, which the next pass will plan from.
func urgent(previous, status v1alpha1.YurtAppSetStatus) bool {
	turn := func(s v1alpha1.YurtAppSetStatus) v1alpha1.RolloutStatus {
		rollout := ptr.Deref(s.Rollout, v1alpha1.RolloutStatus{})
		rollout.Message = ""
		return rollout
	}
	return previous.ObservedGeneration != status.ObservedGeneration || !equality.Semantic.DeepEqual(turn(previous), turn(status))
}

// Store writes a status now. One with a rollout is refused if the set has
// changed since it was read, so no step is ever taken on a stale spec or state.
func (w *Writer) Store(ctx context.Context, set *v1alpha1.YurtAppSet, memory *Memory, status v1alpha1.YurtAppSetStatus) error {
	previous, basedOn := memory.Latest(set), ""
	if status.Rollout != nil {
		if basedOn = set.ResourceVersion; memory.isAheadOf(set) {
			basedOn = memory.resourceVersion
		}
	}
	resourceVersion, err := w.write(ctx, set, basedOn, status)
	if err != nil {
		return fmt.Errorf("writing the status: %w", err)
	}
	*memory = Memory{status: status, resourceVersion: resourceVersion, at: time.Now()}
	w.announceChanges(ctx, set, previous, status)
	return nil
}

type statusApply struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        struct {
		Name            string    `json:"name"`
		UID             types.UID `json:"uid"`
		ResourceVersion string    `json:"resourceVersion,omitempty"`
	} `json:"metadata"`
	Status v1alpha1.YurtAppSetStatus `json:"status"`
}

func (w *Writer) write(ctx context.Context, set *v1alpha1.YurtAppSet, basedOn string, status v1alpha1.YurtAppSetStatus) (resourceVersion string, err error) {
	kind, err := w.Client.GroupVersionKindFor(set)
	if err != nil {
		return "", err
	}
	body := statusApply{Status: status}
	body.SetGroupVersionKind(kind)
	body.Metadata.Name, body.Metadata.UID, body.Metadata.ResourceVersion = set.Name, set.UID, basedOn
	patch, err := apply.Patch(body)
	if err != nil {
		return "", err
	}
	// Asking for metadata alone spares us decoding the whole set from the answer.
	result := &metav1.PartialObjectMetadata{TypeMeta: body.TypeMeta, ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace, Name: set.Name}}
	err = w.Client.Status().Patch(ctx, result, patch, client.FieldOwner(names.FieldManager), client.ForceOwnership)
	return result.ResourceVersion, err
}
