package overlay

import (
	"regexp"
	"slices"
)

// The kubelet reads "$$" as an escaped "$".
var envReference = regexp.MustCompile(`\$\$|\$\(([^()]+)\)`)

// orderEnv keeps $(VAR) references working. The kubelet expands only variables
// that come earlier in the list, and strategic merge puts a patch's entries first.
func (p *preparer) orderEnv(container Object, field string, old, entries []any) {
	inBase, inPatch := positions(old), positions(entries)
	// A reference is kept if it worked where it was written, or is from the patch to the base.
	meant := func(from, to string) bool {
		if inPatch[from] > 0 {
			return inBase[to] > 0 || inPatch[to] < inPatch[from]
		}
		return inBase[to] > 0 && inBase[to] < inBase[from]
	}
	p.finishers = append(p.finishers, func() {
		if merged, ok := container[field].([]any); ok {
			container[field] = afterReferences(merged, meant)
		}
	})
}

func envName(entry any) string {
	name, _ := entry.(Object)["name"].(string)
	return name
}

// positions numbers variables from 1.
func positions(env []any) map[string]int {
	position := make(map[string]int, len(env))
	for i, entry := range env {
		position[envName(entry)] = i + 1
	}
	return position
}

// afterReferences moves each variable to just after the last one that it needs,
// and moves nothing else. If variables need each other, it moves nothing at all.
func afterReferences(env []any, meant func(from, to string) bool) []any {
	present := positions(env)
	unmet := make([]int, len(env))
	waiting := map[string][]int{}
	for i, entry := range env {
		value, _ := entry.(Object)["value"].(string)
		for _, match := range envReference.FindAllStringSubmatch(value, -1) {
			if from, to := envName(entry), match[1]; to != from && present[to] > 0 && meant(from, to) {
				unmet[i]++
				waiting[to] = append(waiting[to], i)
			}
		}
	}

	ordered := make([]any, 0, len(env))
	var place func(i, reached int)
	place = func(i, reached int) {
		ordered = append(ordered, env[i])
		name := envName(env[i])
		freed := waiting[name]
		delete(waiting, name)
		for _, j := range freed {
			if unmet[j]--; unmet[j] == 0 && j < reached {
				place(j, reached)
			}
		}
	}
	for i := range env {
		if unmet[i] == 0 {
			place(i, i)
		}
	}
	if slices.ContainsFunc(unmet, func(n int) bool { return n > 0 }) {
		return env
	}
	return ordered
}
