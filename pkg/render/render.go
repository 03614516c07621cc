// Package render turns a set into each pool's objects. The operator and the
// plugin both call Render, so what is previewed is what is applied.
package render

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	k8sschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/names"
	"github.com/poolpatch/poolpatch/pkg/overlay"
)

// Input is all that rendering depends on.
type Input struct {
	Set *v1alpha1.YurtAppSet
}

// Result is a rendered set.
type Result struct {
	// Errors are faults of the set as a whole. With any, no pool has objects.
	Errors []Finding
	// Warnings are about the set as a whole.
	Warnings []Finding
	// Pools are in the set's order, one for each name.
	Pools []Pool
}

// Pool is one rendered pool.
type Pool struct {
	Name string
	// Workload always has its kind and name. It has content only if neither the
	// pool nor the set has errors.
	Workload Object
	// Replicas and RevisionHistoryLimit are the workload's, or nil where none is stated.
	Replicas, RevisionHistoryLimit *int32
	// Hash covers the pool's objects, less Replicas.
	Hash             string
	Errors, Warnings []Finding
}

// Rendered reports whether the pool has objects to apply.
func (p *Pool) Rendered() bool { return p.Workload.JSON != nil }

// Object is a rendered object. It is held as JSON, which takes far less
// memory than the decoded form and cannot be changed by accident.
type Object struct {
	Kind k8sschema.GroupVersionKind
	Name string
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
func Render(in Input) *Result {
	r := newRenderer(in.Set)
	result := &Result{Errors: r.shared.errors, Warnings: r.shared.warnings}

	position := map[string]int{}
	for i := range in.Set.Spec.Topology.Pools {
		spec := &in.Set.Spec.Topology.Pools[i]
		if first, seen := position[spec.Name]; seen {
			result.Pools[first] = r.duplicate(spec.Name)
			continue
		}
		position[spec.Name] = len(result.Pools)
		result.Pools = append(result.Pools, r.pool(spec))
	}
	result.Warnings = append(result.Warnings, sharedTerms(in.Set.Spec.Topology.Pools)...)
	return result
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

// unrendered returns a pool that has its names, and nothing else yet.
func (r *renderer) unrendered(name string) Pool {
	return Pool{Name: name, Workload: Object{Kind: r.kind, Name: names.Workload(v1alpha1.TemplateType(r.kind.Kind), r.set.Name, name)}}
}

// duplicate fails a name that is listed twice. To pick one entry would lose the other's patch.
func (r *renderer) duplicate(name string) Pool {
	pool := r.unrendered(name)
	found := findings{pool: name}
	found.fail(SourceName, "", "more than one pool has this name")
	pool.Errors = found.errors
	return pool
}
