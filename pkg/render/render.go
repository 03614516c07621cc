// Package render turns a set into each pool's objects. The operator, the webhook
// and the plugin all call Render, so what is previewed is what is applied.
package render

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	k8sschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/overlay"
	"github.com/poolpatch/poolpatch/pkg/topology"
)

// Limits on a whole set.
const (
	// MaxSpecBytes leaves room for the status, within etcd's 1.5 MiB for one object.
	MaxSpecBytes = 750 << 10
	// MaxRenderedBytes stops a large template or variable from being multiplied by thousands of pools.
	MaxRenderedBytes = 128 << 20
)

// Input is all that rendering depends on.
type Input struct {
	Set *v1alpha1.YurtAppSet
	// Nodes matter only to a set that uses discovery.
	Nodes []topology.Node
	// Adopted has, by pool, the workloads that were there first.
	Adopted map[string]Identity
}

// Identity is what an adopted workload keeps, since neither can be changed.
type Identity struct {
	Name string
	// Selector is nil for the one that the pool would have anyway.
	Selector *metav1.LabelSelector
}

// Result is a rendered set.
type Result struct {
	// Errors are faults of the set as a whole. With any, no pool has objects.
	Errors []Finding
	// Warnings are about the set as a whole.
	Warnings []Finding
	// Pools are the listed ones in their order, and then the discovered ones by name.
	Pools []Pool
}

// Pool is one rendered pool.
type Pool struct {
	Name   string
	Paused bool
	// Term selects its nodes.
	Term corev1.NodeSelectorTerm
	// Wave is as in topology.Pool, and Zone is that of its window, if there is one.
	Wave int
	Zone *time.Location
	// Workload always has its kind and name. It has content, and there are
	// Companions, only if neither the pool nor the set has errors.
	Workload   Object
	Companions []Object
	// Replicas and RevisionHistoryLimit are the workload's, or nil where none is stated.
	Replicas, RevisionHistoryLimit *int32
	// Autoscaled is whether one of the companions scales the workload.
	Autoscaled       bool
	Errors, Warnings []Finding
}

// Rendered reports whether the pool has objects to apply.
func (p *Pool) Rendered() bool { return p.Workload.JSON != nil }

// Objects returns the pool's objects in the order in which they are applied: the workload last.
func (p *Pool) Objects() []Object {
	if !p.Rendered() {
		return nil
	}
	return append(slices.Clip(p.Companions), p.Workload)
}

func (p *Pool) withdraw() { p.Workload.JSON, p.Workload.Hash, p.Companions = nil, "", nil }

// Object is a rendered object. It is held as JSON, which takes far less
// memory than the decoded form and cannot be changed by accident.
type Object struct {
	Kind k8sschema.GroupVersionKind
	Name string
	// Hash is a companion's own. A workload's covers all the pool's objects, less its count.
	Hash string
	JSON []byte
}

// Decode returns a copy of the object for the caller to keep.
func (o Object) Decode() *unstructured.Unstructured {
	object, err := overlay.Decode(o.JSON)
	if err != nil {
		panic(fmt.Sprintf("decoding %s %s, which has not been rendered: %v", o.Kind.Kind, o.Name, err))
	}
	return &unstructured.Unstructured{Object: object}
}

// Render renders every pool. It changes nothing in its input, and the same
// input always gives the same result.
func Render(in Input) *Result { return renderAll(in, nil) }

// renderAll takes what it can from a cache, if it is given one.
func renderAll(in Input, cache *Cache) *Result {
	r := newRenderer(in)
	resolved := topology.Resolve(&r.set.Spec, in.Nodes)
	r.shared.addProblems(resolved.Errors, resolved.Warnings)
	r.checkIdleOverlays(resolved.Pools)

	result := &Result{Pools: make([]Pool, len(resolved.Pools))}
	earlier, size := cache.turnOver(r, resolved.Pools, result), 0
	for i := range resolved.Pools {
		if pool := earlier[i]; pool != nil && r.workload != nil {
			result.Pools[i] = *pool
		} else {
			result.Pools[i] = r.pool(&resolved.Pools[i])
		}
		if size += result.Pools[i].size(); size > MaxRenderedBytes && r.workload != nil {
			r.shared.fail(SourceTopology, "", "the pools' objects together pass the limit of %d MiB; split the set", MaxRenderedBytes>>20)
			r.workload = nil // The remaining pools get only their names.
		}
	}
	if len(r.shared.errors) > 0 {
		for i := range result.Pools {
			result.Pools[i].withdraw()
		}
	}
	failSharedNames(result.Pools)
	result.Errors = r.shared.errors
	result.Warnings = slices.Concat(r.shared.warnings, sharedTerms(resolved.Pools))
	return result
}

// size is what a pool counts for against MaxRenderedBytes.
func (p *Pool) size() int {
	size := len(p.Workload.JSON)
	for _, companion := range p.Companions {
		size += len(companion.JSON)
	}
	return size
}

// failSharedNames fails pools whose companions would have one name, as do
// resource a of pool b-c and resource a-b of pool c.
func failSharedNames(pools []Pool) {
	type key struct{ kind, name string }
	users := map[key]int{}
	for i := range pools {
		for _, companion := range pools[i].Companions {
			users[key{companion.Kind.Kind, companion.Name}]++
		}
	}
	for i := range pools {
		for _, companion := range pools[i].Companions {
			if users[key{companion.Kind.Kind, companion.Name}] > 1 {
				found := findings{pool: pools[i].Name, errors: slices.Clip(pools[i].Errors)}
				found.fail(SourceName, "", "another pool too has a %s named %s; rename a pool or a resource", companion.Kind.Kind, companion.Name)
				pools[i].Errors = found.errors
				pools[i].withdraw()
			}
		}
	}
}

// AllErrors returns the set's errors, and then each pool's.
func (r *Result) AllErrors() []Finding {
	all := append([]Finding(nil), r.Errors...)
	for i := range r.Pools {
		all = append(all, r.Pools[i].Errors...)
	}
	return all
}

// AllWarnings returns the set's warnings, and then each pool's.
func (r *Result) AllWarnings() []Finding {
	all := append([]Finding(nil), r.Warnings...)
	for i := range r.Pools {
		all = append(all, r.Pools[i].Warnings...)
	}
	return all
}
