package revision

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/names"
)

// ChangeCauseAnnotation is copied from the set to its latest revision.
const ChangeCauseAnnotation = "kubernetes.io/change-cause"

const defaultLimit = 10

// +kubebuilder:rbac:groups=apps,resources=controllerrevisions,verbs=list;watch;create;patch;delete

// History is a set's revisions, the newest first. From a cache they are the cache's own: never change one.
type History []appsv1.ControllerRevision

// List returns the revisions that we wrote for a set. Those of other writers, or in other formats, are ignored.
func List(ctx context.Context, reader client.Reader, set *v1alpha1.YurtAppSet, options ...client.ListOption) (History, error) {
	var list appsv1.ControllerRevisionList
	if err := reader.List(ctx, &list, append(options, client.InNamespace(set.Namespace), client.MatchingLabels(labelsOf(set)), client.UnsafeDisableDeepCopy)...); err != nil {
		return nil, fmt.Errorf("listing revisions: %w", err)
	}
	history := slices.DeleteFunc(list.Items, func(r appsv1.ControllerRevision) bool { return !metav1.IsControlledBy(&r, set) })
	slices.SortFunc(history, func(a, b appsv1.ControllerRevision) int {
		return cmp.Or(cmp.Compare(b.Revision, a.Revision), cmp.Compare(a.Name, b.Name))
	})
	return history, nil
}

func labelsOf(set *v1alpha1.YurtAppSet) map[string]string {
	return map[string]string{names.SetLabel: names.LabelValue(set.Name), names.RevisionFormatLabel: Format}
}

// Find returns the revision of that name, or nil.
func (h History) Find(name string) *appsv1.ControllerRevision {
	if at := slices.IndexFunc(h, func(r appsv1.ControllerRevision) bool { return r.Name == name }); at >= 0 {
		return &h[at]
	}
	return nil
}

func (h History) records(set *v1alpha1.YurtAppSet, name string) bool {
	return len(h) > 0 && h[0].Name == name && h[0].Annotations[ChangeCauseAnnotation] == set.Annotations[ChangeCauseAnnotation]
}

// Keeper writes histories.
type Keeper struct {
	Client client.Client
	// Server is read before each write, since the cache may not have our last.
	Server client.Reader
}

// Record makes name, which must be Name(set), the newest revision. One that has been there before is renumbered.
func (k Keeper) Record(ctx context.Context, set *v1alpha1.YurtAppSet, name string, cached History) error {
	if cached.records(set, name) {
		return nil
	}
	history, err := List(ctx, k.Server, set)
	if err != nil || history.records(set, name) {
		return err
	}
	number := int64(1)
	if len(history) > 0 {
		if number = history[0].Revision; history[0].Name != name {
			number++
		}
	}
	if old := history.Find(name); old != nil {
		err = k.renumber(ctx, old, number, set.Annotations[ChangeCauseAnnotation])
	} else {
		err = k.create(ctx, set, name, number)
	}
	if err != nil {
		return fmt.Errorf("recording ControllerRevision %s: %w", name, err)
	}
	return nil
}

func (k Keeper) create(ctx context.Context, set *v1alpha1.YurtAppSet, name string, number int64) error {
	kind, err := k.Client.GroupVersionKindFor(set)
	if err != nil {
		return err
	}
	revision := &appsv1.ControllerRevision{
		ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace, Name: name, Labels: labelsOf(set), OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(set, kind)}},
		Revision:   number, Data: runtime.RawExtension{Raw: contentOf(set).encode()},
	}
	if cause := set.Annotations[ChangeCauseAnnotation]; cause != "" {
		revision.Annotations = map[string]string{ChangeCauseAnnotation: cause}
	}
	return k.Client.Create(ctx, revision, client.FieldOwner(names.FieldManager))
}

func (k Keeper) renumber(ctx context.Context, revision *appsv1.ControllerRevision, number int64, cause string) error {
	var patch struct {
		Metadata struct {
			Annotations map[string]*string `json:"annotations"`
		} `json:"metadata"`
		Revision int64 `json:"revision"`
	}
	patch.Revision, patch.Metadata.Annotations = number, map[string]*string{ChangeCauseAnnotation: nil}
	if cause != "" {
		patch.Metadata.Annotations[ChangeCauseAnnotation] = &cause
	}
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	return k.Client.Patch(ctx, revision, client.RawPatch(types.MergePatchType, body), client.FieldOwner(names.FieldManager))
}

// Prune deletes the revisions beyond the newest and revisionHistoryLimit more, but none that is in use.
func (k Keeper) Prune(ctx context.Context, set *v1alpha1.YurtAppSet, cached History, inUse map[string]bool) error {
	surplus := func(history History) History {
		keep := min(len(history), 1+int(ptr.Deref(set.Spec.RevisionHistoryLimit, defaultLimit)))
		return slices.DeleteFunc(slices.Clone(history[keep:]), func(r appsv1.ControllerRevision) bool { return inUse[r.Name] })
	}
	if len(surplus(cached)) == 0 {
		return nil
	}
	history, err := List(ctx, k.Server, set)
	if err != nil {
		return err
	}
	for _, revision := range surplus(history) {
		if err := k.Client.Delete(ctx, &revision, client.Preconditions{UID: &revision.UID}); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("pruning ControllerRevision %s: %w", revision.Name, err)
		}
	}
	return nil
}
