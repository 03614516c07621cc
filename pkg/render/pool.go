package render

import (
	"encoding/json"
	"slices"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/names"
	"github.com/poolpatch/poolpatch/pkg/overlay"
)

// draft is a pool's workload on its way from template to finished object.
type draft struct {
	*renderer
	findings
	object overlay.Object
	// labels are those that the pool's selector needs.
	labels map[string]string
	// flaws are what Validate finds in object, each blamed on the layer that brought it in.
	flaws []Finding
}

// pool renders one pool. Placement and identity come last, so no patch can undo them.
func (r *renderer) pool(spec *v1alpha1.Pool) Pool {
	pool := r.unrendered(spec.Name)
	if r.template == nil {
		return pool
	}
	d := &draft{renderer: r, findings: findings{pool: spec.Name}, labels: r.selectorLabels(spec.Name)}
	d.object = overlay.Clone(r.template)
	ensure(d.object, "spec")["selector"] = d.selectorObject(d.labels)
	d.blame(SourceTemplate)

	if spec.Replicas != nil {
		ensure(d.object, "spec")["replicas"] = int64(*spec.Replicas)
	}
	d.patch(spec)
	d.jsonPatch(spec)
	d.reportFlaws()
	d.place(spec)
	d.identify(pool.Workload.Name)

	if len(d.errors) == 0 && len(r.shared.errors) == 0 {
		d.seal(&pool)
	}
	pool.Errors, pool.Warnings = d.errors, d.warnings
	return pool
}

func (d *draft) patch(spec *v1alpha1.Pool) {
	if spec.Patch == nil {
		return
	}
	patch, err := overlay.Decode(spec.Patch.Raw)
	if err != nil {
		d.fail(SourcePatch, "", "%v", err)
		return
	}
	d.restorePatchNulls(patch)
	d.dropPasted(&d.findings, SourcePatch, patch)
	foldServiceAccount(patch)
	merged, report := d.merger.Merge(d.object, patch)
	d.advance(SourcePatch, merged, report)
}

func (d *draft) jsonPatch(spec *v1alpha1.Pool) {
	if len(spec.JSONPatch) == 0 {
		return
	}
	patched, report := d.merger.JSONPatch(d.object, d.restoreJSONPatchNulls(spec.JSONPatch))
	d.dropPasted(&d.findings, SourceJSONPatch, patched)
	foldServiceAccount(patched)
	d.advance(SourceJSONPatch, patched, report)
}

// advance takes the result of one layer.
func (d *draft) advance(source Source, object overlay.Object, report overlay.Report) {
	d.add(source, report)
	d.checkSelector(source, object)
	d.checkSelectorLabels(&d.findings, source, d.object, object, d.labels)
	d.object = object
	d.blame(source)
}

// blame charges source with the flaws that the object did not have before it.
func (d *draft) blame(source Source) {
	problems := append(d.merger.Validate(d.object, d.template), d.podProblems()...)
	culprits := make(map[overlay.Problem]Source, len(d.flaws))
	for _, flaw := range d.flaws {
		culprits[flaw.Problem] = flaw.Source
	}
	d.flaws = d.flaws[:0]
	for _, problem := range problems {
		culprit, old := culprits[problem]
		if !old {
			culprit = source
		}
		d.flaws = append(d.flaws, Finding{d.findings.pool, culprit, problem})
	}
}

// reportFlaws reports the flaws that no layer mended, less those that merely
// follow from a value that was reported and left out.
func (d *draft) reportFlaws() {
	d.errors = append(d.errors, slices.DeleteFunc(d.flaws, func(flaw Finding) bool {
		return d.explains(flaw.Path) || d.shared.explains(flaw.Path)
	})...)
}

// seal hashes the finished object, and adds what the hash must not cover: the
// count, so that scaling is no new revision, and the namespace and owner, so
// that a set restored from a backup, or rendered offline, has the same hash.
func (d *draft) seal(pool *Pool) {
	spec := ensure(d.object, "spec")
	replicas, stated := spec["replicas"]
	delete(spec, "replicas")
	hashed, _ := json.Marshal(d.object) // It came from JSON.
	hash := names.Hash(hashed)

	ensure(d.object, "metadata", "annotations")[names.HashAnnotation] = hash
	d.own(d.object)
	if stated {
		spec["replicas"] = replicas
	}
	sealed, _ := json.Marshal(d.object)
	if len(sealed) > overlay.MaxBytes {
		d.fail(SourcePatch, "", "the workload would be %d bytes, over the limit of %d MiB", len(sealed), overlay.MaxBytes>>20)
		return
	}
	pool.Hash, pool.Workload.JSON = hash, sealed
	pool.Replicas, pool.RevisionHistoryLimit = int32At(spec, "replicas"), int32At(spec, "revisionHistoryLimit")
}
