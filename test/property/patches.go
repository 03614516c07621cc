package property

import (
	"maps"
	"slices"

	"pgregory.net/rapid"

	"github.com/poolpatch/poolpatch/pkg/schema"
)

// Patch draws a strategic merge patch of base. It edits, adds, removes and
// reorders, with every directive, each used where there is something to act on.
func Patch(t *rapid.T, typ *schema.Type, base map[string]any) map[string]any {
	patch := map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(base)) {
		field := typ.Field(name)
		odds := 10
		if name == "spec" || name == "template" || name == "containers" {
			odds = 40 // Most of the interest is below these.
		}
		switch roll := rapid.IntRange(0, odds).Draw(t, "roll"); {
		case roll == 7:
			patch[name] = nil
		case roll == 8 && (field.Kind == schema.Struct || field.Kind == schema.Map):
			replacement := Value(t, field, 2).(map[string]any)
			replacement["$patch"] = "replace"
			patch[name] = replacement
		case roll == 3 || roll == 4 || roll == 5:
		default:
			edit(t, field, patch, name, base[name])
		}
	}
	for name, value := range Value(t, typ, 2).(map[string]any) {
		if _, inBase := base[name]; !inBase {
			patch[name] = value
		}
	}
	return patch
}

func edit(t *rapid.T, typ *schema.Type, patch map[string]any, name string, old any) {
	switch old := old.(type) {
	case map[string]any:
		patch[name] = Patch(t, typ, old)
	case []any:
		switch {
		case len(old) > 0 && typ.Key.Name != "":
			editKeyedList(t, typ, patch, name, old)
		case len(old) > 0 && typ.Elem.Kind == schema.String && rapid.Bool().Draw(t, "delete"):
			patch["$deleteFromPrimitiveList/"+name] = old[:1:1]
		default:
			patch[name] = Value(t, typ, 2)
		}
	default:
		patch[name] = Value(t, typ, 2)
	}
}

func editKeyedList(t *rapid.T, typ *schema.Type, patch map[string]any, name string, old []any) {
	if rapid.IntRange(0, 9).Draw(t, "replace") == 5 {
		patch[name] = append(Value(t, typ, 2).([]any), map[string]any{"$patch": "replace"})
		return
	}
	keyName := typ.Key.Name
	entries, order := []any{}, []any{}
	for _, key := range rapid.Permutation(words).Draw(t, "order") {
		value := keyValue(typ, key)
		at := slices.IndexFunc(old, func(e any) bool { return e.(map[string]any)[keyName] == value })
		order = append(order, map[string]any{keyName: value})
		switch roll := rapid.IntRange(0, 5).Draw(t, "entry"); {
		case at < 0 && roll == 1:
			entries = append(entries, entry(t, typ, key, 2))
		case at >= 0 && roll == 1:
			entries = append(entries, map[string]any{keyName: value, "$patch": "delete"})
		case at >= 0 && roll != 2:
			edited := Patch(t, typ.Elem, old[at].(map[string]any))
			edited[keyName] = value
			if roll == 3 {
				edited["$retainKeys"] = keysOf(edited)
			}
			entries = append(entries, edited)
		}
	}
	patch[name] = entries
	if rapid.IntRange(0, 3).Draw(t, "ordered") == 2 {
		patch["$setElementOrder/"+name] = order
	}
}

func keysOf(object map[string]any) []any {
	var keys []any
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if key[0] != '$' {
			keys = append(keys, key)
		}
	}
	return keys
}
