package apply

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/adoption"
	"github.com/poolpatch/poolpatch/pkg/names"
	"github.com/poolpatch/poolpatch/pkg/overlay"
)

// mode is how far a task goes.
type mode int

const (
	forReal mode = iota
	// rehearsal makes every write a dry run.
	rehearsal
	// onlyIfEqual adopts a workload whose spec is as wanted, and otherwise does nothing.
	onlyIfEqual
)

// ensure makes one object match what is wanted, or for a rehearsal, finds out
// whether it could. When nothing has changed since the last pass, it makes no request.
func (p *Pass) ensure(ctx context.Context, want Want, cached client.Object, mode mode) Outcome {
	record := p.memory.of(KeyOf(want.Object))
	if record.settled(want, cached) {
		return Outcome{Live: cached}
	}
	if outcome, resting := record.resting(want, cached, p.now); resting {
		return outcome
	}

	task := &task{Pass: p, want: want, record: record, mode: mode, Outcome: Outcome{Live: cached}}
	if err := p.inSlot(ctx, func() error { return task.run(ctx) }); err != nil {
		task.Outcome = failed(record, task.Live, err)
	} else if mode != rehearsal {
		record.failures, record.outages = 0, 0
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
	mode   mode
}

func (t *task) run(ctx context.Context) (err error) {
	if t.Live == nil || t.record.isAheadOf(t.Live) {
		if t.Live, err = t.lookUp(ctx, t.want.Object); err != nil {
			return err
		}
	}
	switch {
	case t.Live == nil && t.mode == onlyIfEqual:
		return errOvertaken
	case t.Live == nil:
		return t.create(ctx)
	case !metav1.IsControlledBy(t.Live, t.set):
		if refusal := adoption.Refusal(t.set, t.Live, t.want.Pool); refusal != "" {
			t.Live = nil
			return &Failure{Reason: v1alpha1.ReasonNameConflict, Lasting: true, Message: refusal}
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
	if t.mode == rehearsal {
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

func (t *task) update(ctx context.Context) (err error) {
	if err := t.noticeAutoscaler(); err != nil {
		return err
	}
	manifest := t.want.manifest(t.Live)
	t.retainClaims(manifest)
	action, asAdopted := Updated, t.Live.GetAnnotations()[names.PodsAsAdoptedAnnotation] == "true"
	if t.isAdopting() {
		if err := t.fold(ctx, manifest); err != nil {
			return err
		}
		action, asAdopted = Adopted, true
	} else if t.mode != rehearsal && t.wasApplied(manifest) {
		if asAdopted {
			carryOver(manifest, t.Live, t.set)
		}
		return t.heal(ctx, manifest)
	}

	equal := false
	if asAdopted {
		if manifest, equal, err = t.choose(ctx, manifest); err != nil {
			return err
		}
	}
	switch {
	case t.mode == rehearsal:
		return t.rehearse(ctx, manifest)
	case t.mode == onlyIfEqual && !equal:
		return nil
	}
	if err := t.apply(ctx, manifest); err != nil {
		return err
	}
	t.Action = action
	return nil
}

// wasApplied reports whether this is the manifest that was last applied to the live object.
func (t *task) wasApplied(manifest *unstructured.Unstructured) bool {
	wanted, found := overlay.Lookup(manifest.Object, "metadata", "annotations"), t.Live.GetAnnotations()
	same := func(key string) bool { value, _ := wanted[key].(string); return value == found[key] }
	// Our memory outranks the stamps, which anyone can edit, and "kubectl rollout undo" does.
	return same(names.ClaimsRetainedAnnotation) && (t.record.applied == t.want.version() || same(names.HashAnnotation) && same(names.ReplicasAnnotation))
}

// failed turns an error into an outcome, and chooses when to try again.
func failed(record *record, live client.Object, err error) Outcome {
	record.failures++
	outcome := Outcome{Live: live, RetryAt: time.Now().Add(retryDelay(record.failures))}
	if isOutage(err) {
		record.outages++
	}
	switch forgiven := record.failures-record.outages <= slipsForgiven; {
	case isRace(err) && forgiven:
		outcome.Waiting = "it changed while it was being written; trying again"
	case isOutage(err), isSlip(err) && forgiven:
		outcome.Waiting = "the API server did not take it; trying again: " + err.Error()
	default:
		outcome.Failure = classify(err)
	}
	return outcome
}
