package overlay

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/poolpatch/poolpatch/pkg/schema"
)

// Merge applies a strategic merge patch to an object that has passed Check.
func (m Merger) Merge(object, patch Object) (Object, Report) {
	patch, report := m.check(Clone(patch), true)
	p := preparer{Report: report}
	base := Clone(object)
	switch action(patch) {
	case deleteAction:
		p.fail(nil, `"$patch: delete" at the top would delete the whole %s`, m.Type.Go.Name())
		return base, p.sorted()
	case replaceAction:
		base = Object{}
		delete(patch, patchDirective)
	}

	p.object(m.Type, make(schema.Path, 0, 16), base, patch)
	merged, err := strategicpatch.StrategicMergeMapPatchUsingLookupPatchMeta(base, patch, patchMeta{m.Type})
	if err != nil {
		p.fail(nil, "%s", strings.Join(strings.Fields(err.Error()), " "))
		return Clone(object), p.sorted()
	}
	p.root = merged
	for _, finish := range p.finishers {
		finish()
	}
	return merged, p.sorted()
}

// preparer walks a patch beside its base, and edits both until plain strategic
// merge gives what the author meant. What cannot be arranged beforehand is left
// to finishers, which hold parts of base: the merge edits those in place.
type preparer struct {
	Report
	finishers []func()
	// root is the merged object, by the time that the finishers run.
	root Object
}

// object prepares one object of the patch. A nil base means that there is
// nothing to merge onto. The library would then copy the patch in, leaving some
// directives behind and dropping whole values for others, so none may remain.
func (p *preparer) object(t *schema.Type, path schema.Path, base, patch Object) {
	for name, value := range patch {
		if action(value) == deleteAction {
			if base[name] == nil {
				p.warn(path.Field(name), `"$patch: delete" matches nothing`)
			}
			patch[name] = nil
		}
	}
	for _, loser := range t.OneOf.Losers(patch, base) {
		if loser == t.OneOf.Discriminator {
			base[loser] = t.OneOf.When
		} else {
			delete(base, loser)
		}
	}
	deleteFromLists(base, patch)
	p.loneOrders(t, base, patch)

	for name, value := range patch {
		if base == nil && (value == nil || isDirective(name)) {
			delete(patch, name)
			continue
		}
		switch value := value.(type) {
		case Object:
			if action(value) == replaceAction || t.Field(name).Replaced {
				delete(base, name)
			}
			child, _ := base[name].(Object)
			p.object(t.Field(name), path.Field(name), child, value)
		case []any:
			if !isDirective(name) {
				p.list(t.Field(name), path.Field(name), base, patch, name)
			}
		}
	}
}

// deleteFromLists carries out $deleteFromPrimitiveList. Left to the library, its
// turn relative to a patch of the same list would follow Go's map order.
func deleteFromLists(base, patch Object) {
	for name, value := range patch {
		if field, ok := strings.CutPrefix(name, withoutDirective); ok {
			if list, ok := base[field].([]any); ok {
				base[field] = slices.DeleteFunc(list, func(entry any) bool { return slices.Contains(value.([]any), entry) })
			}
			delete(patch, name)
		}
	}
}

// loneOrders prepares each $setElementOrder whose list the patch does not otherwise touch.
func (p *preparer) loneOrders(t *schema.Type, base, patch Object) {
	for name := range patch {
		if field, ok := strings.CutPrefix(name, orderDirective); ok && patch[field] == nil {
			list, _ := base[field].([]any)
			if _, nulled := patch[field]; nulled || len(list) == 0 {
				delete(patch, name)
			} else {
				p.separateTwins(t.Field(field), base, patch, field)
			}
		}
	}
}

// list prepares the list in the named field of patch.
func (p *preparer) list(t *schema.Type, path schema.Path, base, patch Object, name string) {
	entries := patch[name].([]any)
	old, _ := base[name].([]any)
	if slices.ContainsFunc(entries, isReplaceMarker) {
		entries, old = slices.DeleteFunc(entries, isReplaceMarker), nil
	}
	if len(old) == 0 {
		delete(base, name)
	} else if t.Merged && len(entries) == 0 {
		p.warn(path, "an empty list changes nothing, since this list merges; write null to remove it")
	}

	entries = p.entries(t, path, old, entries)
	patch[name] = entries
	switch _, ordered := patch[orderDirective+name]; {
	case len(old) == 0:
		if len(entries) == 0 {
			delete(patch, orderDirective+name)
		}
	case !t.Merged:
		p.warnOfDropped(t, path, old, entries)
	case schema.Is[corev1.EnvVar](t.Elem) && !ordered:
		p.orderEnv(base, name, old, entries)
	default:
		p.warnOfChangedTwin(t, path, old, entries)
		p.separateTwins(t, base, patch, name)
	}
}

// entries prepares each entry against its counterpart in old, if it has one.
func (p *preparer) entries(t *schema.Type, path schema.Path, old, entries []any) []any {
	targets := newMatcher(t.Key, old, entries)
	kept := make([]any, 0, len(entries))
	for i, entry := range entries {
		if object, ok := entry.(Object); ok {
			at := path.Entry(t, i, entry)
			if action(entry) != deleteAction {
				p.object(t.Entry(), at, targets.survivor(entry), object)
			} else if targets.match(entry) == nil {
				p.warn(at, `"$patch: delete" matches nothing`)
				continue
			}
		}
		kept = append(kept, entry)
	}
	return kept
}

// patchMeta gives strategicpatch the merge rules from our schema. It differs
// from the library's own lookup in being cached, and in allowing unknown fields.
type patchMeta struct{ *schema.Type }

func (m patchMeta) LookupPatchMetadataForStruct(key string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	return patchMeta{m.Field(key)}, strategicpatch.PatchMeta{}, nil
}

func (m patchMeta) LookupPatchMetadataForSlice(key string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	var meta strategicpatch.PatchMeta
	list := m.Field(key)
	if list.Merged {
		meta.SetPatchStrategies([]string{"merge"})
		meta.SetPatchMergeKey(list.Key.Name)
	}
	return patchMeta{list.Entry()}, meta, nil
}

func (patchMeta) Name() string { return "object" }
