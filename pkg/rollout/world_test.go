package rollout_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/rollout"
)

// world is a cluster and an operator, reduced to what a rollout can see. A hash that starts with "bad" never turns healthy.
type world struct {
	policy v1alpha1.Rollout
	now    time.Time
	sites  []*site

	// These are the set's annotations and stored status.
	paused           bool
	approve, promote string
	status           v1alpha1.RolloutStatus
	edited, departed bool
	ids              int

	// onStart is told of each pool that a stored step lets go, before it is written.
	onStart func(*site)
}

type site struct {
	name                            string
	wave                            int
	want, have                      string
	healthy, offline, paused, empty bool
	// lagging is whether the operator has yet to see that it is healthy.
	lagging            bool
	refused, onLatest  bool
	move               *v1alpha1.Move
	started, recovered time.Time
}

func newWorld(policy v1alpha1.Rollout, waves ...int) *world {
	w := &world{policy: policy, now: time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC), onStart: func(*site) {}}
	for i, wave := range waves {
		w.sites = append(w.sites, &site{name: string(rune('a' + i)), wave: wave, want: "v0", have: "v0", healthy: true})
	}
	return w
}

func (w *world) site(name string) *site {
	return w.sites[slices.IndexFunc(w.sites, func(s *site) bool { return s.name == name })]
}

// edit gives the named pools a new wanted hash, or all of them if none is named.
func (w *world) edit(hash string, names ...string) {
	w.edited = true
	for _, s := range w.sites {
		if s.onLatest = false; len(names) == 0 || slices.Contains(names, s.name) {
			s.want = hash
		}
	}
}

func (w *world) remove(name string) {
	w.edited, w.departed = true, w.departed || w.site(name).move != nil
	w.sites = slices.DeleteFunc(w.sites, func(s *site) bool { return s.name == name })
}

func (w *world) plan() rollout.Step {
	in := rollout.Input{
		Policy: w.policy, Status: w.status, Edited: w.edited, Departed: w.departed, FreshID: fmt.Sprint("id", w.ids),
		Paused: w.paused, Approve: w.approve, Promote: w.promote, Now: w.now,
	}
	for _, s := range w.sites {
		in.Pools = append(in.Pools, rollout.Pool{
			Name: s.name, Wave: s.wave, Want: s.want, Have: s.have, OnLatest: s.onLatest, Move: s.move,
			Healthy: s.healthy && !s.lagging || s.empty, Failing: s.refused, Offline: s.offline, Paused: s.paused, Empty: s.empty,
		})
	}
	return rollout.Plan(in)
}

// stored returns a value as it comes back from the API server.
func stored[T any](value T) (back T) {
	data, err := json.Marshal(value)
	if err != nil || json.Unmarshal(data, &back) != nil {
		panic(err)
	}
	return back
}

// pass plans a step, stores it, and writes at most so many pools before the operator is killed.
func (w *world) pass(writes int) rollout.Step {
	step := w.plan()
	if step.Status.ID != w.status.ID {
		w.ids++
	}
	w.status, w.edited, w.departed = stored(step.Status), false, false
	for i, s := range w.sites {
		old, move := s.move, step.Pools[i].Move
		s.move = stored(move)
		if move != nil && move.State != v1alpha1.MovePending && (old == nil || old.To != move.To || old.State == v1alpha1.MovePending) {
			s.started = w.now
			w.onStart(s)
		}
	}
	for i, s := range w.sites {
		switch free := step.Pools[i].Waiting == ""; {
		case s.want == s.have || s.want == "" || s.paused || s.refused || writes == 0:
		case free:
			s.have, s.healthy = s.want, false
			writes--
		case s.have == "":
			s.have = "v0"
		}
		s.onLatest = s.onLatest || s.have == s.want
	}
	return step
}

func (w *world) recover(s *site) {
	if s.lagging = false; !s.healthy && !s.offline && s.have != "" && !strings.HasPrefix(s.have, "bad") {
		s.healthy, s.recovered = true, w.now
	}
}

// run lets some time go by, and then everything happen that needs no more.
func (w *world) run(wait time.Duration) {
	w.now = w.now.Add(wait)
	for range 2*len(w.sites) + 2 {
		w.pass(len(w.sites))
		for _, s := range w.sites {
			w.recover(s)
		}
	}
}

// String reads like "Soaking: v1 v0 v0".
func (w *world) String() string {
	text := string(w.status.Phase) + ":"
	for _, s := range w.sites {
		text += " " + s.have
	}
	return text
}
