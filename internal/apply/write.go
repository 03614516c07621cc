package apply

import (
	"bytes"
	"context"
	"fmt"
	"time"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/internal/workload"
	"github.com/poolpatch/poolpatch/pkg/names"
	"github.com/poolpatch/poolpatch/pkg/overlay"
)

const asUs = client.FieldOwner(names.FieldManager)

// conflictBackoff paces a write that needs the object to hold still between a read and itself.
var conflictBackoff = wait.Backoff{Steps: 20, Duration: 2 * time.Millisecond, Factor: 1.2, Jitter: 1}

// apply applies manifest for real, and makes the result the live object.
func (t *task) apply(ctx context.Context, manifest *unstructured.Unstructured) error {
	if err := t.handOver(ctx, manifest); err != nil {
		return err
	}
	result, err := t.force(ctx, manifest)
	if err != nil {
		return err
	}
	t.Live = result
	t.record.written = result.GetResourceVersion()
	// Whatever the server or its webhooks made of our values is how they should be.
	err = t.accept(manifest)

	// A pass holds thousands of these until it reports, which needs neither of their two largest parts.
	result.SetManagedFields(nil)
	if template := workload.TemplateOf(result); template != nil {
		*template = corev1.PodTemplateSpec{}
	}
	return err
}

// rehearse returns the error that apply would.
func (t *task) rehearse(ctx context.Context, manifest *unstructured.Unstructured) error {
	_, err := t.force(ctx, manifest, client.DryRunAll)
	return err
}

// force applies manifest over other managers, and past a one-of on which it gets
// stuck. That takes a write even for a dry run, but one that changes no value.
func (t *task) force(ctx context.Context, manifest *unstructured.Unstructured, options ...client.PatchOption) (client.Object, error) {
	result, err := t.newObject(t.want.Object)
	if err != nil {
		return nil, err
	}
	options = append(options, asUs, client.ForceOwnership)
	err = t.send(ctx, manifest, result, options...)
	if apierrors.IsInvalid(err) && t.Live != nil {
		switch freed, claimErr := t.claimLosers(ctx, manifest); {
		case claimErr != nil:
			return nil, claimErr
		case freed:
			err = t.send(ctx, manifest, result, options...)
		}
	}
	return result, t.explain(err, manifest)
}

// send makes one server-side apply, and decodes the answer into result.
func (t *task) send(ctx context.Context, manifest *unstructured.Unstructured, result client.Object, options ...client.PatchOption) error {
	return t.cached.Patch(ctx, result, Patch(overlay.Encode(manifest.Object)), options...)
}

// identityOf returns a manifest that states no field of an object.
func identityOf(live *unstructured.Unstructured) *unstructured.Unstructured {
	manifest := &unstructured.Unstructured{}
	manifest.SetGroupVersionKind(live.GroupVersionKind())
	manifest.SetNamespace(live.GetNamespace())
	manifest.SetName(live.GetName())
	manifest.SetUID(live.GetUID())
	return manifest
}

// Patch returns a server-side apply of a manifest in JSON.
//
// The API server reads the body as YAML, which is not quite a superset of JSON:
// it refuses some characters that JSON leaves bare, and turns U+0085 into a
// space. client.Apply sends them bare, so we make the body ourselves.
func Patch(body []byte) client.Patch {
	var escaped []byte
	for {
		at := bytes.IndexFunc(body, func(r rune) bool { return 0x7f <= r && r <= 0x9f || r == 0xfeff || r == 0xfffe || r == 0xffff })
		if at < 0 {
			return client.RawPatch(types.ApplyPatchType, append(escaped, body...))
		}
		r, size := utf8.DecodeRune(body[at:])
		escaped = fmt.Appendf(append(escaped, body[:at]...), `\u%04x`, r)
		body = body[at+size:]
	}
}
