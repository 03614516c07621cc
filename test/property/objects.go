package property

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/poolpatch/poolpatch/pkg/schema"
)

// Values come from small vocabularies, so that patches often meet what is in the template.
var words = []string{"a", "b", "c", "d"}

// favourites are fields with merge rules of their own, which a fair draw would seldom reach.
var favourites = []string{"containers", "env", "ports", "volumes", "tolerations", "affinity", "finalizers", "strategy", "readinessProbe"}

// Deployment draws a well typed Deployment, which may have any field of the real type.
func Deployment(t *rapid.T) map[string]any {
	root := schema.Of(&appsv1.Deployment{})
	spec := Value(t, root.Field("spec"), 3).(map[string]any)
	pod := Value(t, root.Field("spec").Field("template").Field("spec"), 5).(map[string]any)
	if containers, _ := pod["containers"].([]any); len(containers) == 0 {
		pod["containers"] = []any{map[string]any{"name": "a", "image": "a"}}
	}
	spec["template"] = map[string]any{"spec": pod}
	return map[string]any{"metadata": Value(t, root.Field("metadata"), 2), "spec": spec}
}

// Value draws a value of a type. One-ofs have one member, and lists have no duplicate keys.
func Value(t *rapid.T, typ *schema.Type, depth int) any {
	switch typ.Kind {
	case schema.Struct, schema.Map:
		object := map[string]any{}
		for _, name := range someFields(t, typ, depth) {
			object[name] = Value(t, typ.Field(name), depth-1)
			if typ.OneOf.Clash(object) != nil {
				delete(object, name)
			}
		}
		if schema.Is[corev1.Container](typ) {
			object["image"] = word(t)
		}
		return object
	case schema.List:
		list := []any{}
		for _, key := range someWords(t) {
			list = append(list, entry(t, typ, key, depth))
		}
		return list
	case schema.Bool:
		return rapid.Bool().Draw(t, "bool")
	case schema.Int32, schema.IntOrString, schema.Quantity:
		return rapid.Int64Range(0, 3).Draw(t, "int")
	case schema.Int64:
		return rapid.Int64().Draw(t, "int64")
	case schema.Time:
		return "2030-01-02T15:04:05Z"
	default:
		return word(t)
	}
}

func entry(t *rapid.T, list *schema.Type, key string, depth int) any {
	if list.Elem.Kind == schema.String {
		return key
	}
	value := Value(t, list.Elem, depth)
	if name := list.Key.Name; name != "" {
		value.(map[string]any)[name] = keyValue(list, key)
	}
	return value
}

func keyValue(list *schema.Type, key string) any {
	if list.Elem.Field(list.Key.Name).Kind == schema.Int32 {
		return int64(key[0])
	}
	return key
}

func word(t *rapid.T) string { return rapid.SampledFrom(words).Draw(t, "word") }

func someWords(t *rapid.T) []string {
	return rapid.SliceOfNDistinct(rapid.SampledFrom(words), 0, 3, rapid.ID).Draw(t, "words")
}

func someFields(t *rapid.T, typ *schema.Type, depth int) []string {
	if depth <= 0 {
		return nil
	}
	if typ.Kind == schema.Map {
		return someWords(t)
	}
	all := slices.Sorted(maps.Keys(typ.Fields))
	if len(all) == 0 {
		return nil
	}
	fields := rapid.SliceOfN(rapid.SampledFrom(all), 0, 3).Draw(t, "fields")
	for _, name := range favourites {
		if typ.Fields[name] != nil && rapid.Bool().Draw(t, name) {
			fields = append(fields, name)
		}
	}
	slices.Sort(fields)
	return slices.Compact(fields)
}
