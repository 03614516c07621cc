package render

import (
	"bytes"
	"slices"
	"strings"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/names"
	"github.com/poolpatch/poolpatch/pkg/overlay"
)

// maxStages bounds the memory of stages. Fleets have a few combinations of overlays, and many pools for each.
const maxStages = 32

// stage is a template with some overlays applied, kept for the next pool that has the same ones.
type stage struct {
	object           overlay.Object
	errors, warnings []Finding
	// culprits has the layer to blame for each flaw that a pool has had so far.
	culprits map[overlay.Problem]Source
}

func (d *draft) stageKey(overlays []*v1alpha1.Overlay) string {
	key := []string{d.resource}
	for _, o := range overlays {
		key = append(key, o.Name)
	}
	return strings.Join(key, "\x00")
}

// resume takes the object from a stage, if there is one and it can say whom to blame for each of this pool's flaws.
func (d *draft) resume(overlays []*v1alpha1.Overlay) bool {
	s := d.stages[d.stageKey(overlays)]
	if s == nil {
		return false
	}
	d.start(s.object)
	for _, problem := range d.problems() {
		culprit, known := s.culprits[problem]
		if !known {
			d.flaws = nil
			return false
		}
		d.flaws = append(d.flaws, Finding{d.findings.pool, culprit, problem})
	}
	own := func(shared []Finding) []Finding {
		found := slices.Clone(shared)
		for i := range found {
			found[i].Pool = d.findings.pool
		}
		return found
	}
	d.errors, d.warnings = append(d.errors, own(s.errors)...), append(d.warnings, own(s.warnings)...)
	return true
}

// keepStage keeps the object as the overlays have left it. before is the pool's findings from before them.
func (d *draft) keepStage(overlays []*v1alpha1.Overlay, before findings) {
	if len(overlays) == 0 || d.trace != nil || slices.ContainsFunc(overlays, meetsSelector) {
		return
	}
	key := d.stageKey(overlays)
	if d.stages[key] == nil {
		if len(d.stages) == maxStages {
			return
		}
		d.stages[key] = &stage{
			object: overlay.Clone(d.object), culprits: map[overlay.Problem]Source{},
			errors: slices.Clone(d.errors[len(before.errors):]), warnings: slices.Clone(d.warnings[len(before.warnings):]),
		}
	}
	if culprits := d.stages[key].culprits; len(culprits) < maxFindings*maxFindings {
		for _, flaw := range d.flaws {
			culprits[flaw.Problem] = flaw.Source
		}
	}
}

// meetsSelector reports whether an overlay may act on the selector or the pool's
// label, which are all that differs between pools at this point. It errs towards yes.
func meetsSelector(o *v1alpha1.Overlay) bool {
	mentions := func(text []byte) bool {
		_, label, _ := strings.Cut(names.PoolLabel, "/")
		return bytes.Contains(text, []byte("selector")) || bytes.Contains(text, []byte(label))
	}
	return o.Patch != nil && mentions(o.Patch.Raw) || slices.ContainsFunc(o.JSONPatch, func(op v1alpha1.JSONPatchOperation) bool {
		return mentions([]byte(op.Path+op.From)) || mentions(op.Value) || op.Path == "/spec" || op.From == "/spec"
	})
}
