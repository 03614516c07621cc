package schema

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Leaf is a value that has nothing inside it, or a list of plain values.
type Leaf struct {
	Path  Path
	Value any
}

// Leaves lists the leaves of an object, with fields sorted and lists in order.
// The key of a list's entry is in the path, and is a leaf only if the entry has no other field.
func (t *Type) Leaves(object map[string]any) []Leaf {
	var leaves []Leaf
	var visit func(t *Type, path Path, value any, key string)
	visit = func(t *Type, path Path, value any, key string) {
		object, _ := value.(map[string]any)
		list, _ := value.([]any)
		switch {
		case len(object) > 0:
			for _, name := range slices.Sorted(maps.Keys(object)) {
				if name != key || len(object) == 1 {
					visit(t.Field(name), path.Field(name), object[name], "")
				}
			}
		case slices.ContainsFunc(list, func(entry any) bool { _, nested := entry.(map[string]any); return nested }):
			for i, entry := range list {
				visit(t.Entry(), path.Entry(t, i, entry), entry, t.Key.Name)
			}
		case len(path) > 0:
			leaves = append(leaves, Leaf{path.Clone(), value})
		}
	}
	visit(t, nil, object, "")
	return leaves
}

// Text returns the value on one line. A string is quoted unless it could be taken for nothing else.
func (l Leaf) Text() string {
	if text, ok := l.Value.(string); ok && bareText.MatchString(text) && !json.Valid([]byte(text)) {
		return text
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(l.Value) // It came from JSON.
	return strings.TrimSuffix(out.String(), "\n")
}

var bareText = regexp.MustCompile(`^[\w/][\w./:@=%-]*$`)
