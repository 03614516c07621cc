package overlay

import (
	"slices"

	"github.com/poolpatch/poolpatch/pkg/schema"
)

// Twins are entries of one list that share the key that strategic merge matches
// on, and differ in the second key: port 53 as TCP and as UDP. Plain strategic
// merge takes them for one entry.

// twinKeys returns the key values that have twins within any one of the lists.
func twinKeys(key schema.Key, lists ...[]any) map[any]bool {
	if key.Second == "" {
		return nil
	}
	twins := map[any]bool{}
	for _, list := range lists {
		seen := map[any]string{}
		for _, entry := range list {
			id := key.Of(entry)
			if second, ok := seen[id.Value]; ok && second != id.Second {
				twins[id.Value] = true
			}
			seen[id.Value] = id.Second
		}
	}
	return twins
}

// matcher finds the entry of a base's list that an entry of a patch is aimed at.
type matcher struct {
	key     schema.Key
	twins   map[any]bool
	targets map[schema.ID]Object
	deleted map[schema.ID]bool
}

func newMatcher(key schema.Key, old, entries []any) matcher {
	if key.Name == "" {
		return matcher{}
	}
	m := matcher{key, twinKeys(key, old, entries), make(map[schema.ID]Object, len(old)), map[schema.ID]bool{}}
	for _, entry := range slices.Backward(old) { // The first of two equal keys wins.
		m.targets[m.id(entry)] = entry.(Object)
	}
	for _, entry := range entries {
		if action(entry) == deleteAction {
			m.deleted[m.id(entry)] = true
		}
	}
	return m
}

func (m matcher) id(entry any) schema.ID {
	id := m.key.Of(entry)
	if !m.twins[id.Value] {
		id.Second = ""
	}
	return id
}

func (m matcher) match(entry any) Object { return m.targets[m.id(entry)] }

// survivor is match, unless the same patch deletes that entry: deletions go first.
func (m matcher) survivor(entry any) Object {
	if m.deleted[m.id(entry)] {
		return nil
	}
	return m.match(entry)
}

// twinID stands in for a twin's key during the merge. The library only compares keys.
type twinID schema.ID

// separateTwins makes the library tell twins apart, in the named list of base and patch.
func (p *preparer) separateTwins(t *schema.Type, base, patch Object, name string) {
	old, _ := base[name].([]any)
	entries, _ := patch[name].([]any)
	key := t.Key
	twins := twinKeys(key, old, entries)
	if len(twins) == 0 {
		return
	}
	var disguised []twinID
	for _, entry := range slices.Concat(entries, old) {
		if id := key.Of(entry); twins[id.Value] {
			entry.(Object)[key.Name] = twinID(id)
			disguised = append(disguised, twinID(id))
		}
	}
	if order, ok := patch[orderDirective+name].([]any); ok {
		patch[orderDirective+name] = orderTwins(key, order, twins, disguised)
	}
	p.finishers = append(p.finishers, func() {
		merged, _ := base[name].([]any)
		for _, entry := range merged {
			if id, ok := entry.(Object)[key.Name].(twinID); ok {
				entry.(Object)[key.Name] = id.Value
			}
		}
	})
}

// orderTwins rewrites a $setElementOrder for disguised twins. An entry with no
// second key, which is what kubectl writes, stands for all the twins.
func orderTwins(key schema.Key, order []any, twins map[any]bool, disguised []twinID) []any {
	var rewritten []any
	placed := map[twinID]bool{}
	for _, entry := range order {
		id := key.Of(entry)
		if !twins[id.Value] {
			rewritten = append(rewritten, entry)
			continue
		}
		for _, twin := range disguised {
			if !placed[twin] && twin.Value == id.Value && (entry.(Object)[key.Second] == nil || twin.Second == id.Second) {
				placed[twin] = true
				rewritten = append(rewritten, Object{key.Name: twin})
			}
		}
	}
	return rewritten
}

// warnOfChangedTwin speaks up where an entry may have been meant as a new twin,
// and edits the only entry with its key instead, as it would with kubectl.
func (p *preparer) warnOfChangedTwin(t *schema.Type, path schema.Path, old, entries []any) {
	if t.Key.Second == "" {
		return
	}
	targets := newMatcher(t.Key, old, entries)
	for i, entry := range entries {
		target := targets.survivor(entry)
		if target != nil && entry.(Object)[t.Key.Second] != nil && t.Key.Of(target) != t.Key.Of(entry) {
			p.warn(path.Entry(t, i, entry), "changes the %s of %s; to have both, list both in the patch", t.Key.Second, t.Key.Of(target))
		}
	}
}
