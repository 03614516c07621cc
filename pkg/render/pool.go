package render

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/names"
	"github.com/poolpatch/poolpatch/pkg/overlay"
	"github.com/poolpatch/poolpatch/pkg/topology"
)

// poolRenderer holds what one pool's objects share.
type poolRenderer struct {
	*renderer
	findings
	spec *topology.Pool
	// labels are the set's selector and the pool's name. selects is the workload's selector:
	// the same, unless it was adopted.
	labels    map[string]string
	selects   *metav1.LabelSelector
	variables variables
}

// pool renders one pool. Placement and identity come last, so no patch can undo them.
func (r *renderer) pool(spec *topology.Pool) Pool {
	kind := r.workloadKind.GroupVersionKind
	pool := Pool{Name: spec.Name, Paused: spec.Paused, Term: spec.NodeSelectorTerm, Wave: spec.Wave}
	pool.Workload = Object{Kind: kind, Name: cmp.Or(r.adopted[spec.Name].Name, names.Workload(v1alpha1.TemplateType(kind.Kind), r.set.Name, spec.Name))}
	p := &poolRenderer{renderer: r, findings: findings{pool: spec.Name}, spec: spec}
	p.addProblems(spec.Errors, nil)
	if r.workload != nil && len(spec.Errors) == 0 {
		p.render(&pool)
	}
	pool.Errors, pool.Warnings = bounded(p.errors), bounded(p.warnings)
	return pool
}

func (p *poolRenderer) render(pool *Pool) {
	p.selects = PoolSelector(p.set, pool.Name)
	p.labels = p.selects.MatchLabels
	p.selects = cmp.Or(p.adopted[pool.Name].Selector, p.selects)
	p.variables = variables{set: p.set.Name, workload: pool.Workload.Name, pool: p.spec, resources: map[string]string{}, used: p.recordVariable}
	wanted := slices.Clone(p.companions)
	for _, o := range p.spec.Overlays {
		if p.checkOverlay(&p.findings, o) && o.Omit {
			wanted = slices.DeleteFunc(wanted, func(t *template) bool { return t.resource == o.Target })
		}
	}
	for _, t := range wanted {
		p.variables.resources[t.resource] = names.Companion(t.kind.Kind, p.set.Name, t.resource, pool.Name)
	}

	pool.Zone = p.zone()
	workload := p.draftWorkload(pool.Workload.Name)
	companions := make([]*draft, len(wanted))
	for i, t := range wanted {
		companions[i] = p.draftCompanion(t, workload)
		pool.Autoscaled = pool.Autoscaled || companions[i].scales(workload)
	}
	if len(p.errors) > 0 || len(p.shared.errors) > 0 {
		return
	}

	workload.followConfigMaps(companions)
	hashes := make([]string, len(companions))
	for i, companion := range companions {
		pool.Companions = append(pool.Companions, companion.seal())
		hashes[i] = pool.Companions[i].Hash
	}
	slices.Sort(hashes) // The order of resources shapes nothing, and kustomize changes it.
	pool.Workload = workload.seal(hashes...)
	spec := overlay.Lookup(workload.object, "spec")
	pool.Replicas, pool.RevisionHistoryLimit = int32At(spec, "replicas"), int32At(spec, "revisionHistoryLimit")
	if len(p.errors) > 0 {
		pool.withdraw()
	}
}

func (p *poolRenderer) draftWorkload(name string) *draft {
	d := p.newDraft(p.workload, name)
	switch {
	case p.spec.Replicas == nil:
	case d.kind.Kind == kindDaemonSet:
		p.warn(SourceReplicas, "", "is ignored: a DaemonSet runs one pod on each of the pool's nodes")
	default:
		overlay.Ensure(d.object, "spec")["replicas"] = int64(*p.spec.Replicas)
	}
	d.record(SourceReplicas, nil)
	d.patch(SourcePatch, p.spec.Patch)
	d.jsonPatch(SourceJSONPatch, p.spec.JSONPatch)
	d.finishPatching()
	d.place(&p.spec.Pool)
	d.record(SourcePlacement, nil)
	d.identify()
	return d
}

func (p *poolRenderer) draftCompanion(t *template, workload *draft) *draft {
	d := p.newDraft(t, p.variables.resources[t.resource])
	d.finishPatching()
	d.attach(workload)
	d.identify()
	return d
}
