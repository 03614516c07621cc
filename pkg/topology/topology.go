// Package topology works out a set's pools: which there are, and the labels,
// overlays, variables and share of replicas of each.
package topology

import (
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
)

// MaxPools is the most that a set may have, listed and discovered together.
const MaxPools = 2000

// Topology is a set's pools.
type Topology struct {
	// Pools are the listed ones in their order, and then the others by name.
	Pools []Pool
	// Errors are faults of the set as a whole.
	Errors, Warnings []Problem
}

// Pool is a pool with all that it inherits.
type Pool struct {
	// Pool is its entry, with the final term, labels and variables, and with its share as Replicas.
	v1alpha1.Pool
	// Overlays are those that pick it, in the order in which they apply.
	Overlays []*v1alpha1.Overlay
	// Wave is an index into the rollout's waves, or their number for the last wave.
	Wave   int
	Errors []Problem
}

// Problem is something wrong, or suspect, in one part of the spec.
type Problem struct {
	// Source names that part, such as "discovery" or "overlay north".
	Source, Message string
}

// SourceDiscovery is the Source of a problem that may lie with the nodes, and not the spec.
const SourceDiscovery = "discovery"

func problem(source, format string, args ...any) Problem {
	return Problem{source, fmt.Sprintf(format, args...)}
}

// Resolve works out the pools of a spec. It changes neither argument.
func Resolve(spec *v1alpha1.YurtAppSetSpec, nodes []Node) *Topology {
	t := &Topology{}
	position := map[string]int{}
	for _, entry := range spec.Topology.Pools {
		if first, seen := position[entry.Name]; seen {
			// To pick one of the entries would lose the other's patch.
			t.Pools[first].Errors = []Problem{problem("name", "more than one pool has this name")}
			continue
		}
		position[entry.Name] = len(t.Pools)
		t.Pools = append(t.Pools, Pool{Pool: entry})
	}
	if discovery := spec.Topology.Discovery; discovery != nil {
		t.discover(discovery, nodes, position)
	}
	if len(t.Pools) > MaxPools {
		t.Errors = append(t.Errors, problem("topology", "there are %d pools, over the limit of %d; split the set", len(t.Pools), MaxPools))
		t.Pools = t.Pools[:MaxPools]
	}
	t.matchOverlays(spec.Overlays)
	for i := range t.Pools {
		t.Pools[i].inheritVars(spec.Topology.Vars)
	}
	if spec.Rollout != nil {
		t.matchWaves(spec.Rollout.Waves)
	}
	t.share(spec.Replicas)
	return t
}

func (p *Pool) inheritVars(defaults map[string]string) {
	vars := map[string]string{}
	maps.Copy(vars, defaults)
	for _, overlay := range p.Overlays {
		maps.Copy(vars, overlay.Vars)
	}
	maps.Copy(vars, p.Vars)
	p.Vars = vars
}

// IsEmpty reports whether a term asks nothing of a node.
func IsEmpty(term corev1.NodeSelectorTerm) bool {
	return len(term.MatchExpressions) == 0 && len(term.MatchFields) == 0
}
