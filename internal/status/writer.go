package status

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/apply"
	"github.com/poolpatch/poolpatch/pkg/names"
)

// interval is the least time between two writes of a set's status.
// Each write stores the whole set again, however little has changed.
const interval = time.Second

// Writer is the one place where status and events are written.
type Writer struct {
	Client client.Client
	Events events.EventRecorder
}

// Memory is what the cache does not show of one set's status. The zero value is ready to use.
type Memory struct {
	// written is the last that was written, until the cache has its resourceVersion.
	written         *v1alpha1.YurtAppSetStatus
	resourceVersion string
	// held is one that it was too soon to write, or nil.
	held *v1alpha1.YurtAppSetStatus
	due  time.Time
}

// Latest returns the newest status that we know of, which may not be stored yet.
func (m *Memory) Latest(set *v1alpha1.YurtAppSet) v1alpha1.YurtAppSetStatus {
	if stored, _ := m.stored(set); m.held == nil {
		return stored
	}
	return *m.held
}

// Due returns when the status may next be written.
func (m *Memory) Due() time.Time { return m.due }

func (m *Memory) stored(set *v1alpha1.YurtAppSet) (status v1alpha1.YurtAppSetStatus, resourceVersion string) {
	if m.written != nil && apply.IsNewer(m.resourceVersion, set) {
		return *m.written, m.resourceVersion
	}
	m.written = nil
	return set.Status, set.ResourceVersion
}

// Publish writes the status for a report, if it differs, and then the events
// for what changed. If it is too soon to write, it returns when to call again.
func (w *Writer) Publish(ctx context.Context, set *v1alpha1.YurtAppSet, memory *Memory, report Report) (retryAt time.Time, err error) {
	defer w.announceWrites(ctx, set, report.Changes) // They were made, whatever becomes of the status.
	now := time.Now()
	status := Compute(set, memory.Latest(set), report, now)
	if stored, _ := memory.stored(set); equal(status, stored) {
		memory.held = nil
		return time.Time{}, nil
	}
	if now.Before(memory.due) {
		memory.held = &status
		return memory.due, nil
	}
	err = w.Store(ctx, set, memory, status)
	if apierrors.IsConflict(err) { // The set has changed, though perhaps in no way that starts a pass.
		return now.Add(interval / 10), nil
	}
	return time.Time{}, client.IgnoreNotFound(err)
}

// equal is equality.Semantic, less the cost of reflecting on thousands of pools in every pass.
func equal(a, b v1alpha1.YurtAppSetStatus) bool {
	same := maps.Equal(a.PoolReplicas, b.PoolReplicas) && slices.EqualFunc(a.Pools, b.Pools, func(a, b v1alpha1.PoolStatus) bool {
		same := a.Since.Equal(&b.Since) && (a.Move == b.Move || equality.Semantic.DeepEqual(a.Move, b.Move))
		a.Since, a.Move = b.Since, b.Move
		return same && a == b
	})
	a.Pools, a.PoolReplicas, b.Pools, b.PoolReplicas = nil, nil, nil, nil
	return same && equality.Semantic.DeepEqual(a, b)
}

// Store writes a status now. One with a rollout is refused if the set has
// changed since it was read, so no step is ever taken on a stale spec or state.
func (w *Writer) Store(ctx context.Context, set *v1alpha1.YurtAppSet, memory *Memory, status v1alpha1.YurtAppSetStatus) error {
	status = fit(set, status)
	previous, basedOn := memory.stored(set)
	if status.Rollout == nil {
		basedOn = ""
	}
	start := time.Now()
	resourceVersion, err := w.write(ctx, set, basedOn, status)
	if err != nil {
		memory.held = nil // The write may have landed all the same, or another leader's may have. Only the cluster can say.
		return fmt.Errorf("writing the status: %w", err)
	}
	// However large the set, it takes at most half of one request's worth of the API server.
	*memory = Memory{written: &status, resourceVersion: resourceVersion, due: time.Now().Add(min(max(interval, time.Since(start)), 5*interval))}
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
	data, err := json.Marshal(body)
	if err != nil {
		return "", err
	}
	// Asking for metadata alone spares us decoding the whole set from the answer.
	result := &metav1.PartialObjectMetadata{TypeMeta: body.TypeMeta, ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace, Name: set.Name}}
	err = w.Client.Status().Patch(ctx, result, apply.Patch(data), client.FieldOwner(names.FieldManager), client.ForceOwnership)
	return result.ResourceVersion, err
}
