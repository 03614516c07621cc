package topology

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
)

// choose returns the pools that a choice picks. It reports a choice that is
// wrong, and warns of one that picks less than it seems to.
func (t *Topology) choose(source string, choice v1alpha1.PoolChoice) []*Pool {
	selector, err := metav1.LabelSelectorAsSelector(choice.PoolSelector) // Nothing, for nil.
	if err != nil {
		t.Errors = append(t.Errors, problem(source, "poolSelector: %v", err))
		return nil
	}
	everything := choice.Pools == nil && choice.PoolSelector == nil
	named := make(map[string]bool, len(choice.Pools))
	for _, name := range choice.Pools {
		named[name] = true
	}

	var chosen []*Pool
	for i := range t.Pools {
		if pool := &t.Pools[i]; everything || named[pool.Name] || selector.Matches(labels.Set(pool.Labels)) {
			chosen = append(chosen, pool)
			delete(named, pool.Name)
		}
	}
	switch missing := slices.DeleteFunc(slices.Clone(choice.Pools), func(name string) bool { return !named[name] }); {
	case len(chosen) == 0:
		t.Warnings = append(t.Warnings, problem(source, "matches no pool"))
	case len(missing) > 0:
		t.Warnings = append(t.Warnings, problem(source, "pools: there is no pool named %.200s", strings.Join(missing, ", ")))
	}
	return chosen
}

func (t *Topology) matchOverlays(overlays []v1alpha1.Overlay) {
	ordered := make([]*v1alpha1.Overlay, len(overlays))
	for i := range overlays {
		ordered[i] = &overlays[i]
	}
	slices.SortStableFunc(ordered, func(a, b *v1alpha1.Overlay) int { return cmp.Compare(a.Priority, b.Priority) })

	seen := map[string]bool{}
	for _, overlay := range ordered {
		source := "overlay " + overlay.Name
		if seen[overlay.Name] {
			t.Errors = append(t.Errors, problem(source, "more than one overlay has this name"))
		}
		seen[overlay.Name] = true
		for _, pool := range t.choose(source, overlay.PoolChoice) {
			pool.Overlays = append(pool.Overlays, overlay)
		}
	}
}

func (t *Topology) matchWaves(waves []v1alpha1.Wave) {
	for i := range t.Pools {
		t.Pools[i].Wave = len(waves)
	}
	seen := map[string]bool{}
	for i, wave := range waves {
		source := "wave " + wave.Name
		if seen[wave.Name] {
			t.Errors = append(t.Errors, problem(source, "more than one wave has this name"))
		}
		seen[wave.Name] = true
		chosen := t.choose(source, wave.PoolChoice)
		if len(chosen) > 0 && !slices.ContainsFunc(chosen, func(pool *Pool) bool { return pool.Wave > i }) {
			t.Warnings = append(t.Warnings, problem(source, "all its pools belong to earlier waves"))
		}
		for _, pool := range chosen {
			pool.Wave = min(pool.Wave, i)
		}
	}
}
