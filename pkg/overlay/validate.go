package overlay

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/poolpatch/poolpatch/pkg/schema"
)

// Validate finds what is well typed, and still could not be applied. It is apart
// from Check because a later patch may yet mend these. template is the object
// before any patch.
func (m Merger) Validate(object, template Object) []Problem {
	var report Report
	m.Type.WalkPair(object, template, func(t *schema.Type, path schema.Path, value, original any) bool {
		switch value := value.(type) {
		case Object:
			if clash := t.OneOf.Clash(value); clash != nil {
				report.fail(path, "can have only one of %s", strings.Join(clash, " and "))
			}
		case []any:
			if t.Key.Name != "" {
				duplicates(&report, t, path, value)
			}
			if schema.Is[corev1.Container](t.Entry()) {
				originals, _ := original.([]any)
				missingImages(&report, t, path, value, originals)
			}
		}
		return true
	})
	return report.sorted().Errors
}

// Server-side apply refuses a list with two entries of one key.
func duplicates(report *Report, t *schema.Type, path schema.Path, list []any) {
	seen := make(map[schema.ID]int, len(list))
	for i, entry := range list {
		id := t.Key.Of(entry)
		if seen[id]++; seen[id] == 2 {
			report.fail(path.Entry(t, i, entry), "is listed more than once")
		}
	}
}

func missingImages(report *Report, t *schema.Type, path schema.Path, containers, originals []any) {
	for i, container := range containers {
		if image, _ := container.(Object)["image"].(string); image != "" {
			continue
		}
		id := t.Key.Of(container)
		if t.Key.Find(originals, id) != nil {
			report.fail(path.Entry(t, i, container), "has no image")
			continue
		}
		names := make([]string, len(originals))
		for j, original := range originals {
			names[j] = t.Key.Of(original).String()
		}
		hint := ""
		if name, _ := nearest(id.String(), names); name != "" {
			hint = fmt.Sprintf("; did you mean %q?", name)
		}
		report.fail(path.Entry(t, i, container), "the template has no container of this name, and a new one needs an image%s", hint)
	}
}
