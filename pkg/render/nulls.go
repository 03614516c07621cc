package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "sigs.k8s.io/json"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/overlay"
	"github.com/poolpatch/poolpatch/pkg/schema"
)

const restoredNull = "kubectl apply dropped this null, and it was restored from the last-applied annotation; to be rid of this warning, use kubectl apply --server-side"

var null = []byte("null")

// RestoreNulls returns the set as its author wrote it, and a warning for each null that was put back.
//
// In a patch, null removes a field. But plain "kubectl apply" takes each null in
// a set for an instruction to itself, and sends the set without it. The nulls
// survive only in the annotation where kubectl keeps the file as it was written.
func RestoreNulls(set *v1alpha1.YurtAppSet) (*v1alpha1.YurtAppSet, []Finding) {
	annotation := []byte(set.Annotations[corev1.LastAppliedConfigAnnotation])
	var applied struct {
		Spec v1alpha1.YurtAppSetSpec `json:"spec"`
	}
	if !bytes.Contains(annotation, null) || kjson.UnmarshalCaseSensitivePreserveInts(annotation, &applied) != nil {
		return set, nil
	}
	set = set.DeepCopy()
	var found findings
	for _, written := range applied.Spec.Overlays {
		if at := slices.IndexFunc(set.Spec.Overlays, func(o v1alpha1.Overlay) bool { return o.Name == written.Name }); at >= 0 {
			stored := &set.Spec.Overlays[at]
			found.restorePatch(overlaySource(stored, SourcePatch), targetType(&set.Spec, stored.Target), stored.Patch, written.Patch)
			found.restoreJSONPatch(overlaySource(stored, SourceJSONPatch), stored.JSONPatch, written.JSONPatch)
		}
	}
	pools, workload := map[string]*v1alpha1.Pool{}, targetType(&set.Spec, "")
	for i := range set.Spec.Topology.Pools {
		pools[set.Spec.Topology.Pools[i].Name] = &set.Spec.Topology.Pools[i]
	}
	for _, written := range applied.Spec.Topology.Pools {
		if stored := pools[written.Name]; stored != nil {
			found.pool = written.Name
			found.restorePatch(SourcePatch, workload, stored.Patch, written.Patch)
			found.restoreJSONPatch(SourceJSONPatch, stored.JSONPatch, written.JSONPatch)
		}
	}
	return set, found.warnings
}

// targetType gives the merge keys of an overlay's target, by which list entries are paired.
func targetType(spec *v1alpha1.YurtAppSetSpec, target string) *schema.Type {
	_, workload := spec.WorkloadTemplate.Chosen()
	named := metav1.TypeMeta{Kind: string(workload)}
	for _, resource := range spec.Resources {
		if resource.Name == target {
			_ = json.Unmarshal(resource.Template.Raw, &named) // Rendering reports a bad template.
		}
	}
	if kind, ok := KindNamed(named.Kind); ok {
		return schema.Of(kind.Empty)
	}
	return &schema.Type{}
}

func (f *findings) restorePatch(source Source, t *schema.Type, stored, written *runtime.RawExtension) {
	if stored == nil || written == nil {
		return
	}
	var paths []string
	stored.Raw, paths = restore(t, stored.Raw, written.Raw)
	for _, path := range paths {
		f.warn(source, path, restoredNull)
	}
}

func (f *findings) restoreJSONPatch(source Source, stored, written []v1alpha1.JSONPatchOperation) {
	written = slices.Clone(written)
	for i := range stored {
		operation := &stored[i]
		at := slices.IndexFunc(written, func(w v1alpha1.JSONPatchOperation) bool { return w.Op == operation.Op && w.Path == operation.Path })
		if at < 0 {
			continue
		}
		var paths []string
		if len(operation.Value) == 0 && bytes.Equal(written[at].Value, null) {
			operation.Value, paths = null, []string{""}
		} else {
			operation.Value, paths = restore(&schema.Type{}, operation.Value, written[at].Value)
		}
		if len(paths) > 0 {
			f.warn(source, fmt.Sprintf("[%d] %s %q", i, operation.Op, operation.Path), restoredNull)
		}
		written = slices.Delete(written, at, at+1) // Several operations may have one path.
	}
}

// restore copies each null of written into stored, if its parent is still there
// and nothing has taken its place. It returns the result, and their paths.
func restore(t *schema.Type, stored, written []byte) (restored []byte, paths []string) {
	var value, original any
	if !bytes.Contains(written, null) ||
		kjson.UnmarshalCaseSensitivePreserveInts(stored, &value) != nil || kjson.UnmarshalCaseSensitivePreserveInts(written, &original) != nil {
		return stored, nil
	}
	t.WalkPair(original, value, func(_ *schema.Type, path schema.Path, written, stored any) bool {
		fields, _ := written.(overlay.Object)
		if parent, ok := stored.(overlay.Object); ok {
			for name, field := range fields {
				// kubectl's own output has this null, which means nothing.
				if _, present := parent[name]; field == nil && !present && name != "creationTimestamp" {
					parent[name] = nil
					paths = append(paths, path.Field(name).String())
				}
			}
		}
		return stored != nil
	})
	if paths == nil {
		return stored, nil
	}
	slices.SortFunc(paths, strings.Compare)
	restored, _ = json.Marshal(value) // It came from JSON.
	return restored, paths
}
