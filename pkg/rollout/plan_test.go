package rollout_test

import (
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/rollout"
)

// story is a rollout over the pools a (the canary), b and c (the wave east), and d (the rest).
type story struct {
	*world
	t *testing.T
}

func (s story) after(wait time.Duration, want string) {
	s.t.Helper()
	if s.run(wait); s.String() != want {
		s.t.Fatalf("got %q (%s), want %q", s, s.status.Message, want)
	}
}

func TestStories(t *testing.T) {
	const (
		plain    = "waves: [{name: canary}, {name: east}]"
		soak     = "waves: [{name: canary, soak: 1h}, {name: east}]"
		manual   = "waves: [{name: canary}, {name: east, approval: Manual}]"
		night    = `, window: {start: "01:00", end: "05:00"}`
		deadline = 10 * time.Minute
	)
	for _, c := range []struct {
		name, policy string
		play         func(story)
	}{
		{"a bad release stops at the canary, and a revert mends it outside its window", plain + `, window: {start: "12:00", end: "12:05"}`, func(s story) {
			s.edit("bad")
			s.after(0, "Progressing: bad v0 v0 v0")
			s.after(deadline, "Halted: bad v0 v0 v0")
			s.edit("v0")
			s.after(0, "Complete: v0 v0 v0 v0")
		}},
		{"a fix goes to the broken pool first, and to the rest by their waves", soak, func(s story) {
			s.edit("bad", "b")
			s.after(0, "Progressing: v0 bad v0 v0")
			s.after(deadline, "Halted: v0 bad v0 v0")
			s.edit("v1")
			s.after(0, "Soaking: v1 v1 v0 v0")
		}},
		{"nothing done to a failed canary, or to other pools, lifts the halt", plain, func(s story) {
			s.edit("bad")
			s.after(0, "Progressing: bad v0 v0 v0")
			s.after(deadline, "Halted: bad v0 v0 v0")
			s.site("a").empty, s.site("a").paused, s.site("a").offline = true, true, true
			s.edit("v1", "d")
			s.after(0, "Halted: bad v0 v0 v0")
			s.promote = s.status.ID
			s.after(0, "Halted: bad v0 v0 v0")
		}},
		{"taking the canary out of the set proves nothing", plain, func(s story) {
			s.edit("bad")
			s.after(0, "Progressing: bad v0 v0 v0")
			s.remove("a")
			s.after(time.Hour, "Held: v0 v0 v0")
		}},
		{"a soak starts again if the wave turns unhealthy", soak, func(s story) {
			s.edit("v1")
			s.after(0, "Soaking: v1 v0 v0 v0")
			s.site("a").healthy = false
			s.after(50*time.Minute, "Soaking: v1 v0 v0 v0")
			s.after(59*time.Minute, "Soaking: v1 v0 v0 v0")
			s.after(time.Minute, "Complete: v1 v1 v1 v1")
		}},
		{"a new pool starts on its wave's revision, and lifts no soak", soak, func(s story) {
			s.edit("v1")
			s.after(0, "Soaking: v1 v0 v0 v0")
			id := s.status.ID
			s.sites, s.edited = append(s.sites, &site{name: "e", wave: 2, want: "v1"}), true
			s.after(0, "Soaking: v1 v0 v0 v0 v0")
			s.after(time.Hour, "Complete: v1 v1 v1 v1 v1")
			if s.status.ID != id {
				s.t.Error("adding a pool began another rollout")
			}
		}},
		{"an approval is for one rollout, and outlasts its annotation", manual + ", maxConcurrent: 1", func(s story) {
			s.edit("v1")
			s.after(0, "AwaitingApproval: v1 v0 v0 v0")
			s.approve = s.status.ID + "/east"
			s.edit("v2")
			s.after(0, "AwaitingApproval: v2 v0 v0 v0")
			s.approve = s.status.ID + "/east"
			s.paused = true
			s.after(0, "Paused: v2 v0 v0 v0")
			s.approve, s.paused = "", false
			s.after(0, "Complete: v2 v2 v2 v2")
		}},
		{"waves with nothing to move need no soak or approval", "waves: [{name: canary, soak: 1h}, {name: east, approval: Manual}]", func(s story) {
			s.edit("v1", "d")
			s.after(0, "Complete: v0 v0 v0 v1")
		}},
		{"a pause starts no pool, and promoting lifts all other gates", "waves: [{name: canary, soak: 1h}, {name: east, approval: Manual}]" + night, func(s story) {
			s.edit("v1")
			s.after(0, "Waiting: v0 v0 v0 v0")
			s.paused, s.promote = true, s.status.ID
			s.after(0, "Paused: v0 v0 v0 v0")
			s.paused = false
			s.after(0, "Complete: v1 v1 v1 v1")
			s.edit("v2")
			s.after(0, "Waiting: v1 v1 v1 v1")
			s.after(13*time.Hour, "Soaking: v2 v1 v1 v1")
		}},
		{"an offline pool is passed by, catches up, and then fails alone", plain, func(s story) {
			s.site("b").offline = true
			s.edit("v1")
			s.site("b").want = "bad"
			s.after(0, "Complete: v1 v0 v1 v1")
			s.site("b").offline = false
			s.after(0, "Complete: v1 bad v1 v1")
			s.edit("v2", "a", "c", "d")
			s.after(deadline, "Complete: v2 bad v2 v2")
		}},
		{"an offline pool can be waited for", plain + ", offlinePools: Wait", func(s story) {
			s.site("b").offline = true
			s.edit("v1")
			s.after(time.Hour, "Waiting: v1 v0 v1 v0")
			s.site("b").offline = false
			s.after(0, "Complete: v1 v1 v1 v1")
		}},
		{"paused and empty pools are passed by, but a wave of nothing else holds the next", plain, func(s story) {
			s.site("b").paused, s.site("c").empty = true, true
			s.edit("v1")
			s.after(0, "Held: v1 v0 v1 v0")
			s.site("c").empty = false
			s.after(0, "Complete: v1 v0 v1 v1")
		}},
		{"failures within maxFailed give up their slot", plain + ", maxFailed: 50%, maxConcurrent: 1", func(s story) {
			s.edit("v1")
			s.site("b").want = "bad"
			s.after(0, "Progressing: v1 bad v0 v0")
			s.after(deadline, "Complete: v1 bad v1 v1")
		}},
		{"a canary that is refused, or cannot be rendered, halts at once", plain, func(s story) {
			s.edit("v1")
			s.site("a").refused = true
			s.after(0, "Halted: v0 v0 v0 v0")
			s.edit("v0")
			s.after(0, "Complete: v0 v0 v0 v0")
			s.edit("v2")
			s.site("a").want, s.site("a").refused = "", false
			s.after(0, "Halted: v0 v0 v0 v0")
			s.edit("v2")
			s.after(0, "Complete: v2 v2 v2 v2")
		}},
		{"a change from node labels needs only the window", manual + night, func(s story) {
			s.after(0, "Complete: v0 v0 v0 v0")
			s.site("b").want = "v1"
			s.after(0, "Complete: v0 v0 v0 v0")
			s.after(13*time.Hour, "Complete: v0 v1 v0 v0")
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			var policy v1alpha1.Rollout
			if err := yaml.UnmarshalStrict([]byte("{"+c.policy+"}"), &policy); err != nil {
				t.Fatal(err)
			}
			c.play(story{newWorld(policy, 0, 1, 1, 2), t})
		})
	}
}

func TestAPoolWhoseChangeWasRefusedWaitsForItsWaveWithTheNext(t *testing.T) {
	step := rollout.Plan(rollout.Input{
		Policy: v1alpha1.Rollout{Waves: []v1alpha1.Wave{{Name: "canary"}}}, Edited: true, FreshID: "next", Now: time.Unix(0, 0),
		Pools: []rollout.Pool{
			{Name: "canary", Want: "v2", Have: "v1", Healthy: true},
			{Name: "refused", Wave: 1, Want: "v2", Have: "v0", Healthy: true, Move: &v1alpha1.Move{From: "v0", To: "v1", Gate: v1alpha1.GateWave, State: v1alpha1.MoveFailed}},
		},
	})
	if canary, refused := step.Pools[0].Waiting, step.Pools[1].Waiting; canary != "" || refused != "its wave, (rest)" {
		t.Errorf("the canary waits for %q, and the other for %q", canary, refused)
	}
}
