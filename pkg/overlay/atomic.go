package overlay

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/poolpatch/poolpatch/pkg/schema"
)

// warnOfDropped speaks up when replacing a list of objects loses some. Authors
// expect such lists to merge, as containers do; nobody expects that of args.
func (p *preparer) warnOfDropped(t *schema.Type, path schema.Path, old, entries []any) {
	if t.Entry().Kind != schema.Struct {
		return
	}
	kept := make(map[string]bool, len(entries))
	for _, entry := range entries {
		kept[nickname(entry)] = true
	}
	var dropped []string
	for _, entry := range old {
		if name := nickname(entry); !kept[name] {
			dropped = append(dropped, fmt.Sprintf("%.80s", name))
		}
	}
	if len(dropped) == 0 {
		return
	}
	if len(dropped) > 3 {
		dropped = append(dropped[:3], fmt.Sprintf("%d more", len(dropped)-3))
	}
	pointer := path.Clone()
	p.finishers = append(p.finishers, func() {
		p.warn(pointer, "this list is replaced whole, which drops %s; to append instead, use jsonPatch: [{op: add, path: %s/-, value: ...}]",
			strings.Join(dropped, ", "), p.pointerInResult(pointer))
	})
}

// pointerInResult returns the JSON pointer of path in the merged object, which
// is what a jsonPatch sees. The indexes in path are those of the patch.
func (p *preparer) pointerInResult(path schema.Path) string {
	var value any = p.root
	for i, step := range path {
		if step.List == nil {
			object, _ := value.(Object)
			value = object[step.Field]
			continue
		}
		list, _ := value.([]any)
		for j, entry := range list {
			if step.List.Key.Of(entry) == step.ID {
				path[i].Index, value = j, entry
			}
		}
	}
	return path.Pointer()
}

// nickname tells an entry that was edited from one that was dropped.
func nickname(entry any) string {
	object, _ := entry.(Object)
	metadata, _ := object["metadata"].(Object)
	for _, name := range []any{metadata["name"], object["name"], object["key"]} {
		if name, ok := name.(string); ok {
			return fmt.Sprintf("%q", name)
		}
	}
	whole, _ := json.Marshal(entry) // It came from JSON.
	return string(whole)
}
