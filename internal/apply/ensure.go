package apply

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/pkg/names"
)

// ensure makes one object match what is wanted, or for a rehearsal, finds out
// whether it could. When nothing has changed since the last pass, it makes no request.
func (p *Pass) ensure(ctx context.Context, want Want, cached client.Object, rehearsal bool) Outcome {
	record := p.memory.of(KeyOf(want.Object))
	if record.settled(want, cached) {
		return Outcome{Live: cached}
	}
	if outcome, resting := record.resting(want, cached, p.now); resting {
		return outcome
	}

	task := &task{Pass: p, want: want, record: record, rehearsal: rehearsal, Outcome: Outcome{Live: cached}}
	if err := p.inSlot(ctx, func() error { return task.run(ctx) }); err != nil {
		task.Outcome = failed(record, task.Live, err)
	} else if !rehearsal {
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
	// rehearsal makes every write a dry run.
	rehearsal bool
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
	if t.rehearsal {
		return t.rehearse(ctx, t.want.manifest(nil))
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
	if t.rehearsal {
		return t.rehearse(ctx, manifest)
	}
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

// failed turns an error into an outcome, and chooses when to try again.
func failed(record *record, live client.Object, err error) Outcome {
	record.failures++
	outcome := Outcome{Live: live, RetryAt: time.Now().Add(retryDelay(record.failures))}
	if isRace(err) && record.failures <= racesForgiven {
		outcome.Waiting = "it changed while it was being written; trying again"
		return outcome
	}
	outcome.Failure = classify(err)
	return outcome
}
