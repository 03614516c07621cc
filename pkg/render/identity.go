package render

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/names"
	"github.com/poolpatch/poolpatch/pkg/overlay"
	"github.com/poolpatch/poolpatch/pkg/schema"
)

// labelPaths says where an object carries the selector's labels: a workload's pods do too.
func (t *template) labelPaths() [][]string {
	if t.isWorkload() {
		return [][]string{{"metadata", "labels"}, {"spec", "template", "metadata", "labels"}}
	}
	return [][]string{{"metadata", "labels"}}
}

// PoolSelector returns the selector of a pool's workload, unless that was adopted.
func PoolSelector(set *v1alpha1.YurtAppSet, pool string) *metav1.LabelSelector {
	shared := ptr.Deref(set.Spec.Selector, metav1.LabelSelector{})
	return &metav1.LabelSelector{MatchLabels: labels.Merge(shared.MatchLabels, labels.Set{names.PoolLabel: pool}), MatchExpressions: shared.MatchExpressions}
}

// selectorObject is toObject of the workload's selector, by a shorter way where it has only labels.
func (d *draft) selectorObject() overlay.Object {
	if len(d.selects.MatchExpressions) > 0 {
		return toObject(d.selects)
	}
	matchLabels := make(overlay.Object, len(d.selects.MatchLabels))
	for key, value := range d.selects.MatchLabels {
		matchLabels[key] = value
	}
	return overlay.Object{"matchLabels": matchLabels}
}

// checkSelector refuses a layer that changed the selector. To repeat the set's is no change.
func (d *draft) checkSelector(source Source, patched overlay.Object) {
	got, want := overlay.Lookup(patched, "spec", "selector"), overlay.Lookup(d.object, "spec", "selector")
	if !reflect.DeepEqual(got, want) && !reflect.DeepEqual(got, toObject(d.set.Spec.Selector)) {
		d.fail(source, "spec.selector", "cannot be changed or removed: it is the set's selector plus the pool's name")
	}
	overlay.Ensure(patched, "spec")["selector"] = want
}

// checkSelectorLabels warns of a layer that gives one of the wanted labels another value.
func checkSelectorLabels(found *findings, source Source, t *template, before, after overlay.Object, wanted map[string]string) {
	for _, path := range t.labelPaths() {
		old, current := overlay.Lookup(before, path...), overlay.Lookup(after, path...)
		for _, key := range slices.Sorted(maps.Keys(wanted)) {
			if current[key] != old[key] && current[key] != nil && current[key] != wanted[key] {
				found.warn(source, schema.Fields(path...).Field(key).String(), "stays %q, which the selector needs", wanted[key])
			}
		}
	}
}

// podProblems finds what would leave the workload with no pods of its own.
func (d *draft) podProblems() []overlay.Problem {
	if !d.isWorkload() {
		return nil
	}
	var problems []overlay.Problem
	if len(overlay.ListAt(podSpec(d.object), "containers")) == 0 {
		problems = append(problems, overlay.Problem{Path: "spec.template.spec.containers", Message: "needs at least one container"})
	}
	podLabels := labels.Set{}
	for key, value := range overlay.Lookup(d.object, "spec", "template", "metadata", "labels") {
		podLabels[key], _ = value.(string)
	}
	maps.Copy(podLabels, d.labels)
	mismatch := func(whose string, selector labels.Selector) {
		if !selector.Matches(podLabels) {
			problems = append(problems, overlay.Problem{Path: "spec.template.metadata.labels", Message: "do not match " + whose + " selector, " + selector.String()})
		}
	}
	mismatch("the set's", d.selector)
	if d.adopted[d.spec.Name].Selector != nil {
		maps.Copy(podLabels, d.selects.MatchLabels)
		if adopted, err := metav1.LabelSelectorAsSelector(d.selects); err == nil { // The API server has accepted it.
			mismatch("the adopted workload's", adopted)
		}
	}
	return problems
}

func (d *draft) identify() {
	d.object["apiVersion"], d.object["kind"] = d.kind.ToAPIVersionAndKind()
	metadata := overlay.Ensure(d.object, "metadata")
	metadata["name"] = d.name
	for _, path := range d.labelPaths() {
		target := overlay.Ensure(d.object, path...)
		for key, value := range d.labels {
			target[key] = value
		}
	}
	overlay.Ensure(metadata, "labels")[names.SetLabel] = names.LabelValue(d.set.Name)
	if !d.isWorkload() {
		return
	}
	for key, value := range d.selects.MatchLabels {
		overlay.Ensure(d.object, "spec", "template", "metadata", "labels")[key] = value
	}
	if d.selects.MatchLabels[names.PoolLabel] != d.spec.Name {
		overlay.Ensure(metadata, "annotations")[names.PoolAnnotation] = d.spec.Name
	}
}

// own puts the object in the set's namespace, and makes the set its controller.
// A set read from a file has no UID to refer to.
func (r *renderer) own(object overlay.Object) {
	if r.set.Namespace != "" {
		overlay.Ensure(object, "metadata")["namespace"] = r.set.Namespace
	}
	if r.set.UID == "" {
		return
	}
	overlay.Ensure(object, "metadata")["ownerReferences"] = []any{toObject(&metav1.OwnerReference{
		APIVersion: cmp.Or(r.set.APIVersion, v1alpha1.GroupVersion.String()),
		Kind:       v1alpha1.Kind, Name: r.set.Name, UID: r.set.UID,
		Controller: new(true), BlockOwnerDeletion: new(true),
	})}
}
