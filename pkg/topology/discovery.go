package topology

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/names"
)

// Sites is all that discovery learns from the nodes. For each value of the
// label it has, for each inherited label, its values with one node that has each.
// Resolve gives the same pools for any nodes that have equal Sites.
type Sites map[string]map[string]map[string]string

// Discover groups the nodes that count. Whether they are Ready makes no difference.
func Discover(discovery *v1alpha1.Discovery, nodes []Node) Sites {
	if discovery == nil {
		return nil
	}
	counts, err := nodeSelector(discovery)
	if err != nil {
		return nil // Resolve reports it.
	}
	sites := Sites{}
	for _, node := range nodes {
		value, labelled := node.Labels[discovery.LabelKey]
		if !labelled || !counts.Matches(labels.Set(node.Labels)) {
			continue
		}
		if sites[value] == nil {
			sites[value] = map[string]map[string]string{}
		}
		for _, key := range discovery.InheritLabels {
			if inherited, ok := node.Labels[key]; ok {
				if sites[value][key] == nil {
					sites[value][key] = map[string]string{}
				}
				witness := sites[value][key][inherited]
				sites[value][key][inherited] = min(cmp.Or(witness, node.Name), node.Name)
			}
		}
	}
	return sites
}

func nodeSelector(discovery *v1alpha1.Discovery) (labels.Selector, error) {
	if discovery.NodeSelector == nil {
		return labels.Everything(), nil
	}
	return metav1.LabelSelectorAsSelector(discovery.NodeSelector)
}

func (t *Topology) discover(discovery *v1alpha1.Discovery, nodes []Node, position map[string]int) {
	for _, key := range append([]string{discovery.LabelKey}, discovery.InheritLabels...) {
		if len(validation.IsQualifiedName(key)) > 0 {
			t.Errors = append(t.Errors, problem("topology.discovery", "%q cannot be the key of a label", key))
		}
	}
	if _, err := nodeSelector(discovery); err != nil {
		t.Errors = append(t.Errors, problem("topology.discovery", "nodeSelector: %v", err))
	}

	sites := Discover(discovery, nodes)
	values := map[string][]string{}
	for _, value := range slices.Sorted(maps.Keys(sites)) {
		name := names.Pool(value)
		values[name] = append(values[name], value)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if _, listed := position[name]; !listed {
			t.Pools = append(t.Pools, Pool{Pool: v1alpha1.Pool{Name: name}})
		}
	}
	if len(sites) == 0 {
		t.Warnings = append(t.Warnings, problem(SourceDiscovery, "no node that counts has the label %s", discovery.LabelKey))
	}

	for i := range t.Pools {
		pool := &t.Pools[i]
		switch found := values[pool.Name]; {
		case len(found) > 1:
			pool.Errors = append(pool.Errors, problem(SourceDiscovery, "the label values %q and %q both give this name", found[0], found[1]))
		case len(found) == 1:
			pool.settleAt(discovery, found[0], sites[found[0]])
		case IsEmpty(pool.NodeSelectorTerm): // Its nodes are yet to come, and it must not run on others meanwhile.
			pool.settleAt(discovery, pool.Name, nil)
		}
	}
}

// settleAt gives a pool the term and the labels of a site, where its entry gives none.
func (p *Pool) settleAt(discovery *v1alpha1.Discovery, value string, inherited map[string]map[string]string) {
	own := p.Labels
	p.Labels = map[string]string{discovery.LabelKey: value}
	for _, key := range slices.Sorted(maps.Keys(inherited)) {
		seen := slices.Sorted(maps.Keys(inherited[key]))
		p.Labels[key] = seen[0]
		if _, overridden := own[key]; len(seen) > 1 && !overridden {
			p.Errors = append(p.Errors, problem(SourceDiscovery, "its nodes disagree on the label %s: %s has %q, and %s has %q",
				key, inherited[key][seen[0]], seen[0], inherited[key][seen[1]], seen[1]))
		}
	}
	maps.Copy(p.Labels, own)
	if IsEmpty(p.NodeSelectorTerm) {
		p.NodeSelectorTerm = siteTerm(discovery, value)
	}
}

// siteTerm selects the nodes that count, and have the value.
func siteTerm(discovery *v1alpha1.Discovery, value string) corev1.NodeSelectorTerm {
	var term corev1.NodeSelectorTerm
	require := func(key string, operator corev1.NodeSelectorOperator, values ...string) {
		term.MatchExpressions = append(term.MatchExpressions, corev1.NodeSelectorRequirement{Key: key, Operator: operator, Values: values})
	}
	require(discovery.LabelKey, corev1.NodeSelectorOpIn, value)
	if selector := discovery.NodeSelector; selector != nil {
		for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
			require(key, corev1.NodeSelectorOpIn, selector.MatchLabels[key])
		}
		for _, expression := range selector.MatchExpressions {
			require(expression.Key, corev1.NodeSelectorOperator(expression.Operator), expression.Values...)
		}
	}
	return term
}
