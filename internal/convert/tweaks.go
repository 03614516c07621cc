package convert

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/names"
	"github.com/poolpatch/poolpatch/pkg/overlay"
	"github.com/poolpatch/poolpatch/pkg/render"
	"github.com/poolpatch/poolpatch/pkg/schema"
)

type tweak struct {
	nodePoolChoice `json:",inline"`
	Tweaks         struct {
		Replicas *int32 `json:"replicas"`
		Images   []struct {
			Name  string `json:"name"`
			Image string `json:"targetImage"`
		} `json:"containerImages"`
		Patches []struct {
			Operation string          `json:"operation"`
			Path      string          `json:"path"`
			Value     json.RawMessage `json:"value"`
		} `json:"patches"`
	} `json:"tweaks"`
}

// addOverlays converts one tweak. OpenYurt applies every tweak's count and images
// before any tweak's patches, so the patches get an overlay of a later priority.
func (c *converter) addOverlays(index int, from tweak, template overlay.Object, kind v1alpha1.TemplateType, variable string) {
	place := fmt.Sprintf("spec.workload.workloadTweaks[%d]", index)
	if len(from.Pools) == 0 && from.Selector == nil { // An overlay would then pick every pool.
		c.note("%s: picks no pool, and is left out", place)
		return
	}
	choice := v1alpha1.PoolChoice{PoolSelector: from.Selector}
	for _, pool := range from.Pools {
		choice.Pools = append(choice.Pools, names.Pool(pool))
	}
	name, overlays := fmt.Sprint("tweak-", index+1), &c.Set.Spec.Overlays
	if patch := c.basicPatch(place, from, template); len(patch) > 0 {
		*overlays = append(*overlays, v1alpha1.Overlay{Name: name, PoolChoice: choice, Patch: raw(patch)})
	}
	patches := v1alpha1.Overlay{Name: name + "-patches", PoolChoice: choice, Priority: 1}
	for _, patch := range from.Tweaks.Patches {
		operation := v1alpha1.JSONPatchOperation{Op: patch.Operation, Path: patch.Path, Value: bytes.ReplaceAll(patch.Value, []byte("{{nodepool-name}}"), []byte(variable))}
		if patches.JSONPatch = append(patches.JSONPatch, operation); operation.Op == "add" {
			workload, _ := render.KindNamed(string(kind))
			makeParents(schema.Of(workload.Empty), template, strings.Split(operation.Path, "/")[1:])
		}
	}
	if patches.JSONPatch != nil {
		*overlays = append(*overlays, patches)
	}
}

func (c *converter) basicPatch(place string, from tweak, template overlay.Object) overlay.Object {
	patch := overlay.Object{}
	if from.Tweaks.Replicas != nil {
		overlay.Ensure(patch, "spec")["replicas"] = *from.Tweaks.Replicas
	}
	images := map[string]string{}
	for _, image := range from.Tweaks.Images {
		images[image.Name] = image.Image
	}
	// In the template's order, since a patch's order becomes that of the containers.
	for _, list := range []string{"containers", "initContainers"} {
		for _, container := range overlay.ListAt(overlay.Lookup(template, "spec", "template", "spec"), list) {
			fields, _ := container.(overlay.Object)
			name, _ := fields["name"].(string)
			if image, tweaked := images[name]; tweaked {
				pod := overlay.Ensure(patch, "spec", "template", "spec")
				pod[list] = append(overlay.ListAt(pod, list), overlay.Object{"name": name, "image": image})
				delete(images, name)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(images)) {
		c.note("%s: the template has no container named %q, so its image had no effect, and is left out", place, name)
	}
	return patch
}

// makeParents gives the template the objects that an "add" needs. OpenYurt patched
// a filled-in workload, which had labels, a nodeSelector and resources whether or not the template did.
func makeParents(t *schema.Type, value any, path []string) {
	if len(path) < 2 {
		return
	}
	switch value := value.(type) {
	case overlay.Object:
		field := t.Field(path[0])
		if value[path[0]] == nil && (field.Kind == schema.Struct || field.Kind == schema.Map) && filledIn[path[0]] {
			value[path[0]] = overlay.Object{}
		}
		makeParents(field, value[path[0]], path[1:])
	case []any:
		if at, err := strconv.Atoi(path[0]); err == nil && 0 <= at && at < len(value) {
			makeParents(t.Entry(), value[at], path[1:])
		}
	}
}

var filledIn = map[string]bool{
	"metadata": true, "labels": true, "annotations": true, "nodeSelector": true, "resources": true, "strategy": true, "updateStrategy": true,
}
