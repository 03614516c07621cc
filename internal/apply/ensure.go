package apply

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/pkg/names"
)

// Ensure makes one object match what is wanted. cached is that object in the
// cache, or nil. When nothing has changed since the last pass, it makes no request.
func (p *Pass) Ensure(ctx context.Context, want Want, cached client.Object) Outcome {
	record := p.memory.of(want.Object.Name)
	if record.settled(want, cached) {
		return Outcome{Live: cached}
	}
	if outcome, resting := record.resting(want, cached, p.now); resting {
		return outcome
	}

	task := &task{Pass: p, want: want, record: record, Outcome: Outcome{Live: cached}}
	if err := p.inSlot(ctx, func() error { return task.run(ctx) }); err != nil {
		task.fail(err)
	} else {
		record.failures = 0
	}
	record.remember(want, cached, task.Outcome)
	return task.Outcome
}

// task is the work on one object in one pass.
type task struct {
	*Pass
	Outcome
	want   Want
	record *record
}

func (t *task) run(ctx context.Context) (err error) {
	if t.Live == nil || t.record.isAheadOf(t.Live) {
		if t.Live, err = t.lookUp(ctx, t.want.Object); err != nil {
			return err
		}
	}
	switch {
	case t.Live == nil:
		return t.create(ctx)
	case !metav1.IsControlledBy(t.Live, t.set):
		if conflict := t.foreign(t.Live, t.want.Pool); conflict != nil {
			t.Live = nil
			return conflict
		}
		// Giving an object an owner that is being deleted would get it collected.
		if err := t.confirmSet(); err != nil {
			return err
		}
	}
	if t.Live.GetDeletionTimestamp() != nil {
		t.Waiting = "it is being deleted, and will be created again once it is gone"
		return nil
	}
	return t.update(ctx)
}

func (t *task) create(ctx context.Context) error {
	if err := t.confirmSet(); err != nil {
		return err
	}
	wasThere := t.record.applied == t.want.version()
	if wasThere && t.postponeHealing("it was deleted") {
		return nil
	}
	if err := t.apply(ctx, t.want.manifest(nil)); err != nil {
		return err
	}
	if t.Action = Created; wasThere {
		t.healed("it was deleted")
	}
	return nil
}

func (t *task) update(ctx context.Context) error {
	if err := t.noticeAutoscaler(); err != nil {
		return err
	}
	manifest := t.want.manifest(t.Live)
	// Our memory outranks the stamps, which anyone can edit, and "kubectl rollout undo" does.
	if t.record.applied == t.want.version() || sameStamps(manifest, t.Live) {
		return t.heal(ctx, manifest)
	}
	if err := t.apply(ctx, manifest); err != nil {
		return err
	}
	t.Action = Updated
	return nil
}

// sameStamps reports whether live says that this is the manifest last applied to it.
func sameStamps(manifest *unstructured.Unstructured, live client.Object) bool {
	wanted, found := manifest.GetAnnotations(), live.GetAnnotations()
	return wanted[names.HashAnnotation] == found[names.HashAnnotation] &&
		wanted[names.ReplicasAnnotation] == found[names.ReplicasAnnotation]
}

// fail turns an error into the outcome, and chooses when to try again.
func (t *task) fail(err error) {
	t.Outcome = t.failed(t.record, t.want.Object.Kind.Kind, t.want.Object.Name, t.Live, err)
}

// failed is the outcome of an error on any object.
func (p *Pass) failed(record *record, kind, name string, live client.Object, err error) Outcome {
	record.failures++
	outcome := Outcome{Live: live, RetryAt: time.Now().Add(retryDelay(record.failures))}
	if isRace(err) && record.failures <= racesForgiven {
		outcome.Waiting = "it changed while it was being written; trying again"
		return outcome
	}
	outcome.Failure = classify(err)
	outcome.Failure.Message = fmt.Sprintf("%s %s: %s", kind, name, outcome.Failure.Message)
	return outcome
}
