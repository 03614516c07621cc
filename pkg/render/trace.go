package render

import (
	"slices"
	"strings"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/overlay"
	"github.com/poolpatch/poolpatch/pkg/topology"
)

// Tracer renders single pools of one set, and records how.
type Tracer struct {
	renderer *renderer
	// Pools are the set's, in the order of Result.Pools.
	Pools []topology.Pool
}

// Trace is how one pool was rendered.
type Trace struct {
	// Pool has the set's errors among its own.
	Pool
	// Layers are those of all its objects, each object's in order.
	Layers []Layer
	// Variables are those that its objects use, by name.
	Variables []Variable
}

// Layer is an object as one step of rendering left it.
type Layer struct {
	// Resource is the name of the companion, or "" for the workload.
	Resource string
	Source   Source
	Object   overlay.Object
	// Patch is the strategic merge patch that the step applied, if it was one.
	Patch overlay.Object
}

// Variable is a variable, and the part of the set or the cluster that its value came from.
type Variable struct{ Name, Value, Origin string }

// NewTracer does the work that the pools share.
func NewTracer(in Input) *Tracer {
	r := newRenderer(in)
	resolved := topology.Resolve(&r.set.Spec, in.Nodes)
	r.shared.addProblems(resolved.Errors, nil)
	return &Tracer{renderer: r, Pools: resolved.Pools}
}

// Trace renders the named pool. It returns nil if there is none.
func (t *Tracer) Trace(name string) *Trace {
	at := slices.IndexFunc(t.Pools, func(pool topology.Pool) bool { return pool.Name == name })
	if at < 0 {
		return nil
	}
	trace := &Trace{}
	t.renderer.trace = trace
	trace.Pool = t.renderer.pool(&t.Pools[at])
	trace.Errors = slices.Concat(t.renderer.shared.errors, trace.Errors)
	slices.SortFunc(trace.Variables, func(a, b Variable) int { return strings.Compare(a.Name, b.Name) })
	trace.Variables = slices.Compact(trace.Variables)
	return trace
}

// After returns the workload as the last step from source left it, or nil if there was no such step.
func (t *Trace) After(source Source) overlay.Object {
	for _, layer := range slices.Backward(t.Layers) {
		if layer.Resource == "" && layer.Source == source {
			return layer.Object
		}
	}
	return nil
}

func (d *draft) record(source Source, patch overlay.Object) {
	if d.trace != nil {
		d.trace.Layers = append(d.trace.Layers, Layer{d.resource, source, overlay.Clone(d.object), patch})
	}
}

func (p *poolRenderer) recordVariable(name, value string) {
	if p.trace != nil {
		p.trace.Variables = append(p.trace.Variables, Variable{name, value, p.origin(name)})
	}
}

func (p *poolRenderer) origin(variable string) string {
	var listed v1alpha1.Pool
	if at := slices.IndexFunc(p.set.Spec.Topology.Pools, func(pool v1alpha1.Pool) bool { return pool.Name == p.spec.Name }); at >= 0 {
		listed = p.set.Spec.Topology.Pools[at]
	}
	has := func(values map[string]string, key string) bool { _, ok := values[key]; return ok }
	if key, ok := strings.CutPrefix(variable, "pool.labels."); ok {
		if has(listed.Labels, key) {
			return "the pool's labels"
		}
		return "its nodes' labels"
	}
	key, ok := strings.CutPrefix(variable, "pool.vars.")
	switch {
	case !ok:
		return string(SourceIdentity)
	case has(listed.Vars, key):
		return "the pool's vars"
	}
	for _, o := range slices.Backward(p.spec.Overlays) {
		if has(o.Vars, key) {
			return "overlay " + o.Name
		}
	}
	return "topology.vars"
}
