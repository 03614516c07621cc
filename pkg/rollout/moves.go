package rollout

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
)

// recordChanges gives a move to each pool whose wanted hash is new, and begins
// a rollout if an edit changed any. To add or to scale a pool begins none.
func (p *planner) recordChanges() {
	underWay, begins := p.firstOpenWave(0) < len(p.waves), false
	for i := range p.pools {
		pool := &p.pools[i]
		if pool.Want == "" || pool.Move != nil && pool.Move.To == pool.Want || pool.Move == nil && pool.Have == "" {
			continue
		}
		if pool.Move = nextMove(pool); pool.inWave() && (p.Edited || !underWay) {
			begins = true
		}
	}
	if begins {
		p.status.ID, p.status.Approved = p.FreshID, false
	}

	// A new pool needs no gate, unless the others of its wave are still behind one.
	current := p.firstOpenWave(0)
	for i := range p.pools {
		if pool := &p.pools[i]; pool.Want != "" && pool.Have == "" && pool.Move == nil && pool.Wave >= current {
			pool.Move = &v1alpha1.Move{To: pool.Want, Gate: v1alpha1.GateWave, State: v1alpha1.MovePending}
		}
	}
}

// nextMove returns the move that takes a pool to its new wanted hash, or nil if it needs none.
func nextMove(pool *pool) *v1alpha1.Move {
	if pool.Have == pool.Want {
		return nil
	}
	old := pool.Move
	started := old != nil && old.State != v1alpha1.MovePending
	move := &v1alpha1.Move{From: pool.Have, To: pool.Want, Gate: v1alpha1.GateWave, State: v1alpha1.MovePending}
	if old != nil && old.State != v1alpha1.MoveDone {
		move.From = old.From // What it was last known to work on.
	}
	broken := started && !pool.Healthy || pool.is(v1alpha1.MoveFailed)
	// A change that was refused has broken nothing, so it is no reason for the next to come ahead of the canary.
	harmed := pool.is(v1alpha1.MoveFailed) && pool.Have != old.From
	switch {
	case broken && old.From == pool.Want, pool.inWave() && (harmed || old.Gate == v1alpha1.GateMend && !started):
		move.Gate = v1alpha1.GateMend
	case pool.OnLatest && !pool.inWave():
		move.Gate = v1alpha1.GateNodes
	}
	return move
}

// track brings a pool's move up to date with what is seen of it.
func (p *planner) track(pool *pool) {
	move := pool.Move
	switch {
	case move == nil || pool.Want == "":
		return
	case move.State == v1alpha1.MovePending:
		if pool.Have == pool.Want { // As for a new pool, whose wave's revision turned out to give the same.
			pool.Move = nil
		}
		return
	case pool.proven():
		move.State, move.Since = v1alpha1.MoveDone, metav1.Time{}
	case move.State == v1alpha1.MoveFailed: // Neither scaling it to zero, nor pausing it, nor losing its nodes mends it.
		p.lookAgainAt(move.Since.Add(ProgressDeadline(&p.Policy)))
	case pool.Offline || pool.Paused:
		if move.Since = (metav1.Time{}); pool.Have != pool.Want {
			move.State = v1alpha1.MovePending // It gives up its slot, and will need another.
		}
	case pool.Empty && pool.Have == pool.Want:
		move.State, move.Since = v1alpha1.MoveDone, metav1.Time{}
	default:
		p.runDeadline(pool)
	}
	if pool.is(v1alpha1.MoveDone) && !pool.inWave() {
		pool.Move = nil
	}
}

// runDeadline times a pool that is moving, or was done and has turned unhealthy.
func (p *planner) runDeadline(pool *pool) {
	move := pool.Move
	if move.Since.IsZero() {
		move.Since = metav1.NewTime(p.stamp())
	}
	deadline := move.Since.Add(ProgressDeadline(&p.Policy))
	if pool.Failing || !p.Now.Before(deadline) {
		move.State = v1alpha1.MoveFailed
	} else {
		p.lookAgainAt(deadline)
	}
}
