package overlay

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/poolpatch/poolpatch/pkg/schema"
)

// Compose returns one patch that does to base what first and then second do.
// It keeps the directives and nulls of both, so it goes on doing so when base
// changes. The report is that of merging second.
func (m Merger) Compose(base, first, second Object) (Object, Report) {
	between, flaws := m.Merge(base, first)
	want, report := m.Merge(between, second)
	if len(report.Errors) > 0 {
		return nil, report
	}
	patch := compose(m.Type, Clone(first), Clone(second))
	got, _ := m.Merge(base, patch)
	if reflect.DeepEqual(got, want) || len(flaws.Errors) > 0 { // What is wrong in first must not vanish.
		return patch, report
	}
	// One merge can order a list otherwise than two do.
	patch = compose(m.Type, patch, m.Diff(got, want))
	if got, _ = m.Merge(base, patch); reflect.DeepEqual(got, want) {
		return patch, report
	}
	report.warn(nil, "the two patches could not be joined as they are written, so the result is written out afresh")
	return m.Diff(base, want), report
}

// compose edits first, and takes parts of second.
func compose(t *schema.Type, first, second Object) Object {
	if action(second) != "" {
		return second
	}
	for _, loser := range t.OneOf.Losers(second, first) {
		if first[loser] = nil; loser == t.OneOf.Discriminator {
			first[loser] = t.OneOf.When
		}
	}
	composeDirectives(first, second)
	for name, value := range second {
		if !isDirective(name) {
			composeField(t.Field(name), first, name, value)
		}
	}
	if retained, ok := first[retainDirective].([]any); ok {
		for _, name := range slices.Sorted(maps.Keys(second)) {
			if !isDirective(name) && second[name] != nil && !slices.Contains(retained, any(name)) {
				retained = append(retained, name)
			}
		}
		first[retainDirective] = retained
	}
	return first
}

func composeDirectives(first, second Object) {
	for name, value := range second {
		list, _ := value.([]any)
		unlisted := func(entry any) bool { return !slices.Contains(list, entry) }
		switch field, deletes := strings.CutPrefix(name, withoutDirective); {
		case name == retainDirective:
			maps.DeleteFunc(first, func(other string, _ any) bool {
				_, target, onList := strings.Cut(other, "/")
				return !isDirective(other) && unlisted(other) || isDirective(other) && onList && unlisted(target)
			})
			if old, ok := first[name].([]any); ok {
				list = slices.DeleteFunc(old, unlisted)
			}
			first[name] = list
		case deletes:
			if own, ok := first[field].([]any); ok {
				first[field] = slices.DeleteFunc(own, func(entry any) bool { return !isReplaceMarker(entry) && !unlisted(entry) })
			}
			first[name] = slices.Concat(slices.DeleteFunc(ListAt(first, name), func(entry any) bool { return !unlisted(entry) }), list)
		case strings.HasPrefix(name, orderDirective):
			first[name] = value
		}
	}
}

func composeField(t *schema.Type, patch Object, name string, value any) {
	old, mentioned := patch[name]
	retained, retains := patch[retainDirective].([]any)
	// What the first patch removed must not come back because the second adds to it.
	removed := mentioned && (old == nil || action(old) == deleteAction) || retains && !slices.Contains(retained, any(name))
	patch[name] = value
	switch value := value.(type) {
	case Object:
		if oldObject, ok := old.(Object); ok && !removed && !t.Replaced {
			patch[name] = compose(t, oldObject, value)
		} else if removed && action(value) == "" {
			value[patchDirective] = replaceAction
		}
	case []any:
		switch oldList, _ := old.([]any); {
		case !t.Merged || slices.ContainsFunc(value, isReplaceMarker):
			delete(patch, orderDirective+name)
		case removed:
			patch[name] = append(value, Object{patchDirective: replaceAction})
		default:
			patch[name] = composeList(t, oldList, value)
			keepInOrder(t, patch, name)
		}
	case nil:
		delete(patch, orderDirective+name)
	}
}

func composeList(t *schema.Type, first, second []any) []any {
	if t.Key.Name == "" {
		return append(slices.DeleteFunc(first, func(entry any) bool { return !isReplaceMarker(entry) && slices.Contains(second, entry) }), second...)
	}
	matcher := matcher{key: t.Key, twins: twinKeys(t.Key, first, second)}
	for _, entry := range second {
		same := func(other any) bool { return matcher.id(other) == matcher.id(entry) }
		if action(entry) == deleteAction {
			first = append(slices.DeleteFunc(first, same), entry)
		} else if at := slices.IndexFunc(first, func(other any) bool { return same(other) && action(other) == "" }); at >= 0 {
			first[at] = compose(t.Elem, first[at].(Object), entry.(Object))
		} else {
			first = append(first, entry)
		}
	}
	return first
}

// keepInOrder makes a $setElementOrder name every entry of its list, and the list follow it, as the merge demands.
func keepInOrder(t *schema.Type, patch Object, name string) {
	order, ordered := patch[orderDirective+name].([]any)
	if !ordered || t.Key.Name == "" {
		return
	}
	position := func(entry any) int {
		return slices.IndexFunc(order, func(other any) bool { return t.Key.Of(other).Value == t.Key.Of(entry).Value })
	}
	entries := ListAt(patch, name)
	for _, entry := range entries {
		if action(entry) == "" && position(entry) < 0 {
			order = append(order, Object{t.Key.Name: t.Key.Of(entry).Value})
		}
	}
	slices.SortStableFunc(entries, func(a, b any) int { return position(a) - position(b) })
	patch[orderDirective+name] = order
}
