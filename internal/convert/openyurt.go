package convert

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/names"
	"github.com/poolpatch/poolpatch/pkg/overlay"
	"github.com/poolpatch/poolpatch/pkg/render"
)

// nodePoolLabel names the NodePool, on its nodes and on its workloads.
const nodePoolLabel = "apps.openyurt.io/nodepool"

type openYurtSpec struct {
	nodePoolChoice       `json:",inline"`
	RevisionHistoryLimit *int32 `json:"revisionHistoryLimit"`
	Workload             struct {
		Template templates `json:"workloadTemplate"`
		Tweaks   []tweak   `json:"workloadTweaks"`
	} `json:"workload"`
}

type nodePoolChoice struct {
	Pools    []string              `json:"pools"`
	Selector *metav1.LabelSelector `json:"nodepoolSelector"`
}

func (c *converter) openYurt(source overlay.Object) error {
	var from openYurtSpec
	if err := c.decode(overlay.EditStrings(source, render.Escape).(overlay.Object), &from); err != nil {
		return err
	}
	template, kind, err := from.Workload.Template.chosen()
	if err != nil {
		return fmt.Errorf("spec.workload.workloadTemplate: %w", err)
	}
	spec := &c.Set.Spec
	spec.RevisionHistoryLimit = from.RevisionHistoryLimit
	if spec.Selector, err = takeSelector(template); err != nil {
		return fmt.Errorf("spec.workload.workloadTemplate: spec.selector: %w", err)
	}
	variable, err := c.listPools(&from)
	if err != nil {
		return err
	}
	overlay.Ensure(template, "metadata", "labels")[nodePoolLabel] = variable
	for i, tweak := range from.Workload.Tweaks {
		c.addOverlays(i, tweak, template, kind, variable)
	}
	spec.WorkloadTemplate = v1alpha1.NewWorkloadTemplate(kind, raw(template))
	return nil
}

// takeSelector moves the template's selector to the set. If there is none, the pods' labels serve.
func takeSelector(template overlay.Object) (*metav1.LabelSelector, error) {
	given := overlay.Lookup(template, "spec", "selector")
	if len(given) == 0 {
		given = overlay.Object{"matchLabels": overlay.Lookup(template, "spec", "template", "metadata", "labels")}
	}
	delete(overlay.Lookup(template, "spec"), "selector")
	selector := &metav1.LabelSelector{}
	return selector, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(given, selector, true)
}

// listPools gives the set a pool for each NodePool. It returns the variable that stands for the NodePool's name.
func (c *converter) listPools(from *openYurtSpec) (variable string, err error) {
	var tweakKeys []string
	for _, tweak := range from.Workload.Tweaks {
		tweakKeys = append(tweakKeys, keysOf(tweak.Selector)...)
	}
	var known map[string]map[string]string
	if from.Selector != nil || tweakKeys != nil {
		if known, err = c.nodePools(); err != nil {
			return "", fmt.Errorf("a nodepoolSelector needs the NodePools, in the input or in the cluster: %w", err)
		}
	}
	selector, err := metav1.LabelSelectorAsSelector(from.Selector)
	if err != nil {
		return "", fmt.Errorf("spec.nodepoolSelector: %w", err)
	}
	var chosen []string
	for _, name := range slices.Concat(from.Pools, slices.Sorted(maps.Keys(known))) {
		if !slices.Contains(chosen, name) && (slices.Contains(from.Pools, name) || selector.Matches(labels.Set(known[name]))) {
			chosen = append(chosen, name)
		}
	}
	if from.Selector != nil {
		c.note("spec.nodepoolSelector: has become a list of the NodePools that match today (%s); for new ones to join by themselves, use topology.discovery",
			cmp.Or(names.List(chosen, 5), "none"))
	}

	renamed := slices.ContainsFunc(chosen, func(name string) bool { return names.Pool(name) != name })
	for _, name := range chosen {
		pool := v1alpha1.Pool{Name: names.Pool(name), Labels: maps.Clone(known[name])}
		pool.NodeSelectorTerm.MatchExpressions = []corev1.NodeSelectorRequirement{{Key: nodePoolLabel, Operator: corev1.NodeSelectorOpIn, Values: []string{name}}}
		maps.DeleteFunc(pool.Labels, func(key, _ string) bool { return !slices.Contains(tweakKeys, key) })
		if _, found := known[name]; !found && tweakKeys != nil {
			c.note("there is no NodePool named %s, so its pool has no labels for a tweak to select it by", name)
		}
		if renamed {
			pool.Vars = map[string]string{"nodepool": name}
		}
		c.Set.Spec.Topology.Pools = append(c.Set.Spec.Topology.Pools, pool)
	}
	if renamed {
		return "$(pool.vars.nodepool)", nil
	}
	return "$(pool.name)", nil
}

func keysOf(selector *metav1.LabelSelector) []string {
	if selector == nil {
		return nil
	}
	keys := slices.Collect(maps.Keys(selector.MatchLabels))
	for _, expression := range selector.MatchExpressions {
		keys = append(keys, expression.Key)
	}
	return keys
}
