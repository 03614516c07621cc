// Package overlay merges patches onto one Kubernetes object, and checks the result.
//
// A patch means what "kubectl patch --type strategic" makes of it, except where
// that is never what its author meant; docs/patches.md lists the exceptions.
// No method of Merger changes its arguments.
package overlay

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	kjson "sigs.k8s.io/json"

	"github.com/poolpatch/poolpatch/pkg/schema"
)

// Limits on one object, and on one patch.
const (
	MaxDepth = 64
	MaxBytes = 1 << 20
)

// Object is a JSON object. Whole numbers in it are int64, and other numbers float64.
type Object = map[string]any

// Merger patches objects of one kind.
type Merger struct {
	Type *schema.Type
	// AllowUnknownFields passes fields that Type lacks through, unchecked.
	AllowUnknownFields bool
	// Placeholder, if set, says which strings are yet to be filled in. Those may stand for a quantity, or the like.
	Placeholder func(string) bool
}

// Problem is something wrong, or suspect, at one place.
type Problem struct {
	// Path is empty if the problem is with the whole.
	Path    string
	Message string
}

// String reads like "spec.replicas: must be a whole number".
func (p Problem) String() string {
	if p.Path == "" {
		return p.Message
	}
	return p.Path + ": " + p.Message
}

// Report lists all the problems of one step, by path.
//
// A step goes on past an error, without the offending value, so that every
// error is found in one go. Its result is then good only for finding more.
type Report struct {
	Errors, Warnings []Problem
}

func (r *Report) fail(path schema.Path, format string, args ...any) {
	r.Errors = append(r.Errors, Problem{path.String(), fmt.Sprintf(format, args...)})
}

func (r *Report) warn(path schema.Path, format string, args ...any) {
	r.Warnings = append(r.Warnings, Problem{path.String(), fmt.Sprintf(format, args...)})
}

func (r *Report) sorted() Report {
	for _, problems := range [][]Problem{r.Errors, r.Warnings} {
		slices.SortFunc(problems, func(a, b Problem) int {
			return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Message, b.Message))
		})
	}
	return *r
}

// Decode parses a JSON object, keeping 64-bit integers exact.
func Decode(data []byte) (Object, error) {
	var value any
	if err := kjson.UnmarshalCaseSensitivePreserveInts(data, &value); err != nil {
		return nil, err
	}
	object, ok := value.(Object)
	if !ok {
		return nil, errors.New("must be an object, not " + describe(value))
	}
	if deeperThan(object, MaxDepth) {
		return nil, fmt.Errorf("is nested more than %d levels deep, which is the limit", MaxDepth)
	}
	return object, nil
}

func deeperThan(value any, levels int) bool {
	switch value := value.(type) {
	case Object:
		for _, child := range value {
			if deeperThan(child, levels-1) {
				return true
			}
		}
		return levels <= 0
	case []any:
		return levels <= 0 || slices.ContainsFunc(value, func(entry any) bool { return deeperThan(entry, levels-1) })
	}
	return false
}

// Clone returns a deep copy of object.
func Clone(object Object) Object {
	if object == nil {
		return Object{}
	}
	return runtime.DeepCopyJSON(object)
}
