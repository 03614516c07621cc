package schema

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Path leads from the root of an object to a value inside it.
//
// Extending a Path may reuse its storage, which keeps a walk cheap. Clone one
// that must outlive the step of the walk that made it.
type Path []Step

// Step is a field of an object, or an entry of a list.
type Step struct {
	// List is the type of the list, or nil if this step is a field.
	List  *Type
	Field string
	Index int
	ID    ID
}

// Fields returns the path through the named fields.
func Fields(names ...string) Path {
	path := make(Path, 0, len(names))
	for _, name := range names {
		path = path.Field(name)
	}
	return path
}

// Field returns the path of a field of the object at p.
func (p Path) Field(name string) Path { return append(p, Step{Field: name}) }

// Entry returns the path of an entry of the list at p.
func (p Path) Entry(list *Type, index int, entry any) Path {
	return append(p, Step{List: list, Index: index, ID: list.Key.Of(entry)})
}

// Clone returns a copy that shares nothing with p.
func (p Path) Clone() Path { return slices.Clone(p) }

var (
	plainField = regexp.MustCompile(`^[\w$-]+$`)
	plainID    = regexp.MustCompile(`^[\w./-]+$`)
)

// String reads like spec.template.spec.containers[nginx].image. It names a list
// entry by its key where it has one, since an index is no help after a merge.
func (p Path) String() string {
	var out strings.Builder
	for i, step := range p {
		switch {
		case step.List != nil:
			fmt.Fprintf(&out, "[%s]", step.label())
		case !plainField.MatchString(step.Field):
			fmt.Fprintf(&out, "[%q]", step.Field)
		case i > 0:
			out.WriteString("." + step.Field)
		default:
			out.WriteString(step.Field)
		}
	}
	return out.String()
}

func (s Step) label() string {
	id := s.ID
	if id.Value == nil {
		return strconv.Itoa(s.Index)
	}
	if id.Second == s.List.Key.SecondDefault {
		id.Second = ""
	}
	if label := id.String(); plainID.MatchString(label) {
		return label
	}
	return strconv.Quote(id.String())
}

var pointerEscaper = strings.NewReplacer("~", "~0", "/", "~1")

// Pointer returns p as an RFC 6901 JSON pointer.
func (p Path) Pointer() string {
	var out strings.Builder
	for _, step := range p {
		if step.List != nil {
			fmt.Fprintf(&out, "/%d", step.Index)
		} else {
			out.WriteString("/" + pointerEscaper.Replace(step.Field))
		}
	}
	return out.String()
}
