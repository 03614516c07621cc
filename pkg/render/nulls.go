package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	kjson "sigs.k8s.io/json"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/overlay"
	"github.com/poolpatch/poolpatch/pkg/schema"
)

// In a patch, null removes a field. But plain "kubectl apply" takes each null in
// a set for an instruction to itself, and sends the set without it. The nulls
// survive only in the annotation where kubectl keeps the file as it was written.

const restoredNull = "kubectl apply dropped this null, and it was restored from the last-applied annotation; to be rid of this warning, use kubectl apply --server-side"

var null = []byte("null")

func lastAppliedPools(set *v1alpha1.YurtAppSet) map[string]*v1alpha1.Pool {
	annotation := []byte(set.Annotations[corev1.LastAppliedConfigAnnotation])
	var applied struct {
		Spec v1alpha1.YurtAppSetSpec `json:"spec"`
	}
	if !bytes.Contains(annotation, null) || kjson.UnmarshalCaseSensitivePreserveInts(annotation, &applied) != nil {
		return nil
	}
	pools := map[string]*v1alpha1.Pool{}
	for i, pool := range applied.Spec.Topology.Pools {
		pools[pool.Name] = &applied.Spec.Topology.Pools[i]
	}
	return pools
}

func (d *draft) restorePatchNulls(patch overlay.Object) {
	applied := d.lastApplied[d.findings.pool]
	if applied == nil || applied.Patch == nil {
		return
	}
	written, err := overlay.Decode(applied.Patch.Raw)
	if err != nil {
		return
	}
	d.dropPasted(&findings{}, SourcePatch, written)
	for _, path := range restoreNulls(d.merger.Type, patch, written) {
		d.warn(SourcePatch, path, restoredNull)
	}
}

func (d *draft) restoreJSONPatchNulls(operations []v1alpha1.JSONPatchOperation) []v1alpha1.JSONPatchOperation {
	applied := d.lastApplied[d.findings.pool]
	if applied == nil {
		return operations
	}
	operations = slices.Clone(operations)
	for i := range operations {
		operation := &operations[i]
		at := slices.IndexFunc(applied.JSONPatch, func(written v1alpha1.JSONPatchOperation) bool {
			return written.Op == operation.Op && written.Path == operation.Path && bytes.Contains(written.Value, null)
		})
		if at < 0 {
			continue
		}
		if value, restored := restoreValue(operation.Value, applied.JSONPatch[at].Value); restored {
			operation.Value = value
			d.warn(SourceJSONPatch, fmt.Sprintf("[%d] %s %q", i, operation.Op, operation.Path), restoredNull)
		}
	}
	return operations
}

func restoreValue(stored, written json.RawMessage) (json.RawMessage, bool) {
	if len(stored) == 0 {
		return written, bytes.Equal(written, null)
	}
	var value, original any
	if kjson.UnmarshalCaseSensitivePreserveInts(stored, &value) != nil || kjson.UnmarshalCaseSensitivePreserveInts(written, &original) != nil {
		return nil, false
	}
	if len(restoreNulls(&schema.Type{}, value, original)) == 0 {
		return nil, false
	}
	restored, err := json.Marshal(value)
	return restored, err == nil
}

// restoreNulls copies each null of written into stored, if its parent is still
// there and nothing has taken its place. It returns their paths.
func restoreNulls(t *schema.Type, stored, written any) []string {
	var paths []string
	t.WalkPair(written, stored, func(_ *schema.Type, path schema.Path, written, stored any) bool {
		fields, _ := written.(overlay.Object)
		if parent, ok := stored.(overlay.Object); ok {
			for name, value := range fields {
				if _, present := parent[name]; value == nil && !present {
					parent[name] = nil
					paths = append(paths, path.Field(name).String())
				}
			}
		}
		return stored != nil
	})
	slices.Sort(paths)
	return paths
}
