package render

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/poolpatch/poolpatch/pkg/overlay"
	"github.com/poolpatch/poolpatch/pkg/schema"
	"github.com/poolpatch/poolpatch/pkg/topology"
)

// reference matches what starts with one of our four prefixes, escaped or not,
// closed or not. Any other $(...) is the kubelet's, or a shell's.
var reference = regexp.MustCompile(`(\$?)\$\(((?:set|pool|workload|resources)\.[^()]*)(\)?)`)

func hasVariable(text string) bool {
	return strings.Contains(text, "$(") && reference.MatchString(text)
}

// Escape returns the text that renders as the given one, though that may look like a variable.
func Escape(text string) string {
	if !strings.Contains(text, "$(") {
		return text
	}
	return reference.ReplaceAllString(text, "$$$0")
}

// variables are those of one pool.
type variables struct {
	set, workload string
	pool          *topology.Pool
	// resources has the name of each companion that the pool has.
	resources map[string]string
	// used is told of each variable that is looked up.
	used func(name, value string)
}

func (v variables) lookup(name string) (string, error) {
	fixed := map[string]string{"set.name": v.set, "pool.name": v.pool.Name, "workload.name": v.workload}
	values, key, what := fixed, name, "unknown variable"
	if rest, ok := strings.CutPrefix(name, "pool.vars."); ok {
		values, key, what = v.pool.Vars, rest, "this pool has no such variable"
	} else if rest, ok := strings.CutPrefix(name, "pool.labels."); ok {
		values, key, what = v.pool.Labels, rest, "this pool has no such label"
	} else if rest, ok := strings.CutPrefix(name, "resources."); ok && strings.HasSuffix(rest, ".name") {
		values, key, what = v.resources, strings.TrimSuffix(rest, ".name"), "this pool has no such resource"
	}
	if value, ok := values[key]; ok {
		v.used(name, value)
		return value, nil
	}
	return "", fmt.Errorf("$(%s): %s%s", name, what, overlay.DidYouMean(key, slices.Collect(maps.Keys(values))))
}

// each calls visit with the bounds of each reference in text, and what it stands for.
func (v variables) each(text string, visit func(start, end int, value string, err error)) {
	if !strings.Contains(text, "$(") {
		return
	}
	for _, at := range reference.FindAllStringSubmatchIndex(text, -1) {
		escaped, name, closed := at[3] > at[2], text[at[4]:at[5]], at[7] > at[6]
		switch {
		case escaped:
			visit(at[0], at[1], text[at[0]+1:at[1]], nil)
		case !closed:
			visit(at[0], at[1], "", fmt.Errorf("$(%.40s: has no closing bracket; for the text itself, write $$(", name))
		default:
			value, err := v.lookup(name)
			visit(at[0], at[1], value, err)
		}
	}
}

// problems lists the references in object that cannot be replaced.
func (v variables) problems(t *schema.Type, object overlay.Object) []overlay.Problem {
	var problems []overlay.Problem
	t.Walk(object, func(_ *schema.Type, path schema.Path, value any) {
		if len(path) > 0 && hasVariable(path[len(path)-1].Field) {
			problems = append(problems, overlay.Problem{Path: path.String(), Message: "variables are replaced only in values, not in keys"})
		}
		text, _ := value.(string)
		v.each(text, func(_, _ int, _ string, err error) {
			if err != nil {
				problems = append(problems, overlay.Problem{Path: path.String(), Message: err.Error()})
			}
		})
	})
	slices.SortFunc(problems, func(a, b overlay.Problem) int { return strings.Compare(a.String(), b.String()) })
	return slices.Compact(problems)
}

var errTooLarge = fmt.Errorf("replacing them would pass the limit of %d MiB for one object", overlay.MaxBytes>>20)

// expand replaces the references in text, once: what a value holds is never read
// as a reference. Each value is paid for out of budget.
func (v variables) expand(text string, budget *int) (string, error) {
	var out strings.Builder
	var failure error
	done := 0
	v.each(text, func(start, end int, value string, err error) {
		if *budget -= len(value); *budget < 0 {
			failure = errTooLarge
		} else if failure = errors.Join(failure, err); failure == nil {
			out.WriteString(text[done:start])
			out.WriteString(value)
			done = end
		}
	})
	if done == 0 || failure != nil {
		return text, failure
	}
	return out.String() + text[done:], nil
}

// replaceIn expands every string value of object, in place. It works on the
// parsed object, so a value can never add structure.
func (v variables) replaceIn(object overlay.Object) (replaced bool, err error) {
	budget := overlay.MaxBytes
	overlay.EditStrings(object, func(text string) string {
		if err == nil && hasVariable(text) {
			replaced = true
			text, err = v.expand(text, &budget)
		}
		return text
	})
	return replaced, err
}
