package topology

import (
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
)

// Presence is how a pool's nodes stand.
type Presence struct {
	Ready int
	// NotReady are sorted.
	NotReady []string
}

// Offline reports whether the pool has nodes, and none of them is Ready.
func (p Presence) Offline() bool { return p.Ready == 0 && len(p.NotReady) > 0 }

// Vacant reports whether the pool has no nodes at all.
func (p Presence) Vacant() bool { return p.Ready == 0 && len(p.NotReady) == 0 }

// Survey returns the Presence of each term's nodes. An empty term has them all.
func Survey(terms []corev1.NodeSelectorTerm, nodes []Node) []Presence {
	index := nodeIndex{all: nodes, byLabel: map[string]map[string][]Node{}}
	presences := make([]Presence, len(terms))
	for i, term := range terms {
		candidates := index.candidates(term)
		if len(candidates) == 0 {
			continue
		}
		matches := matcher(term)
		for _, node := range candidates {
			switch {
			case !matches(&node):
			case node.Ready:
				presences[i].Ready++
			default:
				presences[i].NotReady = append(presences[i].NotReady, node.Name)
			}
		}
		slices.Sort(presences[i].NotReady)
	}
	return presences
}

// nodeIndex spares each of thousands of pools a look at each of thousands of nodes.
type nodeIndex struct {
	all     []Node
	byLabel map[string]map[string][]Node
}

func (x nodeIndex) candidates(term corev1.NodeSelectorTerm) []Node {
	for _, requirement := range term.MatchExpressions {
		if requirement.Operator != corev1.NodeSelectorOpIn || len(requirement.Values) != 1 {
			continue
		}
		if x.byLabel[requirement.Key] == nil {
			x.byLabel[requirement.Key] = map[string][]Node{}
			for _, node := range x.all {
				value := node.Labels[requirement.Key]
				x.byLabel[requirement.Key][value] = append(x.byLabel[requirement.Key][value], node)
			}
		}
		return x.byLabel[requirement.Key][requirement.Values[0]]
	}
	return x.all
}

// matcher matches as the scheduler does. It is false for nil, and for a term that is wrong.
func matcher(term corev1.NodeSelectorTerm) func(*Node) bool {
	selector, err := nodeaffinity.NewNodeSelector(&corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}})
	return func(node *Node) bool {
		return node != nil && err == nil && (IsEmpty(term) || selector.Match(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: node.Labels}}))
	}
}

// Concerns reports whether a change to a node can change a set's pools, or their Presence. A node that is not there is nil.
func Concerns(spec *v1alpha1.Topology, before, after *Node) bool {
	flipped := before != nil && after != nil && before.Ready != after.Ready
	if sites := Discover(spec.Discovery, listOf(after)); flipped && len(sites) > 0 || !reflect.DeepEqual(sites, Discover(spec.Discovery, listOf(before))) {
		return true
	}
	return slices.ContainsFunc(spec.Pools, func(pool v1alpha1.Pool) bool {
		if spec.Discovery != nil && IsEmpty(pool.NodeSelectorTerm) {
			return false // It has discovery's term.
		}
		if excludes(pool.NodeSelectorTerm, before) && excludes(pool.NodeSelectorTerm, after) {
			return false
		}
		matches := matcher(pool.NodeSelectorTerm)
		return matches(before) != matches(after) || flipped && matches(after)
	})
}

// excludes is true for most nodes that a term does not match, and spares compiling it to find that out.
func excludes(term corev1.NodeSelectorTerm, node *Node) bool {
	return node == nil || slices.ContainsFunc(term.MatchExpressions, func(r corev1.NodeSelectorRequirement) bool {
		return r.Operator == corev1.NodeSelectorOpIn && !slices.Contains(r.Values, node.Labels[r.Key])
	})
}

func listOf(node *Node) []Node {
	if node == nil {
		return nil
	}
	return []Node{*node}
}
