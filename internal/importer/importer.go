// Package importer makes one set of workloads that are nearly alike.
package importer

import (
	"errors"
	"fmt"
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/names"
	"github.com/poolpatch/poolpatch/pkg/overlay"
	"github.com/poolpatch/poolpatch/pkg/render"
	"github.com/poolpatch/poolpatch/pkg/schema"
	"github.com/poolpatch/poolpatch/pkg/topology"
)

// Result is the set, with a pool for each workload in their order.
type Result struct {
	Set *v1alpha1.YurtAppSet
	// Notes are what the user should know before applying it.
	Notes []string
}

// site is one workload on its way to being a pool.
type site struct {
	name     string
	selector overlay.Object
	// content is what is left for the template and the patch.
	content overlay.Object
	pool    v1alpha1.Pool
}

// Import returns a set that renders the workloads again, but for their identity
// and with their node selectors as node affinity. With no name, it takes the
// start that their names share.
func Import(name string, workloads []*unstructured.Unstructured) (*Result, error) {
	kind, err := commonKind(workloads)
	if err != nil {
		return nil, err
	}
	merger := overlay.Merger{Type: schema.Of(kind.Empty)}
	sites := make([]*site, len(workloads))
	for i, workload := range workloads {
		if sites[i], err = read(merger, workload); err != nil {
			return nil, fmt.Errorf("%s %s: %w", kind.Kind, workload.GetName(), err)
		}
	}
	set := &v1alpha1.YurtAppSet{ObjectMeta: metav1.ObjectMeta{Namespace: workloads[0].GetNamespace()}}
	set.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(v1alpha1.Kind))
	if set.Name, err = nameAll(name, sites); err != nil {
		return nil, err
	}
	set.Spec.Selector = &metav1.LabelSelector{MatchLabels: commonSelector(set.Name, sites)}
	if err := takePlacement(sites); err != nil {
		return nil, err
	}

	contents := make([]any, len(sites))
	for i, s := range sites {
		contents[i] = overlay.EditStrings(s.content, render.Escape)
	}
	template, _ := common(merger.Type, contents).(overlay.Object)
	set.Spec.WorkloadTemplate = v1alpha1.NewWorkloadTemplate(v1alpha1.TemplateType(kind.Kind), raw(overlay.Clone(template)))
	var unplaced []string
	for _, s := range sites {
		if patch := merger.Diff(template, s.content); len(patch) > 0 {
			s.pool.Patch = raw(patch)
		}
		if set.Spec.Topology.Pools = append(set.Spec.Topology.Pools, s.pool); topology.IsEmpty(s.pool.NodeSelectorTerm) {
			unplaced = append(unplaced, s.pool.Name)
		}
	}
	return check(set, unplaced)
}

func check(set *v1alpha1.YurtAppSet, unplaced []string) (*Result, error) {
	rendered := render.Render(render.Input{Set: set})
	if errs := render.Summarize(rendered.AllErrors()); errs != nil {
		return nil, errors.New("the set would not render: " + strings.Join(errs, "; "))
	}
	result := &Result{Set: set, Notes: render.Summarize(rendered.AllWarnings())}
	if unplaced != nil {
		result.Notes = append(result.Notes, "no node selector sets these pools apart, so they have no nodeSelectorTerm: "+names.List(unplaced, 10))
	}
	return result, nil
}

func commonKind(workloads []*unstructured.Unstructured) (render.Kind, error) {
	if len(workloads) == 0 {
		return render.Kind{}, errors.New("there is no Deployment, StatefulSet or DaemonSet to import")
	}
	first, seen := workloads[0], map[string]bool{}
	kind, _ := render.KindNamed(first.GetKind())
	for _, other := range workloads {
		switch name := other.GetName(); {
		case !IsWorkload(other) || other.GroupVersionKind() != kind.GroupVersionKind:
			return kind, fmt.Errorf("%s is %s %s, but a set's workloads must all be of one kind in apps/v1, and the first is a %s", name, other.GetAPIVersion(), other.GetKind(), first.GetKind())
		case other.GetNamespace() != first.GetNamespace():
			return kind, fmt.Errorf("%s and %s are in different namespaces, %q and %q, but a set has one", first.GetName(), name, first.GetNamespace(), other.GetNamespace())
		case name == "":
			return kind, fmt.Errorf("a %s has no metadata.name", kind.Kind)
		case seen[name]:
			return kind, fmt.Errorf("%s %s is given twice", kind.Kind, name)
		}
		seen[other.GetName()] = true
	}
	return kind, nil
}

// IsWorkload reports whether an object has one of the three kinds that a set can run.
func IsWorkload(object *unstructured.Unstructured) bool {
	kind := v1alpha1.TemplateType(object.GetKind())
	return kind == v1alpha1.DeploymentTemplateType || kind == v1alpha1.StatefulSetTemplateType || kind == v1alpha1.DaemonSetTemplateType
}

func read(merger overlay.Merger, workload *unstructured.Unstructured) (*site, error) {
	content, report := merger.Check(render.WithoutIdentity(workload.Object))
	var problems []string
	for _, problem := range append(report.Errors, merger.Validate(content, content)...) {
		problems = append(problems, problem.String())
	}
	if problems != nil {
		return nil, errors.New(strings.Join(problems, "; "))
	}
	if workload.GetUID() != "" {
		dropWhatTheClusterAdded(merger.Type, content)
	}
	spec := overlay.Ensure(content, "spec")
	s := &site{name: workload.GetName(), selector: overlay.Lookup(spec, "selector", "matchLabels"), content: content}
	s.pool.Name, _ = overlay.Lookup(spec, "template", "metadata", "labels")[names.PoolLabel].(string)
	if count, stated := spec["replicas"].(int64); stated {
		s.pool.Replicas = new(int32(count))
	}
	delete(spec, "replicas")
	delete(spec, "selector")
	for _, path := range [][]string{{"metadata", "labels"}, {"spec", "template", "metadata", "labels"}} {
		maps.DeleteFunc(overlay.Lookup(content, path...), func(key string, _ any) bool { return key == names.PoolLabel || key == names.PredecessorRevisionLabel })
		overlay.Prune(content, path...)
	}
	overlay.Prune(content, "metadata", "annotations")
	return s, nil
}

func raw(object overlay.Object) *runtime.RawExtension {
	return &runtime.RawExtension{Raw: overlay.Encode(object)}
}
