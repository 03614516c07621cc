package apply

import (
	"context"
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/poolpatch/poolpatch/pkg/names"
	"github.com/poolpatch/poolpatch/pkg/schema"
)

func isOurs(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager == names.FieldManager && entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == ""
}

func fieldsOf(entry metav1.ManagedFieldsEntry) *fieldpath.Set {
	fields := &fieldpath.Set{}
	if entry.FieldsV1 == nil || fields.FromJSON(entry.FieldsV1.GetRawReader()) != nil {
		return &fieldpath.Set{} // The API server too takes an entry that it cannot read to own nothing.
	}
	return fields
}

// ownedFields returns the fields of the managers that match.
func ownedFields(live client.Object, match func(metav1.ManagedFieldsEntry) bool) *fieldpath.Set {
	fields := &fieldpath.Set{}
	for _, entry := range live.GetManagedFields() {
		if match(entry) {
			fields = fields.Union(fieldsOf(entry))
		}
	}
	return fields
}

// managedPath converts a path to the form that managedFields uses. A list
// without keys is owned as a whole, so the path ends there.
func managedPath(path schema.Path) fieldpath.Path {
	var parts []any
	for _, step := range path {
		switch {
		case step.List == nil:
			parts = append(parts, step.Field)
		case step.ID.Value == nil:
			return fieldpath.MakePathOrDie(parts...)
		case step.List.Key.Second == "":
			parts = append(parts, fieldpath.KeyByFields(step.List.Key.Name, step.ID.Value))
		default:
			parts = append(parts, fieldpath.KeyByFields(step.List.Key.Name, step.ID.Value, step.List.Key.Second, step.ID.Second))
		}
	}
	return fieldpath.MakePathOrDie(parts...)
}

// OtherManagers names the managers, other than us, of the value at path.
func OtherManagers(live client.Object, path schema.Path) []string {
	var managers []string
	for _, entry := range live.GetManagedFields() {
		if entry.Manager != names.FieldManager && entry.Manager != names.HandOverManager && covers(fieldsOf(entry), managedPath(path)) {
			managers = append(managers, entry.Manager)
		}
	}
	slices.Sort(managers)
	return slices.Compact(managers)
}

// covers reports whether fields has the value at path, a part of it, or an atomic value around it.
func covers(fields *fieldpath.Set, path fieldpath.Path) bool {
	for _, element := range path {
		below, ok := fields.Children.Get(element)
		if !ok {
			return fields.Members.Has(element)
		}
		fields = below
	}
	return true
}

// claimLosers gets apply past a one-of: the live object has a member that we do
// not own, such as a defaulted rollingUpdate, and the manifest picks another.
//
// To remove the member by itself would leave the object invalid, or restart its
// pods twice. So we make it ours alone, and the next apply swaps both in one
// write. It reports whether there was anything to claim.
func (t *task) claimLosers(ctx context.Context, manifest *unstructured.Unstructured) (claimed bool, err error) {
	err = retry.RetryOnConflict(conflictBackoff, func() error {
		live, err := t.readWhole(ctx)
		if err != nil {
			return err
		}
		ours := ownedFields(live, isOurs)
		theirs := ownedFields(live, func(entry metav1.ManagedFieldsEntry) bool { return !isOurs(entry) })
		losers := &fieldpath.Set{}
		for _, path := range findLosers(schema.Of(t.Live), manifest.Object, live.Object) {
			if !covers(ours, path) || covers(theirs, path) {
				losers.Insert(path)
			}
		}
		if claimed = !losers.Empty(); !claimed {
			return nil
		}
		return t.claim(ctx, live, func(fields *fieldpath.Set) *fieldpath.Set { return fields.RecursiveDifference(losers) }, losers)
	})
	return claimed, err
}

func findLosers(objectType *schema.Type, manifest, live map[string]any) []fieldpath.Path {
	var losers []fieldpath.Path
	objectType.WalkPair(manifest, live, func(t *schema.Type, path schema.Path, wanted, found any) bool {
		winner, _ := wanted.(map[string]any)
		other, _ := found.(map[string]any)
		for _, loser := range t.OneOf.Losers(winner, other) {
			losers = append(losers, managedPath(path.Field(loser)))
		}
		return found != nil && (t.Kind != schema.List || t.Key.Name != "")
	})
	return losers
}

// claim leaves each manager the fields that rest returns, and gives us those
// claimed. It changes no value, and is refused if live has changed since it was read.
func (t *task) claim(ctx context.Context, live *unstructured.Unstructured, rest func(*fieldpath.Set) *fieldpath.Set, claimed *fieldpath.Set) error {
	entries := live.GetManagedFields()
	if !slices.ContainsFunc(entries, isOurs) {
		entries = append(entries, metav1.ManagedFieldsEntry{
			Manager: names.FieldManager, Operation: metav1.ManagedFieldsOperationApply,
			APIVersion: live.GetAPIVersion(), FieldsType: "FieldsV1",
		})
	}
	for i, entry := range entries {
		fields := rest(fieldsOf(entry))
		if isOurs(entry) {
			fields = fields.Union(claimed)
		}
		raw, err := fields.ToJSON()
		if err != nil {
			return err
		}
		entries[i].FieldsV1 = metav1.NewFieldsV1(string(raw))
	}
	body, err := json.Marshal(smallPatch{Metadata: patchedMetadata{ResourceVersion: live.GetResourceVersion(), ManagedFields: entries}})
	if err != nil {
		return err
	}
	return t.cached.Patch(ctx, live, client.RawPatch(types.MergePatchType, body), asUs)
}
