package chaos

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/workload"
	"github.com/poolpatch/poolpatch/pkg/names"
	"github.com/poolpatch/poolpatch/pkg/render"
	"github.com/poolpatch/poolpatch/pkg/schema"
	"github.com/poolpatch/poolpatch/pkg/topology"
)

// converged returns nil if each set is Ready, and has the objects that it renders and no others.
func (w *world) converged() error {
	var sets v1alpha1.YurtAppSetList
	var nodeList corev1.NodeList
	check(errors.Join(w.local.Client.List(w.ctx, &sets), w.local.Client.List(w.ctx, &nodeList)))
	var nodes []topology.Node
	for i := range nodeList.Items {
		nodes = append(nodes, topology.NodeOf(&nodeList.Items[i]))
	}
	live := map[string]client.Object{}
	for _, kind := range render.Kinds() {
		for _, object := range must(workload.List(w.ctx, w.local.Client, kind, client.InNamespace(namespace), client.HasLabels{names.SetLabel})) {
			live[kind.Kind+" "+object.GetName()] = object
		}
	}
	for i := range sets.Items {
		set := &sets.Items[i]
		if ready := meta.FindStatusCondition(set.Status.Conditions, v1alpha1.ConditionReady); ready == nil || ready.Status != "True" || ready.ObservedGeneration != set.Generation {
			return fmt.Errorf("set %s is not Ready: %s", set.Name, must(json.Marshal(set.Status)))
		}
		in := render.Input{Set: set, Nodes: nodes, Adopted: map[string]render.Identity{"adopted": {Name: "hand-made", Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"run": "it"}}}}}
		for _, pool := range render.Render(in).Pools {
			for _, object := range pool.Objects() {
				key := object.Kind.Kind + " " + object.Name
				if err := holds(live[key], object); err != nil {
					return fmt.Errorf("%s: %w", key, err)
				}
				delete(live, key)
			}
		}
	}
	if len(live) > 0 {
		return fmt.Errorf("no set renders %q", slices.Sorted(maps.Keys(live)))
	}
	return nil
}

// holds checks that live has each rendered value, and no variable of ours that has since been taken out.
func holds(live client.Object, rendered render.Object) error {
	if live == nil {
		return errors.New("is missing")
	}
	t, found := schema.Of(live), map[string]string{"apiVersion": rendered.Kind.GroupVersion().String(), "kind": rendered.Kind.Kind}
	for _, leaf := range t.Leaves(must(runtime.DefaultUnstructuredConverter.ToUnstructured(live))) {
		found[leaf.Path.String()] = leaf.Text()
	}
	for _, leaf := range t.Leaves(rendered.Decode().Object) {
		path := leaf.Path.String()
		if found[path] != leaf.Text() {
			return fmt.Errorf("%s is %s, and should be %s", path, found[path], leaf.Text())
		}
		delete(found, path)
	}
	if value := found["spec.template.spec.containers[app].env[OURS].value"]; value != "" {
		return fmt.Errorf("still has OURS=%s", value)
	}
	return nil
}
