package importer

import (
	"encoding/json"
	"reflect"
	"slices"

	"github.com/poolpatch/poolpatch/pkg/overlay"
	"github.com/poolpatch/poolpatch/pkg/schema"
)

// common returns the template for values of one type, or nil for none. It has what
// all of them have, with the commonest value, so a patch never needs a null or a
// deletion: plain "kubectl apply" does not store nulls.
func common(t *schema.Type, values []any) any {
	if slices.Contains(values, nil) {
		return nil
	}
	if !slices.ContainsFunc(values, func(value any) bool { return !reflect.DeepEqual(value, values[0]) }) {
		return values[0]
	}
	switch first := values[0].(type) {
	case overlay.Object:
		if !t.Replaced {
			return commonFields(t, first, values)
		}
	case []any:
		if t.Key.Name != "" {
			return commonEntries(t, first, values)
		}
		if t.Merged || t.Entry().Kind == schema.Struct { // To replace a list of objects draws a warning.
			return nil
		}
	}
	return commonest(values)
}

func commonFields(t *schema.Type, first overlay.Object, objects []any) any {
	shared := overlay.Object{}
	for name := range first {
		fields := make([]any, len(objects))
		for i, object := range objects {
			fields[i] = object.(overlay.Object)[name]
		}
		if value := common(t.Field(name), fields); value != nil {
			shared[name] = value
		}
	}
	if t.OneOf.Clash(shared) != nil { // The commonest of each field need not go together.
		return commonest(objects)
	}
	if len(shared) == 0 {
		return nil
	}
	return shared
}

func commonEntries(t *schema.Type, first []any, lists []any) any {
	var shared []any
	for _, entry := range first {
		entries := make([]any, len(lists))
		for i, list := range lists {
			if found := t.Key.Find(list.([]any), t.Key.Of(entry)); found != nil {
				entries[i] = found
			}
		}
		if value := common(t.Elem, entries); value != nil {
			shared = append(shared, value)
		}
	}
	if shared == nil {
		return nil
	}
	return shared
}

// commonest returns nil if no two values are alike. Such a value is a site's own,
// and in the template it would be handed to every new pool.
func commonest(values []any) any {
	var best any
	counts, most := map[string]int{}, 1
	for _, value := range values {
		text, _ := json.Marshal(value) // It came from JSON.
		if counts[string(text)]++; counts[string(text)] > most {
			best, most = value, counts[string(text)]
		}
	}
	return best
}
