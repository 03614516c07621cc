// Package pooledit works out edits of single pools' patches, as JSON patches of
// the set. A merge patch would not do: it drops the nulls inside them.
package pooledit

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/workload"
	"github.com/poolpatch/poolpatch/pkg/names"
	"github.com/poolpatch/poolpatch/pkg/overlay"
	"github.com/poolpatch/poolpatch/pkg/render"
	"github.com/poolpatch/poolpatch/pkg/topology"
)

// Choice picks pools: those named, or else those whose labels match.
type Choice struct {
	Names    []string
	Selector labels.Selector
}

// Edit is a change to one pool's patch.
type Edit interface {
	// edit returns the new patch.
	edit(pool *draft) (overlay.Object, error)
	// verify checks the workload that the new patch gives.
	verify(workload overlay.Object) error
}

// draft is a pool as it is before the edit.
type draft struct {
	merger overlay.Merger
	// base is the workload before the pool's patch, and final is it as rendered.
	base, patch, final overlay.Object
	warnings           []overlay.Problem
}

// Result is an edit that has been worked out.
type Result struct {
	// Operations turn the set into the edited one. There are none if it is as wanted.
	Operations []v1alpha1.JSONPatchOperation
	Pools      []Pool
	Warnings   []string
}

// Pool is one of the chosen pools, after the edit.
type Pool struct {
	Name     string
	Changed  bool
	Workload overlay.Object
}

// Plan edits each of the chosen pools, or none. It refuses an edit after which one would not render.
func Plan(set *v1alpha1.YurtAppSet, nodes []topology.Node, choice Choice, edit Edit) (*Result, error) {
	before := render.NewTracer(render.Input{Set: set, Nodes: nodes})
	chosen, err := choose(set.Name, before.Pools, choice)
	if err != nil {
		return nil, err
	}
	// The nulls that kubectl dropped are stored with the edit.
	edited, _ := render.RestoreNulls(set)
	p := &planner{set: edited.DeepCopy(), before: before, known: map[render.Finding]bool{}}
	for _, pool := range chosen {
		if err := p.editPool(pool, edit); err != nil {
			return nil, fmt.Errorf("pool %s: %w", pool.Name, err)
		}
	}
	if err := p.check(nodes, edit); err != nil {
		return nil, err
	}
	return &p.Result, nil
}

func choose(set string, pools []topology.Pool, choice Choice) ([]topology.Pool, error) {
	all := make([]string, len(pools))
	for i := range pools {
		all[i] = pools[i].Name
	}
	for _, name := range choice.Names {
		if !slices.Contains(all, name) {
			return nil, fmt.Errorf("set %s has no pool named %q%s", set, name, overlay.DidYouMean(name, all))
		}
	}
	chosen := slices.DeleteFunc(slices.Clone(pools), func(pool topology.Pool) bool {
		return !slices.Contains(choice.Names, pool.Name) && (choice.Selector == nil || !choice.Selector.Matches(labels.Set(pool.Labels)))
	})
	if len(chosen) == 0 {
		return nil, fmt.Errorf("no pool of set %s matches", set)
	}
	return chosen, nil
}

type planner struct {
	Result
	set    *v1alpha1.YurtAppSet
	before *render.Tracer
	// known are the warnings that were there already.
	known    map[render.Finding]bool
	warnings []render.Finding
	listed   []string
}

func (p *planner) editPool(pool topology.Pool, edit Edit) (err error) {
	trace := p.before.Trace(pool.Name)
	d := &draft{base: trace.After(render.SourceReplicas), patch: overlay.Object{}, final: trace.After(render.SourceIdentity)}
	if d.base == nil {
		return fmt.Errorf("cannot be rendered: %s", strings.Join(render.Summarize(trace.Errors), "; "))
	}
	d.merger = render.MergerFor(p.set, workload.KindOf(p.set))
	if pool.Patch != nil {
		if d.patch, err = overlay.Decode(pool.Patch.Raw); err != nil {
			return fmt.Errorf("patch: %w", err)
		}
	}
	patch, err := edit.edit(d)
	if err != nil {
		return err
	}
	for _, warning := range trace.Warnings {
		p.known[warning] = true
	}
	for _, problem := range d.warnings {
		p.warnings = append(p.warnings, render.Finding{Pool: pool.Name, Source: render.SourcePatch, Problem: problem})
	}
	changed := !reflect.DeepEqual(patch, d.patch)
	if p.Pools = append(p.Pools, Pool{Name: pool.Name, Changed: changed}); changed {
		p.store(pool.Name, patch)
	}
	return nil
}

// store puts a pool's patch into the set, and records the operation that does the same.
func (p *planner) store(name string, patch overlay.Object) {
	const path = "/spec/topology/pools"
	add := func(path string, value any) {
		data, _ := json.Marshal(value) // It came from JSON.
		p.Operations = append(p.Operations, v1alpha1.JSONPatchOperation{Op: "add", Path: path, Value: data})
	}
	data, _ := json.Marshal(patch)
	raw, pools := &runtime.RawExtension{Raw: data}, &p.set.Spec.Topology.Pools
	switch at := slices.IndexFunc(*pools, func(pool v1alpha1.Pool) bool { return pool.Name == name }); {
	case at < 0:
		p.listed = append(p.listed, name)
		if *pools = append(*pools, v1alpha1.Pool{Name: name, Patch: raw}); len(*pools) == 1 {
			add(path, *pools)
		} else {
			add(path+"/-", (*pools)[len(*pools)-1])
		}
	case len(patch) == 0:
		(*pools)[at].Patch = nil
		p.Operations = append(p.Operations, v1alpha1.JSONPatchOperation{Op: "remove", Path: fmt.Sprintf("%s/%d/patch", path, at)})
	default:
		(*pools)[at].Patch = raw
		add(fmt.Sprintf("%s/%d/patch", path, at), patch)
	}
}

// check renders the edited pools.
func (p *planner) check(nodes []topology.Node, edit Edit) error {
	after := render.NewTracer(render.Input{Set: p.set, Nodes: nodes})
	var refusals []render.Finding
	for i := range p.Pools {
		pool := &p.Pools[i]
		trace := after.Trace(pool.Name)
		if refusals = append(refusals, trace.Errors...); len(trace.Errors) > 0 {
			continue
		}
		pool.Workload = trace.After(render.SourceIdentity)
		if err := edit.verify(pool.Workload); err != nil {
			return fmt.Errorf("pool %s: %w", pool.Name, err)
		}
		p.warnings = append(p.warnings, slices.DeleteFunc(trace.Warnings, func(warning render.Finding) bool { return p.known[warning] })...)
	}
	if refusals != nil {
		return errors.New("nothing was changed, since this would not render: " + strings.Join(render.Summarize(refusals), "; "))
	}
	p.Warnings = render.Summarize(p.warnings)
	if p.listed != nil {
		p.Warnings = append(p.Warnings, fmt.Sprintf("spec.topology.pools now lists %s; a listed pool stays when its nodes go", names.List(p.listed, 5)))
	}
	return nil
}

// Patch folds a strategic merge patch into the pool's own.
type Patch overlay.Object

func (p Patch) edit(pool *draft) (overlay.Object, error) {
	patch, report := pool.merger.Compose(pool.base, pool.patch, p)
	var problems []string
	for _, problem := range report.Errors {
		problems = append(problems, problem.String())
	}
	if problems != nil {
		return nil, errors.New(strings.Join(problems, "; "))
	}
	pool.warnings = report.Warnings
	return patch, nil
}

func (Patch) verify(overlay.Object) error { return nil }
