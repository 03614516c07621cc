package apply

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	k8sschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/workload"
	"github.com/poolpatch/poolpatch/pkg/names"
)

// The values of names.ReplicasAnnotation other than a plain count.
const (
	unmanaged   = "unmanaged"
	cededPrefix = "ceded:"
)

// replicasStamp decides whether the set's count is enforced on live. Once ceded
// to an autoscaler, a count stays so until it is edited, even if the autoscaler
// goes: deleting an autoscaler must not shrink a busy service.
func (w Want) replicasStamp(live client.Object) string {
	if w.Replicas == nil {
		return unmanaged
	}
	count := strconv.Itoa(int(*w.Replicas))
	if live != nil && (w.Autoscaled || live.GetAnnotations()[names.ReplicasAnnotation] == cededPrefix+count) {
		return cededPrefix + count
	}
	return count
}

func enforced(stamp string) bool { return stamp != unmanaged && !strings.HasPrefix(stamp, cededPrefix) }

// Autoscalers returns the names of a namespace's autoscalers, by what they scale.
func Autoscalers(ctx context.Context, reader client.Reader, namespace string) (map[Key]string, error) {
	var list autoscalingv2.HorizontalPodAutoscalerList
	if err := reader.List(ctx, &list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing autoscalers: %w", err)
	}
	autoscalers := map[Key]string{}
	for i := range list.Items {
		name, target := list.Items[i].Name, list.Items[i].Spec.ScaleTargetRef
		// Other projects have kinds named StatefulSet too.
		if group := k8sschema.FromAPIVersionAndKind(target.APIVersion, target.Kind).Group; group == appsv1.GroupName || group == "" || target.Kind == v1alpha1.Kind {
			key := Key{target.Kind, target.Name}
			autoscalers[key] = max(autoscalers[key], name) // The cache lists in no fixed order.
		}
	}
	return autoscalers, nil
}

// noticeAutoscaler asks the API server before we change a running count. The
// autoscaler that set it may be too new for the cache.
func (t *task) noticeAutoscaler() error {
	if t.want.Replicas == nil || !enforced(t.want.replicasStamp(t.Live)) || workload.StateOf(t.Live).Wanted == *t.want.Replicas {
		return nil
	}
	autoscalers, err := t.autoscalers()
	t.want.Autoscaled = autoscalers[KeyOf(t.want.Object)] != ""
	return err
}

// Scale gives a workload the wanted count, and changes nothing else. It is for a
// pool that must wait, and whose present objects no kept revision renders.
func (p *Pass) Scale(ctx context.Context, want Want, live client.Object) Outcome {
	stamp := want.replicasStamp(live)
	if !want.scalable() || !enforced(stamp) || workload.StateOf(live).Wanted == *want.Replicas {
		return Outcome{Live: live}
	}
	return p.change(ctx, KeyOf(want.Object), live, "scale to "+stamp, func(record *record) error {
		if autoscalers, err := p.autoscalers(); err != nil || autoscalers[KeyOf(want.Object)] != "" {
			return err
		}
		patch := smallPatch{Metadata: patchedMetadata{Annotations: map[string]*string{names.ReplicasAnnotation: &stamp}}}
		patch.Spec.Replicas = want.Replicas
		return p.patch(ctx, record, live, patch)
	})
}

// handOver gives the running count another manager, if manifest is about to
// stop stating it. A field that loses its only manager is reset, here to 1.
func (t *task) handOver(ctx context.Context, manifest *unstructured.Unstructured) error {
	if t.Live == nil || !t.want.scalable() || enforced(manifest.GetAnnotations()[names.ReplicasAnnotation]) ||
		!enforced(t.Live.GetAnnotations()[names.ReplicasAnnotation]) {
		return nil
	}
	return retry.RetryOnConflict(conflictBackoff, func() error {
		live, err := t.readWhole(ctx)
		if err != nil || !ownedFields(live, isOurs).Has(fieldpath.MakePathOrDie("spec", "replicas")) {
			return err
		}
		count, _, _ := unstructured.NestedInt64(live.Object, "spec", "replicas")
		holder := identityOf(live)
		holder.Object["spec"] = map[string]any{"replicas": count}
		// Not forced: if someone scales it just now, the conflict sends us round again.
		return t.send(ctx, holder, live, client.FieldOwner(names.HandOverManager))
	})
}
