package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
)

func inFlight(pool *pool) bool {
	return pool.is(v1alpha1.MoveMoving) && !pool.Offline && !pool.Paused && !pool.Empty && pool.Want != ""
}

// admit starts each pending move whose gate is open, while there are slots.
func (p *planner) admit() {
	var pending []*pool
	flying := 0
	for i := range p.pools {
		if pool := &p.pools[i]; pool.is(v1alpha1.MovePending) && pool.Want != "" {
			pending = append(pending, pool)
		} else if inFlight(pool) {
			flying++
		}
	}
	slices.SortFunc(pending, func(a, b *pool) int {
		return cmp.Or(cmp.Compare(urgency(a), urgency(b)), cmp.Compare(a.Wave, b.Wave), cmp.Compare(a.Name, b.Name))
	})
	for _, pool := range pending {
		if pool.waiting = p.gate(pool); pool.waiting != "" {
			continue
		}
		if slots := p.slots(&p.waves[pool.Wave]); flying >= slots && !pool.Empty {
			pool.waiting = fmt.Sprintf("a slot, of which there are %d", slots)
			continue
		}
		pool.Move.State = v1alpha1.MoveMoving
		if inFlight(pool) {
			flying++
		}
		pool.Failing = false // That was of an earlier try.
		if !pool.Empty {
			p.runDeadline(pool)
		}
	}
}

// urgency puts broken pools first. They have the most to gain, and the least to lose.
func urgency(pool *pool) int {
	switch {
	case pool.Move.Gate == v1alpha1.GateMend:
		return 0
	case !pool.Healthy:
		return 1
	}
	return 2
}

// gate says what a pending pool waits for, other than a slot, or returns "".
func (p *planner) gate(pool *pool) string {
	gate := pool.Move.Gate
	switch {
	case pool.Paused:
		return "the pool to be resumed"
	case pool.Offline:
		return "one of its nodes to be Ready"
	case p.Paused:
		return "the rollout to be resumed"
	case gate == v1alpha1.GateMend:
		return ""
	case gate == v1alpha1.GateNodes:
		return p.window(pool)
	case p.halt != nil:
		return "the halt to be lifted"
	case p.promoted():
		return ""
	case gate == v1alpha1.GateWave && pool.Wave > p.current:
		return "its wave, " + p.waves[pool.Wave].Name
	case gate == v1alpha1.GateWave && !p.approved(&p.waves[pool.Wave]):
		return "the approval of its wave, " + p.waves[pool.Wave].Name
	}
	return p.window(pool)
}

func (p *planner) window(pool *pool) string {
	opening := NextOpening(p.Policy.Window, cmp.Or(pool.Zone, time.UTC), p.Now)
	if !opening.After(p.Now) {
		return ""
	}
	p.lookAgainAt(opening)
	return "its window, which opens at " + timeText(opening)
}

func timeText(t time.Time) string { return t.UTC().Format(time.RFC3339) }
