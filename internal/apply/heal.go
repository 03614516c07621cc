package apply

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/pkg/schema"
)

// heal applies a manifest that has been applied before, if that would mend something.
//
// A difference from the live object is not proof of that: the server normalises
// values, and admission webhooks rewrite them. Only a dry run can tell.
func (t *task) heal(ctx context.Context, manifest *unstructured.Unstructured) error {
	seen, err := t.uncovered(manifest)
	if err != nil {
		return err
	}
	fine := t.record.vouchesFor(t.want, t.Live) && (len(seen) == 0 || reflect.DeepEqual(seen, t.record.tolerated))
	if !fine {
		all, err := t.differences(manifest)
		if err != nil {
			return err
		}
		fine = len(all) == 0
	}
	if fine {
		t.record.accept(t.want, t.Live, seen)
		return nil
	}

	live, drifted, err := t.dryRun(ctx, manifest)
	if err != nil {
		return err
	}
	if len(drifted) == 0 {
		if live.GetGeneration() != t.Live.GetGeneration() {
			return errOvertaken // The verdict is on a newer object than the one that we would file it under.
		}
		t.record.accept(t.want, t.Live, seen)
		return nil
	}
	damage := describeDamage(live, drifted)
	if t.postponeHealing(damage) {
		return nil
	}
	if err := t.apply(ctx, manifest); err != nil {
		return err
	}
	t.healed(damage)
	return nil
}

// dryRun returns the live object, and those of our fields in it that applying would change.
// Other fields do not count: a webhook may well stamp each write with the time.
func (t *task) dryRun(ctx context.Context, manifest *unstructured.Unstructured) (*unstructured.Unstructured, []difference, error) {
	live, err := t.readWhole(ctx)
	if err != nil {
		return nil, nil, err
	}
	objectType := schema.Of(t.Live)
	before := compare(objectType, manifest.Object, live.Object)
	if len(before) == 0 {
		return live, nil, nil
	}
	result := live.DeepCopy()
	if err := t.send(ctx, manifest, result, asUs, client.ForceOwnership, client.DryRunAll); apierrors.IsInvalid(err) {
		return live, before, nil // The real apply may get past this, or will report it.
	} else if err != nil {
		return nil, nil, err
	}
	after := compare(objectType, manifest.Object, result.Object)
	return live, slices.DeleteFunc(before, func(d difference) bool {
		return slices.ContainsFunc(after, func(other difference) bool { return reflect.DeepEqual(d, other) })
	}), nil
}

// accept remembers that the live object is as good as applying manifest can make it.
func (t *task) accept(manifest *unstructured.Unstructured) error {
	seen, err := t.uncovered(manifest)
	if err == nil {
		t.record.accept(t.want, t.Live, seen)
	}
	return err
}

// uncovered returns the differences that can come and go while the generation stays.
// For a workload those are in its metadata, which is far less work to compare than the whole.
func (t *task) uncovered(manifest *unstructured.Unstructured) ([]difference, error) {
	if t.Live.GetGeneration() == 0 {
		return t.differences(manifest)
	}
	live := &unstructured.Unstructured{}
	live.SetNamespace(t.Live.GetNamespace())
	live.SetName(t.Live.GetName())
	live.SetUID(t.Live.GetUID())
	live.SetLabels(t.Live.GetLabels())
	live.SetAnnotations(t.Live.GetAnnotations())
	live.SetFinalizers(t.Live.GetFinalizers())
	live.SetOwnerReferences(t.Live.GetOwnerReferences())
	return compare(schema.Of(t.Live), map[string]any{"metadata": manifest.Object["metadata"]}, live.Object), nil
}

func (t *task) differences(manifest *unstructured.Unstructured) ([]difference, error) {
	live, err := runtime.DefaultUnstructuredConverter.ToUnstructured(t.Live)
	if err != nil {
		return nil, err
	}
	return compare(schema.Of(t.Live), manifest.Object, live), nil
}

// postponeHealing keeps a fight with another controller from running hot.
func (t *task) postponeHealing(damage string) bool {
	at := t.record.nextHeal()
	if !time.Now().Before(at) {
		return false
	}
	t.Waiting = fmt.Sprintf("%s, again; it will be put back at %s", damage, at.UTC().Format(time.RFC3339))
	t.RetryAt = at
	return true
}

func (t *task) healed(damage string) {
	t.Action, t.Detail = Healed, damage
	t.record.countHeal(time.Now())
}

// describeDamage reads like `spec.replicas was changed by kubectl`.
func describeDamage(live *unstructured.Unstructured, drifted []difference) string {
	const most = 3
	var parts []string
	for _, d := range drifted[:min(len(drifted), most)] {
		verb, by := "changed", "another writer"
		if d.live == nil {
			verb = "removed"
		}
		if managers := OtherManagers(live, d.path); len(managers) > 0 {
			by = strings.Join(managers, " and ")
		}
		parts = append(parts, fmt.Sprintf("%s was %s by %s", d.path, verb, by))
	}
	if len(drifted) > most {
		parts = append(parts, fmt.Sprintf("and %d more", len(drifted)-most))
	}
	return strings.Join(parts, ", ")
}
