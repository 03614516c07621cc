package render

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/names"
	"github.com/poolpatch/poolpatch/pkg/overlay"
	"github.com/poolpatch/poolpatch/pkg/schema"
	"github.com/poolpatch/poolpatch/pkg/topology"
)

// renderer holds what is worked out once for a set, and shared by its pools.
type renderer struct {
	// set has its nulls restored.
	set          *v1alpha1.YurtAppSet
	adopted      map[string]Identity
	workloadKind Kind
	selector     labels.Selector
	// workload is nil if there is nothing to render from.
	workload   *template
	companions []*template
	stages     map[string]*stage
	zones      map[string]*time.Location
	shared     findings
	// trace is nil unless the steps are to be recorded.
	trace *Trace
}

// template is a checked template: the workload's, or a companion's.
type template struct {
	// resource is the name of the companion, or "" for the workload.
	resource string
	source   Source
	kind     Kind
	merger   overlay.Merger
	object   overlay.Object
}

func newRenderer(in Input) *renderer {
	set := in.Set
	r := &renderer{adopted: in.Adopted, stages: map[string]*stage{}, zones: map[string]*time.Location{}}
	r.set, r.shared.warnings = RestoreNulls(set)
	raw, kind := set.Spec.WorkloadTemplate.Chosen()
	if raw == nil {
		r.shared.fail(SourceTemplate, "", "spec.workloadTemplate has no template")
		return r
	}
	r.workloadKind, _ = kindNamed(workloadKinds(), string(kind))
	if encoded, err := json.Marshal(set.Spec); err == nil && len(encoded) > MaxSpecBytes {
		r.shared.fail(SourceSpec, "", "is %d KiB, over the limit of %d KiB; use overlays and discovery, or split the set", len(encoded)>>10, MaxSpecBytes>>10)
		return r
	}
	if r.readSelector() {
		r.readWorkload(raw)
		r.readCompanions()
	}
	return r
}

func kindNamed(kinds []Kind, name string) (Kind, bool) {
	if at := slices.IndexFunc(kinds, func(kind Kind) bool { return kind.Kind == name }); at >= 0 {
		return kinds[at], true
	}
	return Kind{}, false
}

func (r *renderer) readSelector() bool {
	selector, err := metav1.LabelSelectorAsSelector(r.set.Spec.Selector)
	if err != nil {
		r.shared.fail(SourceSelector, "", "%v", err)
		return false
	}
	requirements, _ := selector.Requirements()
	if len(requirements) == 0 {
		r.shared.fail(SourceSelector, "", "must have matchLabels or matchExpressions")
		return false
	}
	if _, fixed := r.set.Spec.Selector.MatchLabels[names.PoolLabel]; fixed {
		r.shared.fail(SourceSelector, "", "cannot have the label %s, which is set for each pool", names.PoolLabel)
		return false
	}
	r.selector = selector
	return true
}

func (r *renderer) readWorkload(raw *runtime.RawExtension) {
	object, err := overlay.Decode(raw.Raw)
	if err != nil {
		r.shared.fail(SourceTemplate, "", "%v", err)
		return
	}
	r.workload = r.newTemplate("", SourceTemplate, r.workloadKind, object)
	foldServiceAccount(r.workload.object)
	if limit := r.set.Spec.RevisionHistoryLimit; limit != nil {
		overlay.Ensure(r.workload.object, "spec")["revisionHistoryLimit"] = int64(*limit)
	}
}

func (r *renderer) readCompanions() {
	seen := map[string]bool{}
	for _, resource := range r.set.Spec.Resources {
		source := Source("resource " + resource.Name)
		if seen[resource.Name] {
			r.shared.fail(source, "", "more than one resource has this name")
			continue
		}
		seen[resource.Name] = true
		object, err := overlay.Decode(resource.Template.Raw)
		if err != nil {
			r.shared.fail(source, "template", "%v", err)
			continue
		}
		name, _ := object["kind"].(string)
		switch kind, allowed := kindNamed(companionKinds(), name); {
		case !allowed:
			r.shared.fail(source, "kind", "is %q, but must be one of %s", name, companionKindNames())
		case object["apiVersion"] != kind.GroupVersion().String():
			r.shared.fail(source, "apiVersion", "must be %s for a %s", kind.GroupVersion(), name)
		default:
			r.companions = append(r.companions, r.newTemplate(resource.Name, source, kind, object))
		}
	}
}

func companionKindNames() string {
	var all []string
	for _, kind := range companionKinds() {
		all = append(all, kind.Kind)
	}
	return strings.Join(all, ", ")
}

// MergerFor returns what merges a set's patches onto its objects of one kind.
func MergerFor(set *v1alpha1.YurtAppSet, kind Kind) overlay.Merger {
	return overlay.Merger{
		Type:               schema.Of(kind.Empty),
		AllowUnknownFields: set.Annotations[names.AllowUnknownFieldsAnnotation] == "true",
		Placeholder:        hasVariable,
	}
}

func (r *renderer) newTemplate(resource string, source Source, kind Kind, object overlay.Object) *template {
	t := &template{resource: resource, source: source, kind: kind, merger: MergerFor(r.set, kind)}
	dropPasted(&r.shared, source, object, kind.Kind, r.set.Namespace)
	var report overlay.Report
	t.object, report = t.merger.Check(object)
	r.shared.add(source, report)
	checkSelectorLabels(&r.shared, source, t, nil, t.object, r.set.Spec.Selector.MatchLabels)
	return t
}

// target returns the template that an overlay patches, or nil.
func (r *renderer) target(name string) *template {
	if name == "" {
		return r.workload
	}
	if at := slices.IndexFunc(r.companions, func(t *template) bool { return t.resource == name }); at >= 0 {
		return r.companions[at]
	}
	return nil
}

// checkIdleOverlays warns of the errors of overlays that pick no pool today.
// Otherwise they would first show on the day when a node arrives.
func (r *renderer) checkIdleOverlays(pools []topology.Pool) {
	busy := map[*v1alpha1.Overlay]bool{}
	for i := range pools {
		for _, o := range pools[i].Overlays {
			busy[o] = true
		}
	}
	for i := range r.set.Spec.Overlays {
		o := &r.set.Spec.Overlays[i]
		if busy[o] || r.workload == nil {
			continue
		}
		var found findings
		if r.checkOverlay(&found, o) && o.Patch != nil {
			target, source := r.target(o.Target), overlaySource(o, SourcePatch)
			if patch, err := overlay.Decode(o.Patch.Raw); err == nil {
				dropPasted(&found, source, patch, target.kind.Kind, r.set.Namespace)
				_, report := target.merger.Merge(target.object, patch)
				found.add(source, report)
			}
		}
		r.shared.warnings = append(r.shared.warnings, found.errors...)
	}
}

// checkOverlay reports whether an overlay has a target that it can act on.
func (r *renderer) checkOverlay(found *findings, o *v1alpha1.Overlay) bool {
	source := Source("overlay " + o.Name)
	switch {
	case r.target(o.Target) == nil:
		resources := make([]string, len(r.companions))
		for i, t := range r.companions {
			resources[i] = t.resource
		}
		found.fail(source, "target", "there is no resource named %q%s", o.Target, overlay.DidYouMean(o.Target, resources))
	case o.Omit && o.Target == "":
		found.fail(source, "omit", "needs a target: a pool cannot be without its workload")
	case o.Omit && (o.Patch != nil || len(o.JSONPatch) > 0):
		found.fail(source, "omit", "leaves nothing for this overlay's patch to act on")
	default:
		return true
	}
	return false
}

func overlaySource(o *v1alpha1.Overlay, part Source) Source {
	return Source("overlay "+o.Name+": ") + part
}
