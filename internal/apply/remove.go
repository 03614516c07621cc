package apply

import (
	"context"
	"encoding/json"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/names"
)

// smallPatch names single keys and entries, so it cannot undo another writer's.
type smallPatch struct {
	Metadata patchedMetadata `json:"metadata"`
	Spec     struct {
		Replicas *int32 `json:"replicas"`
	} `json:"spec,omitzero"`
}

type patchedMetadata struct {
	UID             types.UID                   `json:"uid,omitempty"`
	ResourceVersion string                      `json:"resourceVersion,omitempty"`
	Annotations     map[string]*string          `json:"annotations,omitempty"`
	OwnerReferences []droppedOwner              `json:"ownerReferences,omitempty"`
	ManagedFields   []metav1.ManagedFieldsEntry `json:"managedFields,omitempty"`
}

type droppedOwner struct {
	UID       types.UID `json:"uid"`
	Directive string    `json:"$patch"`
}

// AbsentSince returns when a workload's pool was first seen to have left, or zero.
func AbsentSince(live client.Object) time.Time {
	since, err := time.Parse(time.RFC3339, live.GetAnnotations()[names.AbsentSinceAnnotation])
	if err != nil {
		return time.Time{}
	}
	return since
}

// MarkAbsent records on a workload when its pool left, so that a restart does not reset the clock.
func (p *Pass) MarkAbsent(ctx context.Context, key Key, live client.Object, since time.Time) Outcome {
	if !AbsentSince(live).IsZero() {
		return Outcome{Live: live}
	}
	stamp := since.UTC().Format(time.RFC3339Nano)
	return p.change(ctx, key, live, "mark", func(record *record) error {
		return p.patchMetadata(ctx, record, live, patchedMetadata{Annotations: map[string]*string{names.AbsentSinceAnnotation: &stamp}})
	})
}

// MarkPresent cancels MarkAbsent.
func (p *Pass) MarkPresent(ctx context.Context, key Key, live client.Object) Outcome {
	if _, marked := live.GetAnnotations()[names.AbsentSinceAnnotation]; !marked {
		return Outcome{Live: live}
	}
	return p.change(ctx, key, live, "unmark", func(record *record) error {
		return p.patchMetadata(ctx, record, live, patchedMetadata{Annotations: map[string]*string{names.AbsentSinceAnnotation: nil}})
	})
}

// Remove deletes or orphans an object that is no longer wanted.
func (p *Pass) Remove(ctx context.Context, key Key, live client.Object, policy v1alpha1.RemovalPolicy) Outcome {
	if live.GetDeletionTimestamp() != nil {
		return Outcome{Live: live, Waiting: "it is being deleted"}
	}
	var done Action
	outcome := p.change(ctx, key, live, "remove"+string(policy), func(record *record) (err error) {
		if err := p.confirmSet(); err != nil {
			return err
		}
		action := Deleted
		if policy == v1alpha1.RemovalOrphan {
			action, err = Orphaned, p.patchMetadata(ctx, record, live, patchedMetadata{
				Annotations:     map[string]*string{names.AbsentSinceAnnotation: nil},
				OwnerReferences: []droppedOwner{{p.set.UID, "delete"}},
			})
		} else {
			err = p.cached.Delete(ctx, live.DeepCopyObject().(client.Object),
				client.Preconditions{UID: new(live.GetUID())}, client.PropagationPolicy(metav1.DeletePropagationBackground))
		}
		if err == nil {
			done = action
		}
		return client.IgnoreNotFound(err)
	})
	if outcome.Done() {
		return Outcome{Action: done}
	}
	return outcome
}

// change makes one small write to an object, with the back-off that ensure has.
// It is made once, however many passes go by before the cache shows it.
func (p *Pass) change(ctx context.Context, key Key, live client.Object, what string, write func(*record) error) Outcome {
	record := p.memory.of(key)
	attempt := attempt{what: what, uid: live.GetUID(), generation: live.GetGeneration()}
	if record.changed == attempt && record.changedFrom == live.GetResourceVersion() {
		return Outcome{Live: live}
	}
	if outcome, resting := record.restingAfter(attempt, live, p.now); resting {
		return outcome
	}
	if err := p.inSlot(ctx, func() error { return write(record) }); err != nil {
		record.last, record.outcome = attempt, failed(record, live, err)
		return record.outcome
	}
	record.changed, record.changedFrom, record.failures, record.outages = attempt, live.GetResourceVersion(), 0, 0
	record.applied = version{} // If the pool comes back, that is a creation, not a repair.
	return Outcome{Live: live}
}

func (p *Pass) patchMetadata(ctx context.Context, record *record, live client.Object, metadata patchedMetadata) error {
	return p.patch(ctx, record, live, smallPatch{Metadata: metadata})
}

func (p *Pass) patch(ctx context.Context, record *record, live client.Object, patch smallPatch) error {
	patch.Metadata.UID = live.GetUID()
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	result := live.DeepCopyObject().(client.Object)
	if err := p.cached.Patch(ctx, result, client.RawPatch(types.StrategicMergePatchType, body), asUs); err != nil {
		return err
	}
	record.written = result.GetResourceVersion()
	return nil
}
