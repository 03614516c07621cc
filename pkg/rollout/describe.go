package rollout

import (
	"fmt"
	"slices"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/names"
)

// describe says what the rollout is waiting for.
func (p *planner) describe() (v1alpha1.RolloutPhase, string) {
	if p.current == len(p.waves) {
		message := "every wave has been passed"
		if behind := p.where(func(pool *pool) bool { return pool.Move != nil }); behind != nil {
			message += "; still to catch up: " + list(behind)
		}
		if p.Paused {
			message += "; the next change will wait, since the set has the annotation " + names.PausedAnnotation
		}
		return v1alpha1.RolloutComplete, message
	}
	w := &p.waves[p.current]
	moving := p.where(func(pool *pool) bool {
		return inFlight(pool) || p.outstanding(pool) && pool.is(v1alpha1.MoveDone) && !pool.Offline
	})
	waiting := slices.DeleteFunc(slices.Clone(w.pools), func(pool *pool) bool { return !p.outstanding(pool) })
	switch {
	case p.halt != nil:
		return v1alpha1.RolloutHalted, fmt.Sprintf("wave %s: halted, since %s failed; fix or revert the change", p.halt.Name, list(p.failures(p.halt)))
	case p.hold == v1alpha1.RolloutHeld:
		return p.hold, fmt.Sprintf("wave %s: none of its pools could prove the change, so the next wave waits; to go on without proof, annotate the set with %s=%s",
			w.Name, names.PromoteAnnotation, p.status.ID)
	case p.Paused:
		return v1alpha1.RolloutPaused, fmt.Sprintf("wave %s: no further pool starts while the set has the annotation %s", w.Name, names.PausedAnnotation)
	case p.hold == v1alpha1.RolloutSoaking:
		return p.hold, fmt.Sprintf("wave %s: healthy, and soaking until %s", w.Name, timeText(p.status.HealthySince.Add(w.Soak.Duration)))
	case !p.approved(w) && w.any(func(pool *pool) bool { return pool.is(v1alpha1.MovePending) && pool.Move.Gate == v1alpha1.GateWave }):
		return v1alpha1.RolloutAwaitingApproval, fmt.Sprintf("wave %s: waiting for approval; annotate the set with %s=%s/%s", w.Name, names.ApproveAnnotation, p.status.ID, w.Name)
	case moving != nil:
		return v1alpha1.RolloutProgressing, fmt.Sprintf("wave %s: waiting for %s to be healthy", w.Name, list(moving))
	case len(waiting) == 0:
		return v1alpha1.RolloutProgressing, "wave " + w.Name
	case waiting[0].Offline:
		return v1alpha1.RolloutWaiting, fmt.Sprintf("wave %s: waiting for %s, which is offline", w.Name, waiting[0].Name)
	}
	return v1alpha1.RolloutWaiting, fmt.Sprintf("wave %s: %s is waiting for %s", w.Name, waiting[0].Name, waiting[0].waiting)
}

func (p *planner) where(match func(*pool) bool) []*pool {
	var found []*pool
	for i := range p.pools {
		if match(&p.pools[i]) {
			found = append(found, &p.pools[i])
		}
	}
	return found
}

func list(pools []*pool) string {
	all := make([]string, len(pools))
	for i, pool := range pools {
		all[i] = pool.Name
	}
	slices.Sort(all)
	return names.List(all, 3)
}
