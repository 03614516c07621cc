package rollout

import (
	"slices"
	"time"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
)

// DefaultProgressDeadline holds where a rollout states none.
const DefaultProgressDeadline = 10 * time.Minute

// Input is all that one step of a rollout depends on.
type Input struct {
	Policy v1alpha1.Rollout
	// Status is the last step's, as it was stored.
	Status v1alpha1.RolloutStatus
	Pools  []Pool
	// Edited is whether the set's revision has changed since the last step.
	Edited bool
	// Departed is whether a pool that had a move in the last step has left the set.
	Departed bool
	// FreshID is the id for a rollout that begins in this step.
	FreshID string
	// Paused, Approve and Promote are the set's annotations.
	Paused           bool
	Approve, Promote string
	Now              time.Time
}

// Pool is what is wanted of one pool, and what is seen of it.
type Pool struct {
	Name string
	// Wave is an index into the policy's waves, or their number for the last wave.
	Wave int
	// Zone is that of its window.
	Zone *time.Location
	// Want is the hash that it should have, or "" if it cannot be rendered.
	Want string
	// Have is the hash that it is on, or "" if it is new.
	Have string
	// OnLatest is whether it was last put on the revision that is still the latest.
	OnLatest bool
	// Healthy is about the workload with the hash Have.
	Healthy bool
	// Failing is whether Want could not be applied, or its workload has given up.
	Failing bool
	// Empty is whether it is to have no pods, and so can prove nothing.
	Offline, Paused, Empty bool
	// Move is the last step's, as it was stored, or nil.
	Move *v1alpha1.Move
}

// Step is the next state of a rollout. It must be stored before it is acted on.
type Step struct {
	Status v1alpha1.RolloutStatus
	// Pools has a decision for each of the input's.
	Pools []Decision
	// LookAgain is when time alone will change something, or zero.
	LookAgain time.Time
}

// Decision is about one pool.
type Decision struct {
	Move *v1alpha1.Move
	// Waiting says what keeps the pool on the hash that it has. If it is empty, the pool is to have the wanted one.
	Waiting string
}

// Plan works out the next step. Given its own result and no other change, it returns that again.
//
// The state is one Move for each pool that has yet to finish. The current wave
// is the first that still has some: passing a wave is clearing them away. So
// neither an edit in mid-rollout nor a restart can skip a gate, since the pools
// that stand in the way are still on record.
func Plan(in Input) Step {
	p := &planner{Input: in, status: in.Status, pools: make([]pool, len(in.Pools)), waves: wavesOf(in.Policy)}
	for i, observed := range in.Pools {
		p.pools[i].Pool = observed
		if observed.Move != nil {
			p.pools[i].Move, p.pools[i].hadMove = new(*observed.Move), true
		}
		wave := &p.waves[observed.Wave]
		wave.pools = append(wave.pools, &p.pools[i])
	}

	p.recordChanges()
	for i := range p.pools {
		p.track(&p.pools[i])
	}
	p.passWaves()
	p.admit()
	p.status.Phase, p.status.Message = p.describe()

	step := Step{Status: p.status, Pools: make([]Decision, len(p.pools)), LookAgain: p.lookAgain}
	for i, pool := range p.pools {
		step.Pools[i] = Decision{Move: pool.Move, Waiting: pool.waiting}
	}
	return step
}

type planner struct {
	Input
	status v1alpha1.RolloutStatus
	pools  []pool
	waves  []wave
	// current is the first wave that has not been passed, or len(waves).
	current int
	// halt is the wave that has too many failures, or nil.
	halt *wave
	// hold is why the current wave, though it is through, has not been passed.
	hold      v1alpha1.RolloutPhase
	lookAgain time.Time
}

type pool struct {
	Pool
	hadMove bool
	waiting string
}

func (p *pool) is(state v1alpha1.MoveState) bool { return p.Move != nil && p.Move.State == state }

// inWave reports whether the pool's move counts for its wave. Other moves succeed and fail alone.
func (p *pool) inWave() bool {
	return p.Move != nil && (p.Move.Gate == v1alpha1.GateWave || p.Move.Gate == v1alpha1.GateMend)
}

// proven reports whether the pool shows that the wanted hash works.
func (p *pool) proven() bool { return p.Have == p.Want && p.Healthy && !p.Offline && !p.Empty }

type wave struct {
	v1alpha1.Wave
	pools []*pool
}

func wavesOf(policy v1alpha1.Rollout) []wave {
	waves := make([]wave, len(policy.Waves)+1)
	for i, spec := range policy.Waves {
		waves[i].Wave = spec
	}
	waves[len(policy.Waves)].Name = v1alpha1.LastWave
	return waves
}

func (w *wave) any(match func(*pool) bool) bool { return slices.ContainsFunc(w.pools, match) }

// firstOpenWave returns the first wave from start on that has moves of its own, or len(waves).
func (p *planner) firstOpenWave(start int) int {
	for start < len(p.waves) && !p.waves[start].any((*pool).inWave) {
		start++
	}
	return start
}

func (p *planner) promoted() bool { return p.Promote != "" && p.Promote == p.status.ID }

func (p *planner) lookAgainAt(at time.Time) {
	if at.After(p.Now) && (p.lookAgain.IsZero() || at.Before(p.lookAgain)) {
		p.lookAgain = at
	}
}

// stamp is now, as a status can hold it. It is rounded up, so that no period is cut short.
func (p *planner) stamp() time.Time { return p.Now.Add(time.Second - 1).Truncate(time.Second) }
