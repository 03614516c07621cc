package apply

import (
	"maps"
	"slices"
	"strings"

	"github.com/poolpatch/poolpatch/pkg/schema"
)

// difference is a value of the manifest that the live object does not hold.
type difference struct {
	path schema.Path
	// live is what stands there instead, or nil.
	live any
}

// compare returns the places where live does not contain manifest, by path.
// What live has beyond the manifest is not ours, and makes no difference.
func compare(t *schema.Type, manifest, live map[string]any) []difference {
	// These say which object the manifest is for, and are not content.
	metadata := maps.Clone(manifest["metadata"].(map[string]any))
	delete(metadata, "resourceVersion")
	manifest = maps.Clone(manifest)
	manifest["metadata"] = metadata
	delete(manifest, "apiVersion")
	delete(manifest, "kind")

	var differences []difference
	t.WalkPair(manifest, live, func(t *schema.Type, path schema.Path, wanted, found any) bool {
		if alike(t, wanted, found) {
			return true
		}
		differences = append(differences, difference{path.Clone(), found})
		return false
	})
	slices.SortFunc(differences, func(a, b difference) int { return strings.Compare(a.path.String(), b.path.String()) })
	return differences
}

// alike compares two values without looking at what is nested in them.
func alike(t *schema.Type, wanted, found any) bool {
	switch wanted := wanted.(type) {
	case map[string]any:
		_, isObject := found.(map[string]any)
		return isObject || t.Kind == schema.Map // The server stores no empty maps.
	case []any:
		list, _ := found.([]any)
		return t.Key.Name != "" || len(list) == len(wanted)
	default:
		return wanted == found
	}
}
