package overlay

import (
	"strings"

	"github.com/poolpatch/poolpatch/pkg/schema"
)

// Check holds an object strictly to its type: no unknown field, and no value
// that would not decode. It returns the object without its nulls.
func (m Merger) Check(object Object) (Object, Report) {
	return m.check(Clone(object), false)
}

// check edits object in place.
func (m Merger) check(object Object, isPatch bool) (Object, Report) {
	c := checker{Merger: m, isPatch: isPatch}
	c.fields(m.Type, make(schema.Path, 0, 16), object)
	return object, c.sorted()
}

// checker walks a value beside its type, and removes what it reports.
//
// A strict JSON decoder finds the same faults, but stops at the first wrong
// type, knows list entries only by index, and cannot read a patch's directives.
type checker struct {
	Merger
	Report
	isPatch bool
}

// value returns what is left of value, and whether anything is.
func (c *checker) value(t *schema.Type, path schema.Path, value any) (any, bool) {
	if complaint := mismatch(t, value); complaint != "" {
		if text, ok := value.(string); ok && c.Placeholder != nil && c.Placeholder(text) {
			if t.Kind == schema.Quantity || t.Kind == schema.Bytes || t.Kind == schema.Time {
				return value, true
			}
			complaint += "; a variable always gives a string"
		}
		c.fail(path, "%s", complaint)
		return nil, false
	}
	switch value := value.(type) {
	case Object:
		c.fields(t, path, value)
	case []any:
		return c.entries(t, path, value), true
	}
	return value, true
}

func (c *checker) fields(t *schema.Type, path schema.Path, object Object) {
	for name, value := range object {
		keep := false
		switch {
		case isDirective(name):
			keep = c.directive(t, path, object, name)
		case !c.known(t, path, name):
		case value == nil:
			keep = c.isPatch
		default:
			object[name], keep = c.value(t.Field(name), path.Field(name), value)
		}
		if !keep {
			delete(object, name)
		}
	}
	if c.isPatch {
		c.retainedKeys(path, object)
	}
}

func (c *checker) entries(t *schema.Type, path schema.Path, list []any) []any {
	kept := list[:0]
	for i, entry := range list {
		at := path.Entry(t, i, entry)
		if c.isPatch && isReplaceMarker(entry) {
			kept = append(kept, entry)
			continue
		}
		object, _ := entry.(Object)
		keyGiven := object[t.Key.Name] != nil
		entry, ok := c.value(t.Entry(), at, entry)
		if ok && t.Key.Name != "" && t.Key.Of(entry).Value == nil {
			if ok = false; !keyGiven { // A key that was given and is gone has been reported.
				c.fail(at, "has no %q, which identifies an entry of this list", t.Key.Name)
			}
		}
		if ok && c.entryDirective(t, at, entry) {
			kept = append(kept, entry)
		}
	}
	return kept
}

// known reports whether a field may stay.
func (c *checker) known(t *schema.Type, path schema.Path, name string) bool {
	if _, ok := t.Fields[name]; ok || t.Kind != schema.Struct || c.AllowUnknownFields {
		return true
	}
	c.fail(path.Field(name), "unknown field%s", c.hint(t, path, name))
	return false
}

// hint guesses what was meant by a field that t lacks.
func (c *checker) hint(t *schema.Type, path schema.Path, name string) string {
	if at := path.String(); at == "" || at == "spec" || at == "spec.template" {
		for _, home := range []string{"spec", "spec.template.spec"} {
			homeType := c.Type
			for field := range strings.SplitSeq(home, ".") {
				homeType = homeType.Field(field)
			}
			if _, ok := homeType.Fields[name]; ok {
				return "; this is rooted at the " + c.Type.Go.Name() + ", not at the pod: move it under " + home
			}
		}
	}
	fields := make([]string, 0, len(t.Fields))
	for field := range t.Fields {
		fields = append(fields, field)
	}
	return DidYouMean(name, fields)
}
