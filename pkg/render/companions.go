package render

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/poolpatch/poolpatch/pkg/names"
	"github.com/poolpatch/poolpatch/pkg/overlay"
	"github.com/poolpatch/poolpatch/pkg/schema"
)

// attach points a companion at its pool's workload.
func (d *draft) attach(workload *draft) {
	switch d.kind.Kind {
	case kindService:
		if overlay.Lookup(d.object, "spec")["type"] != "ExternalName" {
			d.selectPods("spec", "selector")
		}
	case kindBudget:
		d.selectPods("spec", "selector", "matchLabels")
		if expressions := overlay.ListAt(overlay.Lookup(workload.object, "spec", "selector"), "matchExpressions"); expressions != nil {
			selector := overlay.Lookup(d.object, "spec", "selector")
			selector["matchExpressions"] = appendMissing(overlay.ListAt(selector, "matchExpressions"), expressions)
		}
	case kindAutoscaler:
		d.aimAt(workload)
	}
}

// selectPods adds the workload's selector to the labels at a path.
func (d *draft) selectPods(path ...string) {
	selector := overlay.Ensure(d.object, path...)
	wanted := d.selects.MatchLabels
	if len(wanted) == 0 && d.kind.Kind == kindService {
		wanted = d.labels
		d.warn(d.source, "spec.selector", "cannot hold the adopted workload's matchExpressions, so it selects only pods that have the label %s", names.PoolLabel)
	}
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		if given := selector[key]; given != nil && given != wanted[key] {
			d.warn(d.source, schema.Fields(path...).Field(key).String(), "becomes %q, to select this pool's pods", wanted[key])
		}
		selector[key] = wanted[key]
	}
}

func (d *draft) aimAt(workload *draft) {
	target := overlay.Ensure(d.object, "spec", "scaleTargetRef")
	for field, value := range map[string]string{"apiVersion": workload.kind.GroupVersion().String(), "kind": workload.kind.Kind, "name": workload.name} {
		if given := target[field]; given == nil || given == "" {
			target[field] = value
		}
	}
	switch {
	case !d.scales(workload):
		d.warn(d.source, "spec.scaleTargetRef", "is not the pool's workload; leave it out to scale that")
	case workload.kind.Kind == kindDaemonSet:
		d.fail(d.source, "", "a DaemonSet cannot be scaled")
	case d.set.Spec.Replicas != nil:
		d.fail(d.source, "", "cannot scale a pool while the set shares out a total; aim one autoscaler at the set instead")
	}
}

func (d *draft) scales(workload *draft) bool {
	target := overlay.Lookup(d.object, "spec", "scaleTargetRef")
	return target["kind"] == workload.kind.Kind && target["name"] == workload.name
}

// followConfigMaps stamps the pods with a hash of the companion ConfigMaps that
// they use, so that a change to one of those, and to no other, restarts them.
func (d *draft) followConfigMaps(companions []*draft) {
	contents := map[string][]any{}
	for _, companion := range companions {
		if companion.kind.Kind == kindConfigMap {
			contents[companion.name] = []any{companion.object["data"], companion.object["binaryData"]}
		}
	}
	if len(contents) == 0 {
		return
	}
	used := map[string][]any{}
	d.merger.Type.Walk(d.object, func(t *schema.Type, _ schema.Path, value any) {
		// Every reference to one is of a type like ConfigMapKeySelector or ConfigMapVolumeSource.
		if t.Kind == schema.Struct && strings.HasPrefix(t.Go.Name(), kindConfigMap) {
			if name, _ := value.(overlay.Object)["name"].(string); contents[name] != nil {
				used[name] = contents[name]
			}
		}
	})
	if len(used) > 0 {
		encoded, _ := json.Marshal(used) // It came from JSON.
		overlay.Ensure(d.object, "spec", "template", "metadata", "annotations")[names.ConfigHashAnnotation] = names.Hash(encoded)
	}
}
