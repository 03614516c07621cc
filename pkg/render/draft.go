package render

import (
	"bytes"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/names"
	"github.com/poolpatch/poolpatch/pkg/overlay"
)

// draft is one object of a pool, on its way from template to finished object.
type draft struct {
	*poolRenderer
	*template
	name   string
	object overlay.Object
	// flaws are what a later layer may yet mend, each blamed on the layer that brought it in.
	flaws []Finding
}

// newDraft returns an object with its overlays applied.
func (p *poolRenderer) newDraft(t *template, name string) *draft {
	d := &draft{poolRenderer: p, template: t, name: name}
	var overlays []*v1alpha1.Overlay
	for _, o := range p.spec.Overlays {
		if o.Target == t.resource && !o.Omit && (o.Patch != nil || len(o.JSONPatch) > 0) {
			overlays = append(overlays, o)
		}
	}
	if d.resume(overlays) {
		return d
	}
	before := p.findings
	d.start(t.object)
	d.blame(t.source)
	d.record(t.source, nil)
	for _, o := range overlays {
		d.patch(overlaySource(o, SourcePatch), o.Patch)
		d.jsonPatch(overlaySource(o, SourceJSONPatch), o.JSONPatch)
	}
	d.keepStage(overlays, before)
	return d
}

// start makes the object a copy of one that pools share.
func (d *draft) start(shared overlay.Object) {
	if d.object = overlay.Clone(shared); d.isWorkload() {
		overlay.Ensure(d.object, "spec")["selector"] = d.selectorObject()
	}
}

func (t *template) isWorkload() bool { return t.resource == "" }

func (d *draft) patch(source Source, raw *runtime.RawExtension) {
	if raw == nil {
		return
	}
	patch, err := overlay.Decode(raw.Raw)
	if err != nil {
		d.fail(source, "", "%v", err)
		return
	}
	dropPasted(&d.findings, source, patch, d.kind.Kind, d.set.Namespace)
	foldServiceAccount(patch)
	_, counts := overlay.Lookup(patch, "spec")["replicas"]
	merged, report := d.merger.Merge(d.object, patch)
	d.advance(source, merged, report, counts)
	d.record(source, patch)
}

func (d *draft) jsonPatch(source Source, operations []v1alpha1.JSONPatchOperation) {
	if len(operations) == 0 {
		return
	}
	patched, report := d.merger.JSONPatch(d.object, operations)
	dropPasted(&d.findings, source, patched, d.kind.Kind, d.set.Namespace)
	foldServiceAccount(patched)
	d.advance(source, patched, report, slices.ContainsFunc(operations, func(o v1alpha1.JSONPatchOperation) bool {
		return o.Path == "/spec/replicas" && o.Op != "test"
	}))
	d.record(source, nil)
}

// advance takes the result of one layer. counts is whether the layer names the replica count.
func (d *draft) advance(source Source, object overlay.Object, report overlay.Report, counts bool) {
	d.add(source, report)
	if d.isWorkload() {
		d.checkSelector(source, object)
		if d.set.Spec.Replicas != nil && (counts || overlay.Lookup(object, "spec")["replicas"] != overlay.Lookup(d.object, "spec")["replicas"]) {
			d.fail(source, "spec.replicas", "cannot be patched while the set shares out a total; give the pool replicas, or a weight")
		}
	}
	checkSelectorLabels(&d.findings, source, d.template, d.object, object, d.labels)
	d.object = object
	d.blame(source)
}

// blame charges source with the flaws that the object did not have before it.
func (d *draft) blame(source Source) {
	culprits := make(map[overlay.Problem]Source, len(d.flaws))
	for _, flaw := range d.flaws {
		culprits[flaw.Problem] = flaw.Source
	}
	d.flaws = d.flaws[:0]
	for _, problem := range d.problems() {
		culprit, old := culprits[problem]
		if !old {
			culprit = source
		}
		d.flaws = append(d.flaws, Finding{d.findings.pool, culprit, problem})
	}
}

func (d *draft) problems() []overlay.Problem {
	return slices.Concat(d.merger.Validate(d.object, d.template.object), d.podProblems(), d.variables.problems(d.merger.Type, d.object))
}

// finishPatching reports the flaws that no layer mended, less those that merely
// follow from a value that was reported and left out. It then replaces variables.
func (d *draft) finishPatching() {
	flawless := len(d.flaws) == 0
	d.errors = append(d.errors, slices.DeleteFunc(d.flaws, func(flaw Finding) bool {
		return d.explains(flaw.Path) || d.shared.explains(flaw.Path)
	})...)
	if !flawless {
		return
	}
	source := SourceVariables
	if !d.isWorkload() {
		source = d.source + ": " + source
	}
	replaced, err := d.variables.replaceIn(d.object)
	if err != nil {
		d.fail(source, "", "%v", err)
	} else if replaced {
		strict := d.merger
		strict.Placeholder = nil
		var report overlay.Report
		d.object, report = strict.Check(d.object)
		d.add(source, report)
		d.add(source, overlay.Report{Errors: strict.Validate(d.object, d.template.object)})
		d.record(SourceVariables, nil)
	}
}

// seal hashes the finished object, and adds what the hash must not cover: the
// count, so that scaling is no new revision, and the namespace and owner, so
// that a set restored from a backup, or rendered offline, has the same hash.
func (d *draft) seal(alsoCovers ...string) Object {
	spec := overlay.Lookup(d.object, "spec")
	replicas, stated := spec["replicas"]
	delete(spec, "replicas")
	hashed := overlay.Encode(d.object)
	for _, other := range alsoCovers {
		hashed = append(hashed, other...)
	}
	hash := names.Hash(hashed)

	overlay.Ensure(d.object, "metadata", "annotations")[names.HashAnnotation] = hash
	d.own(d.object)
	if stated {
		spec["replicas"] = replicas
	}
	d.record(SourceIdentity, nil)
	sealed := bytes.Clone(overlay.Encode(d.object)) // It is kept, so it must have no room to spare.
	if len(sealed) > overlay.MaxBytes {
		d.fail(d.source, "", "the %s would be %d bytes, over the limit of %d MiB", d.kind.Kind, len(sealed), overlay.MaxBytes>>20)
	}
	return Object{Kind: d.kind.GroupVersionKind, Name: d.name, Hash: hash, JSON: sealed}
}
