package preview

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/poolpatch/poolpatch/pkg/overlay"
	"github.com/poolpatch/poolpatch/pkg/render"
	"github.com/poolpatch/poolpatch/pkg/schema"
)

// Differs reports whether anything would change.
func (r *Result) Differs() bool {
	return slices.ContainsFunc(r.Pools, func(pool Pool) bool { return len(pool.Changes) > 0 || pool.Fate == Adopted })
}

// Text shows each change once, with the pools that it is for, and then sums up by fate.
func (r *Result) Text(set string) string {
	var out strings.Builder
	for _, group := range groups(r.Pools) {
		fmt.Fprintf(&out, "%s %s:\n%s\n", plural(len(group.pools), "pool"), strings.Join(group.pools, ", "), group.text)
	}
	fmt.Fprintf(&out, "set %s has %d %s:\n", set, len(r.Pools), plural(len(r.Pools), "pool"))
	for _, fate := range []Fate{Created, Restarted, Adopted, Changed, Removed, Paused, Failed, Unchanged} {
		var order []string
		byWhen := map[string][]string{}
		for _, pool := range slices.SortedStableFunc(slices.Values(r.Pools), func(a, b Pool) int { return a.wave - b.wave }) {
			if pool.Fate == fate {
				if byWhen[pool.When] = append(byWhen[pool.When], pool.Name); len(byWhen[pool.When]) == 1 {
					order = append(order, pool.When)
				}
			}
		}
		for _, when := range order {
			line := strings.TrimSpace(fmt.Sprintf("%d %s %s", len(byWhen[when]), fate, when))
			if fate != Unchanged {
				line += ": " + strings.Join(byWhen[when], ", ")
			}
			fmt.Fprintf(&out, "  %s\n", line)
		}
	}
	return out.String()
}

func plural(count int, noun string) string {
	if count == 1 {
		return noun
	}
	return noun + "s"
}

type group struct {
	pools []string
	text  string
}

// groups joins the pools whose changes are the same, or the same but for their own names.
func groups(pools []Pool) []*group {
	texts, uses := make([]string, len(pools)), map[string]int{}
	for i, pool := range pools {
		texts[i] = describe(pool.Changes, func(text string) string { return text }, false)
		uses[texts[i]]++
	}
	var all []*group
	byText := map[string]*group{}
	for i, pool := range pools {
		if len(pool.Changes) == 0 {
			continue
		}
		if uses[texts[i]] == 1 {
			texts[i] = describe(pool.Changes, generalizer(pool), false)
		}
		if byText[texts[i]] == nil { // While it is alone, it is shown as it is.
			byText[texts[i]] = &group{text: describe(pool.Changes, func(text string) string { return text }, true)}
			all = append(all, byText[texts[i]])
		} else {
			byText[texts[i]].text = texts[i]
		}
		byText[texts[i]].pools = append(byText[texts[i]].pools, pool.Name)
	}
	return all
}

var word = regexp.MustCompile(`[a-zA-Z0-9]`)

// generalizer puts $(pool.name) where the pool's name stands as a word of its own.
func generalizer(pool Pool) func(string) string {
	return func(text string) string {
		parts := strings.Split(text, pool.Name)
		var out strings.Builder
		for i, part := range parts[:len(parts)-1] {
			next := parts[i+1]
			if word.MatchString(part[max(0, len(part)-1):] + next[:min(1, len(next))]) {
				out.WriteString(part + pool.Name)
			} else {
				out.WriteString(part + "$(pool.name)")
			}
		}
		return out.String() + parts[len(parts)-1]
	}
}

// describe has a heading for each object, and a line for each value that goes or comes.
func describe(changes []Change, edit func(string) string, named bool) string {
	var out strings.Builder
	for _, change := range changes {
		heading := change.Kind
		if named {
			heading = change.String()
		}
		switch {
		case change.Before == nil:
			heading += " is created"
		case change.After == nil:
			heading += " is removed"
		}
		fmt.Fprintf(&out, "@@ %s\n", heading)
		kind, _ := render.KindNamed(change.Kind)
		for _, line := range lines(schema.Of(kind.Empty), change.Before, change.After) {
			fmt.Fprintf(&out, "%s %s: %s\n", line.sign, line.path, edit(line.value))
		}
	}
	return out.String()
}

type line struct{ sign, path, value string }

func lines(t *schema.Type, before, after overlay.Object) []line {
	var found []line
	for _, side := range []struct {
		sign        string
		this, other overlay.Object
	}{{"-", before, after}, {"+", after, before}} {
		others := map[string]string{}
		for _, leaf := range t.Leaves(side.other) {
			others[leaf.Path.String()] = leaf.Text()
		}
		for _, leaf := range t.Leaves(side.this) {
			if path, value := leaf.Path.String(), leaf.Text(); others[path] != value {
				found = append(found, line{side.sign, path, value})
			}
		}
	}
	found = append(found, reorderings(t, before, after)...)
	slices.SortStableFunc(found, func(a, b line) int { return strings.Compare(a.path, b.path) })
	return found
}

// reorderings finds what paths that name entries by key cannot show, and what still restarts pods.
func reorderings(t *schema.Type, before, after overlay.Object) []line {
	var found []line
	t.WalkPair(before, after, func(t *schema.Type, path schema.Path, old, current any) bool {
		if t.Key.Name == "" {
			return current != nil
		}
		shared := func(list, other any) (keys []string) {
			entries, _ := list.([]any)
			others, _ := other.([]any)
			for _, entry := range entries {
				if id := t.Key.Of(entry); t.Key.Find(others, id) != nil {
					keys = append(keys, id.String())
				}
			}
			return keys
		}
		if was, is := shared(old, current), shared(current, old); !slices.Equal(was, is) {
			at := path.String() + " (order)"
			found = append(found, line{"-", at, strings.Join(was, ", ")}, line{"+", at, strings.Join(is, ", ")})
		}
		return true
	})
	return found
}
