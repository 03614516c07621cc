package overlay

import (
	"maps"
	"reflect"
	"slices"

	"github.com/poolpatch/poolpatch/pkg/schema"
)

// Diff returns the smallest patch that Merge turns from into to with. Both must have passed Check.
func (m Merger) Diff(from, to Object) Object { return m.diff(m.Type, from, Clone(to)) }

func (m Merger) diff(t *schema.Type, from, to Object) Object {
	patch := Object{}
	for name := range from {
		if _, stays := to[name]; !stays {
			patch[name] = nil
		}
	}
	for name, value := range to {
		field := t.Field(name)
		oldObject, wasObject := from[name].(Object)
		object, isObject := value.(Object)
		switch list, _ := value.([]any); {
		case reflect.DeepEqual(from[name], value):
		case wasObject && isObject && !field.Replaced:
			patch[name] = m.diff(field, oldObject, object)
		case field.Merged && len(ListAt(from, name)) > 0:
			m.diffList(t, patch, name, ListAt(from, name), list)
		default:
			patch[name] = value
		}
	}
	// Choosing one member of a one-of removes the others anyway.
	for name, value := range patch {
		if value != nil || t.OneOf == nil {
			continue
		}
		if delete(patch, name); !slices.Contains(t.OneOf.Losers(patch, from), name) || name == t.OneOf.Discriminator {
			patch[name] = nil
		}
	}
	return patch
}

// diffList patches a merged list entry by entry. It adds an order only if the
// merge would give another, and replaces the list only if even that would not do.
func (m Merger) diffList(parent *schema.Type, patch Object, name string, from, to []any) {
	t, merger := parent.Field(name), m
	merger.Type = parent
	gives := func(candidate Object) bool {
		merged, report := merger.Merge(Object{name: from}, candidate)
		return len(report.Errors) == 0 && reflect.DeepEqual(merged[name], to)
	}
	if key := t.Key; key.Name != "" {
		entries, order := m.diffEntries(t, from, to)
		candidate := Object{}
		if len(entries) > 0 {
			candidate[name] = entries
		}
		if !gives(candidate) {
			candidate[orderDirective+name] = order
		}
		if gives(candidate) {
			maps.Copy(patch, candidate)
			return
		}
	}
	patch[name] = append(slices.Clone(to), Object{patchDirective: replaceAction})
}

func (m Merger) diffEntries(t *schema.Type, from, to []any) (entries, order []any) {
	keyed := func(fields Object, entry any) Object {
		for _, name := range []string{t.Key.Name, t.Key.Second} {
			if value := entry.(Object)[name]; value != nil {
				fields[name] = value
			}
		}
		return fields
	}
	for _, entry := range to {
		order = append(order, keyed(Object{}, entry))
		if old := t.Key.Find(from, t.Key.Of(entry)); old == nil {
			entries = append(entries, entry)
		} else if changes := m.diff(t.Elem, old, entry.(Object)); len(changes) > 0 {
			entries = append(entries, keyed(changes, entry))
		}
	}
	for _, entry := range from {
		if t.Key.Find(to, t.Key.Of(entry)) == nil {
			entries = append(entries, keyed(Object{patchDirective: deleteAction}, entry))
		}
	}
	return entries, order
}
