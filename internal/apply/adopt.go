package apply

import (
	"context"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/poolpatch/poolpatch/internal/workload"
	"github.com/poolpatch/poolpatch/pkg/names"
	"github.com/poolpatch/poolpatch/pkg/overlay"
	"github.com/poolpatch/poolpatch/pkg/schema"
)

// isAdopting reports whether applying to the live object would take it over from another writer, or from none.
func (t *task) isAdopting() bool {
	return !metav1.IsControlledBy(t.Live, t.set) || workload.HashOf(t.Live) == "" && t.record.applied == version{}
}

// AdoptIfEqual takes over the workload of a pool that must wait, if that changes
// nothing in its spec but the count. Nothing is at stake then, so no gate applies.
func (p *Pass) AdoptIfEqual(ctx context.Context, want Want, live client.Object) Outcome {
	record := p.memory.of(KeyOf(want.Object))
	if record.unequal == attemptAt(want, live) {
		return Outcome{Live: live}
	}
	outcome := p.ensure(ctx, want, live, onlyIfEqual)
	if outcome.Done() && outcome.Action == "" {
		record.unequal = attemptAt(want, live)
	}
	return outcome
}

// fold makes the previous writer's fields ours, so that those which the manifest
// lacks, now or later, are removed. Until then a dry run would keep them all.
func (t *task) fold(ctx context.Context, manifest *unstructured.Unstructured) error {
	return retry.RetryOnConflict(conflictBackoff, func() error {
		live, err := t.readWhole(ctx)
		if err != nil {
			return err
		}
		if len(live.GetManagedFields()) == 0 { // The first apply gives all that it finds to one made-up manager.
			probe := identityOf(live)
			if err := t.send(ctx, probe, probe, asUs, client.DryRunAll); err != nil {
				return err
			}
			live.SetManagedFields(probe.GetManagedFields())
		}
		inherited := inheritance(schema.Of(t.Live), live, manifest)
		if inherited.Empty() {
			return nil
		}
		return t.claim(ctx, live, func(fields *fieldpath.Set) *fieldpath.Set { return fields.Difference(inherited) }, inherited)
	})
}

// inheritance returns the fields that pass to us: those of the manager that
// created the object, and those that the manifest states and were edited by hand.
func inheritance(t *schema.Type, live, manifest *unstructured.Unstructured) *fieldpath.Set {
	isCreator := func(entry metav1.ManagedFieldsEntry) bool {
		if owner := metav1.GetControllerOfNoCopy(live); owner != nil && covers(fieldsOf(entry), ownerPath(owner)) {
			return true
		}
		// A workload's selector is written only once.
		return covers(fieldsOf(entry), fieldpath.MakePathOrDie("spec", "selector"))
	}
	isByHand := func(entry metav1.ManagedFieldsEntry) bool { return strings.HasPrefix(entry.Manager, "kubectl") }
	theirs := func(match func(metav1.ManagedFieldsEntry) bool) *fieldpath.Set {
		return ownedFields(live, func(entry metav1.ManagedFieldsEntry) bool {
			return !isOurs(entry) && entry.Subresource == "" && match(entry)
		})
	}
	stated := &fieldpath.Set{}
	t.Walk(manifest.Object, func(_ *schema.Type, path schema.Path, _ any) { stated.Insert(managedPath(path)) })

	// What a third manager shares stays theirs too, so it is only taken from the previous writer.
	fields := theirs(isCreator).Difference(theirs(func(entry metav1.ManagedFieldsEntry) bool { return !isCreator(entry) })).
		Union(theirs(func(entry metav1.ManagedFieldsEntry) bool { return isCreator(entry) || isByHand(entry) }).Intersection(stated))
	return fields.RecursiveDifference(notInherited(live, manifest))
}

// notInherited returns the fields that must outlast an apply which does not state them.
func notInherited(live, manifest *unstructured.Unstructured) *fieldpath.Set {
	kept := fieldpath.NewSet(
		fieldpath.MakePathOrDie("status"),
		fieldpath.MakePathOrDie("metadata", "generateName"),
		fieldpath.MakePathOrDie("metadata", "finalizers"),
		fieldpath.MakePathOrDie("metadata", "annotations", names.AdoptByAnnotation),
		fieldpath.MakePathOrDie("metadata", "annotations", names.PausedAnnotation),
		// Where managers were lost, one made-up manager has these too.
		fieldpath.MakePathOrDie("metadata", "annotations", "deployment.kubernetes.io/revision"),
		fieldpath.MakePathOrDie("spec", "template", "metadata", "annotations", "kubectl.kubernetes.io/restartedAt"),
	)
	for _, owner := range live.GetOwnerReferences() {
		if owner.Controller == nil || !*owner.Controller {
			kept.Insert(ownerPath(&owner))
		}
	}
	if overlay.Lookup(manifest.Object, "spec")["replicas"] == nil { // It would be reset to 1.
		kept.Insert(fieldpath.MakePathOrDie("spec", "replicas"))
	}
	return kept
}

func ownerPath(owner *metav1.OwnerReference) fieldpath.Path {
	return fieldpath.MakePathOrDie("metadata", "ownerReferences", fieldpath.KeyByFields("uid", string(owner.UID)))
}

// choose returns the manifest for a workload that is being adopted, or whose pods
// are still as they were adopted. They stay so unless they must restart anyway.
// It also reports whether that manifest leaves the whole spec, less the count, as it is.
func (t *task) choose(ctx context.Context, plain *unstructured.Unstructured) (manifest *unstructured.Unstructured, equal bool, err error) {
	manifest = plain.DeepCopy()
	if !carryOver(manifest, t.Live, t.set) && t.mode != onlyIfEqual {
		return plain, false, nil
	}
	result, err := t.force(ctx, manifest, client.DryRunAll)
	if err != nil {
		return nil, false, err
	}
	live, err := t.newObject(t.want.Object)
	if err == nil {
		err = t.readAgain(ctx, live)
	}
	if err != nil {
		return nil, false, err
	}
	if !equality.Semantic.DeepEqual(workload.TemplateOf(result), workload.TemplateOf(live)) {
		return plain, false, nil
	}
	specs := make([]overlay.Object, 2)
	for i, object := range []client.Object{live, result} {
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
		if err != nil {
			return nil, false, err
		}
		specs[i] = overlay.Lookup(content, "spec")
		delete(specs[i], "replicas")
	}
	return manifest, equality.Semantic.DeepEqual(specs[0], specs[1]), nil
}

// retainClaims keeps an adoption from turning a StatefulSet's Retain into Delete.
// yurt-app-manager ignored that field, so a set may have said Delete for years,
// to no effect. To offer the workload by its annotation is to agree to the change.
func (t *task) retainClaims(manifest *unstructured.Unstructured) {
	annotations := t.Live.GetAnnotations()
	if !t.isAdopting() && annotations[names.ClaimsRetainedAnnotation] != "true" || names.AdoptingPool(annotations, t.set.Name) != "" {
		return
	}
	policy := overlay.Lookup(manifest.Object, "spec", "persistentVolumeClaimRetentionPolicy")
	for _, when := range retainedWhen(t.Live) {
		if policy[when] == "Delete" {
			policy[when] = "Retain"
			overlay.Ensure(manifest.Object, "metadata", "annotations")[names.ClaimsRetainedAnnotation] = "true"
		}
	}
}

// retainedWhen returns the fields of a StatefulSet's claim retention policy that say Retain.
func retainedWhen(live client.Object) []string {
	statefulSet, ok := live.(*appsv1.StatefulSet)
	if !ok {
		return nil
	}
	policy := ptr.Deref(statefulSet.Spec.PersistentVolumeClaimRetentionPolicy, appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{})
	deletes := map[string]bool{"whenDeleted": policy.WhenDeleted == "Delete", "whenScaled": policy.WhenScaled == "Delete"}
	return slices.DeleteFunc([]string{"whenDeleted", "whenScaled"}, func(when string) bool { return deletes[when] })
}
