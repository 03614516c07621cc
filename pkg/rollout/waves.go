package rollout

import (
	"cmp"
	"math"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
)

// ProgressDeadline returns a policy's deadline, or the default.
func ProgressDeadline(policy *v1alpha1.Rollout) time.Duration {
	if policy == nil || policy.ProgressDeadline == nil {
		return DefaultProgressDeadline
	}
	return policy.ProgressDeadline.Duration
}

// WaveName returns the name of the wave that Pool.Wave stands for.
func WaveName(policy *v1alpha1.Rollout, wave int) string {
	if wave < len(policy.Waves) {
		return policy.Waves[wave].Name
	}
	return v1alpha1.LastWave
}

// passWaves passes each wave that is through, and finds the current one.
func (p *planner) passWaves() {
	for p.current = p.resume(); p.current < len(p.waves); p.current = p.firstOpenWave(p.current + 1) {
		wave := &p.waves[p.current]
		if wave.Name != p.status.Wave {
			p.status.Wave, p.status.Approved, p.status.HealthySince = wave.Name, false, metav1.Time{}
		}
		if wave.Approval == v1alpha1.ApprovalManual && p.Approve == p.status.ID+"/"+wave.Name {
			p.status.Approved = true // The annotation can hold only one approval, and may be given the next.
		}
		if p.halt = p.findHalt(); p.halt != nil || !p.mayPass(wave) {
			return
		}
		for _, pool := range wave.pools {
			if pool.inWave() {
				if pool.Move.Gate = v1alpha1.GatePassed; pool.is(v1alpha1.MoveDone) {
					pool.Move = nil
				}
			}
		}
	}
	p.status.Wave, p.status.Approved, p.status.HealthySince = "", false, metav1.Time{}
}

// resume returns the wave to go on from. That is the first with moves, unless an
// earlier one has none for a reason that proves nothing.
func (p *planner) resume() int {
	first := p.firstOpenWave(0)
	if first == len(p.waves) {
		return first
	}
	for i := range p.waves[:first] {
		w := &p.waves[i]
		wasCurrent, isNew := w.Name == p.Status.Wave, p.status.ID != p.Status.ID
		// The edit may well be meant for a pool that cannot be rendered.
		if (wasCurrent || isNew) && w.any(isInvalid) {
			return i
		}
		// To take a failing canary out of the set does not make the change good.
		if wasCurrent && (p.Departed || p.Status.Phase == v1alpha1.RolloutHeld) && !w.any(func(pool *pool) bool { return pool.hadMove }) {
			return i
		}
	}
	return first
}

func isInvalid(pool *pool) bool { return pool.Want == "" && !pool.Paused }

func isFailed(pool *pool) bool { return pool.inWave() && pool.is(v1alpha1.MoveFailed) }

// failures returns the pools that count against a wave. One that cannot be rendered does once its wave is reached.
func (p *planner) failures(w *wave) []*pool {
	return slices.DeleteFunc(slices.Clone(w.pools), func(pool *pool) bool {
		return !isFailed(pool) && (!isInvalid(pool) || pool.Wave != p.current)
	})
}

// findHalt looks at later waves too: a new edit takes the rollout back to an earlier one, and lifts no halt.
func (p *planner) findHalt() *wave {
	for i := p.current; i < len(p.waves); i++ {
		if w := &p.waves[i]; len(p.failures(w)) > scaled(p.Policy.MaxFailed, w, false) {
			p.status.HealthySince = metav1.Time{}
			return w
		}
	}
	return nil
}

func (p *planner) mayPass(w *wave) bool {
	if w.any(p.outstanding) {
		p.status.HealthySince = metav1.Time{}
		return false
	}
	if p.promoted() || p.firstOpenWave(p.current+1) == len(p.waves) { // With nothing to follow, there is nothing to protect.
		return true
	}
	if !w.any(func(pool *pool) bool { return pool.inWave() && pool.is(v1alpha1.MoveDone) && pool.proven() }) {
		p.hold, p.status.HealthySince = v1alpha1.RolloutHeld, metav1.Time{}
		return false
	}
	if w.Soak == nil || w.Soak.Duration == 0 {
		return true
	}
	if p.status.HealthySince.IsZero() {
		p.status.HealthySince = metav1.NewTime(p.stamp())
	}
	if end := p.status.HealthySince.Add(w.Soak.Duration); p.Now.Before(end) {
		p.hold = v1alpha1.RolloutSoaking
		p.lookAgainAt(end)
		return false
	}
	return true
}

// outstanding reports whether a pool's wave must wait for it.
func (p *planner) outstanding(pool *pool) bool {
	switch {
	case !pool.inWave() || pool.Want == "" || pool.Paused || pool.is(v1alpha1.MoveFailed):
		return false
	case pool.Offline:
		return p.Policy.OfflinePools == v1alpha1.OfflineWait
	case pool.Empty: // It is passed by, but not ahead of its wave's approval.
		return pool.is(v1alpha1.MovePending) && !p.approved(&p.waves[pool.Wave])
	}
	return !pool.is(v1alpha1.MoveDone) || !pool.proven()
}

// approved is for the current wave.
func (p *planner) approved(w *wave) bool {
	return w.Approval != v1alpha1.ApprovalManual || p.status.Approved || p.promoted()
}

func (p *planner) slots(w *wave) int {
	if limit := cmp.Or(w.MaxConcurrent, p.Policy.MaxConcurrent); limit != nil {
		return max(1, scaled(limit, w, true))
	}
	return math.MaxInt
}

// scaled reads a number, or a percentage of a wave. The CRD has checked it, and nil is 0.
func scaled(value *intstr.IntOrString, w *wave, roundUp bool) int {
	count, _ := intstr.GetScaledValueFromIntOrPercent(value, len(w.pools), roundUp)
	return count
}
