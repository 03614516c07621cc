package overlay

import (
	"slices"
	"strings"

	"github.com/poolpatch/poolpatch/pkg/schema"
)

// The directives of a strategic merge patch.
const (
	patchDirective   = "$patch"
	retainDirective  = "$retainKeys"
	orderDirective   = "$setElementOrder/"
	withoutDirective = "$deleteFromPrimitiveList/"

	deleteAction  = "delete"
	replaceAction = "replace"
)

func isDirective(name string) bool {
	return name == patchDirective || name == retainDirective ||
		strings.HasPrefix(name, orderDirective) || strings.HasPrefix(name, withoutDirective)
}

// action returns the $patch directive of a value, or "".
func action(value any) string {
	object, _ := value.(Object)
	name, _ := object[patchDirective].(string)
	return name
}

// isReplaceMarker reports whether a list entry is {$patch: replace} and no more.
func isReplaceMarker(entry any) bool {
	return action(entry) == replaceAction && len(entry.(Object)) == 1
}

// directive checks one directive of object, and reports whether it may stay.
func (c *checker) directive(t *schema.Type, path schema.Path, object Object, name string) bool {
	list, isList := object[name].([]any)
	switch {
	case !c.isPatch:
		c.fail(path.Field(name), "a directive belongs in a strategic merge patch")
	case name == patchDirective:
		if act := action(object); act == deleteAction || act == replaceAction {
			return true
		}
		c.fail(path.Field(name), "must be %q or %q, not %s", deleteAction, replaceAction, describe(object[name]))
	case !isList:
		c.fail(path.Field(name), "must be a list, not %s", describe(object[name]))
	case name == retainDirective:
		return c.fieldNames(t, path, list)
	default:
		return c.listDirective(t, path, name, list)
	}
	return false
}

func (c *checker) fieldNames(t *schema.Type, path schema.Path, list []any) bool {
	before := len(c.Errors)
	for _, entry := range list {
		if name, ok := entry.(string); ok {
			c.known(t, path, name)
		} else {
			c.fail(path.Field(retainDirective), "must list field names, not %s", describe(entry))
		}
	}
	return len(c.Errors) == before
}

// listDirective checks $setElementOrder and $deleteFromPrimitiveList.
func (c *checker) listDirective(t *schema.Type, path schema.Path, name string, list []any) bool {
	_, field, _ := strings.Cut(name, "/")
	if !c.known(t, path, field) {
		return false
	}
	at, target := path.Field(name), t.Field(field)
	ofScalars := target.Kind == schema.List && target.Elem.Kind != schema.Struct
	switch {
	case !ofScalars && strings.HasPrefix(name, withoutDirective):
		c.fail(at, "%q is not a list of strings or numbers", field)
	case !ofScalars && target.Key.Name == "":
		c.fail(at, "%q is not a list that merges", field)
	case slices.ContainsFunc(list, func(entry any) bool { return action(entry) != "" }):
		c.fail(at, "its entries cannot have a %s directive", patchDirective)
	default:
		before := len(c.Errors)
		c.entries(target, at, list)
		return len(c.Errors) == before
	}
	return false
}

// retainedKeys refuses a patch that sets a field and also leaves it out of $retainKeys.
func (c *checker) retainedKeys(path schema.Path, object Object) {
	retained, ok := object[retainDirective].([]any)
	if !ok {
		return
	}
	for name, value := range object {
		if value != nil && !isDirective(name) && action(value) != deleteAction && !slices.Contains(retained, any(name)) {
			c.fail(path.Field(name), "is set by the patch, but missing from its %s", retainDirective)
			delete(object, retainDirective)
		}
	}
}

// entryDirective refuses the $patch directives that strategic merge would misread in a list entry.
func (c *checker) entryDirective(list *schema.Type, path schema.Path, entry any) bool {
	switch act := action(entry); {
	case act == replaceAction:
		c.fail(path, `"$patch: replace" in an entry would replace the whole list and drop this entry; `+
			`to replace the list, make it an entry of its own; to replace this entry, list it twice, first with "$patch: delete"`)
	case act == deleteAction && list.Key.Name == "":
		c.fail(path, `this list is replaced whole, so "$patch: delete" cannot pick an entry; list the entries to keep, or use a jsonPatch`)
	default:
		return true
	}
	return false
}
