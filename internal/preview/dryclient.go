package preview

import (
	"context"
	"errors"
	"slices"
	"sync"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/apply"
)

// dryClient lets the operator's own applier run with nothing written. Each patch
// is a dry run, and later requests see the object as that would have left it.
type dryClient struct {
	client.Client
	// set is the one that is previewed. It stands in for the stored one.
	set     *v1alpha1.YurtAppSet
	merging *merging

	mu      sync.Mutex
	written map[apply.Key]*unstructured.Unstructured
}

func (c *dryClient) Get(ctx context.Context, key client.ObjectKey, into client.Object, options ...client.GetOption) error {
	kind, err := c.GroupVersionKindFor(into)
	if err != nil {
		return err
	}
	if kind.Kind == v1alpha1.Kind {
		into.SetUID(c.set.UID)
		into.SetGeneration(c.set.Generation)
		return nil
	}
	if written := c.after(apply.Key{Kind: kind.Kind, Name: key.Name}); written != nil {
		return fill(into, written)
	}
	return c.Client.Get(ctx, key, into, options...)
}

func (c *dryClient) Patch(ctx context.Context, into client.Object, patch client.Patch, options ...client.PatchOption) error {
	kind, err := c.GroupVersionKindFor(into)
	if err != nil {
		return err
	}
	body, err := patch.Data(into)
	if err != nil {
		return err
	}
	key, asked := apply.Key{Kind: kind.Kind, Name: into.GetName()}, (&client.PatchOptions{}).ApplyOptions(options)

	result := &unstructured.Unstructured{}
	switch written := c.after(key); {
	case written == nil:
		result.SetGroupVersionKind(kind)
		result.SetNamespace(into.GetNamespace())
		result.SetName(key.Name)
		if err = c.Client.Patch(ctx, result, patch, append(slices.Clip(options), client.DryRunAll)...); lacksNamespace(err) {
			err = result.UnmarshalJSON(body) // It will be there by the time that the set is.
		}
	case patch.Type() == types.ApplyPatchType:
		result, err = c.applyOnto(ctx, written, body, asked)
	default:
		result, err = mergeOnto(written, body)
	}
	if err != nil {
		return err
	}
	if len(asked.DryRun) == 0 {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.written[key] = result
	}
	return fill(into, result)
}

// applyOnto is an apply to an object that the API server does not hold: one whose
// managers would have been edited first. So the merge is made here, by the server's
// own code and schema, and the server gets a dry run of the result to default and admit.
func (c *dryClient) applyOnto(ctx context.Context, written *unstructured.Unstructured, body []byte, asked *client.PatchOptions) (*unstructured.Unstructured, error) {
	merged, err := c.merging.apply(written, body, asked.FieldManager, ptr.Deref(asked.Force, false))
	if err != nil {
		return nil, err
	}
	managers := merged.GetManagedFields()
	merged.SetResourceVersion("") // A change of status meanwhile is of no account.
	if err := c.Update(ctx, merged, client.DryRunAll, client.FieldOwner(asked.FieldManager)); err != nil {
		return nil, err
	}
	merged.SetManagedFields(managers)
	return merged, nil
}

func mergeOnto(written *unstructured.Unstructured, patch []byte) (*unstructured.Unstructured, error) {
	data, err := written.MarshalJSON()
	if err == nil {
		data, err = jsonpatch.MergePatch(data, patch)
	}
	if err != nil {
		return nil, err
	}
	result := &unstructured.Unstructured{}
	return result, result.UnmarshalJSON(data)
}

// after returns an object as the patches so far would have left it, or nil if there were none.
func (c *dryClient) after(key apply.Key) *unstructured.Unstructured {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.written[key]
}

func fill(into client.Object, from *unstructured.Unstructured) error {
	return runtime.DefaultUnstructuredConverter.FromUnstructured(from.DeepCopy().Object, into)
}

func lacksNamespace(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && status.ErrStatus.Reason == metav1.StatusReasonNotFound && status.ErrStatus.Details != nil && status.ErrStatus.Details.Kind == "namespaces"
}
