package rollout_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
)

const (
	simulatedDeadline = 10 * time.Minute
	simulatedSoak     = 5 * time.Minute
)

// simulation plays random events on a world. It judges each start from records of
// its own, and not from the planner's, so that a fault in those cannot excuse itself.
type simulation struct {
	*world
	*rand.Rand
	t        *testing.T
	log      []string
	tick     int
	slots    int
	records  map[*site]*record
	approved map[int]int // The tick of each wave's last approval.
	checked  map[string]int
}

type record struct {
	// edited and began are ticks: when its wanted hash last changed, and when it was let go toward that.
	edited, began int
	// excused is whether it has been offline since, so that its wave may have gone by without it.
	excused bool
	// broken is whether, when it was edited, an earlier change had left it unhealthy.
	broken bool
}

func TestSimulatedRollouts(t *testing.T) {
	checked := map[string]int{}
	for seed := range uint64(300) {
		s := &simulation{Rand: rand.New(rand.NewPCG(seed, 0)), t: t, records: map[*site]*record{}, approved: map[int]int{}, checked: checked}
		s.note("seed %d", seed)
		s.setUp()
		for s.tick = 1; s.tick < 300; s.tick++ {
			s.event()
		}
		s.finish()
	}
	t.Log("starts that were checked against each rule:", checked)
	for _, rule := range []string{"wave", "soak", "approval", "window", "slots", "halt"} {
		if checked[rule] < 100 {
			t.Errorf("the rule %q was put to the test only %d times", rule, checked[rule])
		}
	}
}

func (s *simulation) note(format string, args ...any) {
	s.log = append(s.log, fmt.Sprintf(format, args...))
}

func (s *simulation) require(rule string, holds bool, about *site) {
	if s.checked[rule]++; !holds {
		s.t.Fatalf("%s\nthe rule %q was broken, with %+v\n%+v", strings.Join(s.log, "\n"), rule, about, s.status)
	}
}

func (s *simulation) setUp() {
	s.slots = 1 + s.IntN(3)
	policy := v1alpha1.Rollout{MaxConcurrent: new(intstr.FromInt(s.slots))}
	for i := range s.IntN(4) {
		wave := v1alpha1.Wave{Name: fmt.Sprint("w", i)}
		if s.IntN(2) == 0 {
			wave.Soak = &metav1.Duration{Duration: simulatedSoak}
		}
		if s.IntN(3) == 0 {
			wave.Approval = v1alpha1.ApprovalManual
		}
		policy.Waves = append(policy.Waves, wave)
	}
	if s.IntN(4) == 0 {
		policy.Window = &v1alpha1.Window{Start: "12:20", End: "12:00"}
	}
	if s.IntN(4) == 0 {
		policy.OfflinePools = v1alpha1.OfflineWait
	}
	waves := make([]int, 2+s.IntN(9))
	for i := range waves {
		waves[i] = s.IntN(len(policy.Waves) + 1)
	}
	s.world = newWorld(policy, waves...)
	s.onStart = s.checkStart
	for _, site := range s.sites {
		s.records[site] = &record{}
	}
	s.note("%+v %v", policy, waves)
}

func (s *simulation) event() {
	one := s.sites[s.IntN(len(s.sites))]
	switch roll := s.IntN(100); {
	case roll < 35:
		s.passAndRepeat(len(s.sites))
	case roll < 40:
		s.passAndRepeat(s.IntN(2)) // Killed after storing the step.
	case roll < 72:
		s.recover(one)
		one.lagging = one.recovered.Equal(s.now) && one.move != nil && one.move.State == v1alpha1.MoveMoving && s.IntN(3) == 0
	case roll < 85:
		s.now = s.now.Add(time.Duration(s.Int64N(int64(4 * time.Minute))))
	case roll < 90:
		s.giveApproval()
	case roll < 93:
		one.offline = !one.offline
		s.records[one].excused = true
		s.note("%s offline: %v", one.name, one.offline)
	case roll < 97:
		s.randomEdit()
	case roll < 98 && len(s.sites) > 2:
		s.note("%s leaves", one.name)
		s.remove(one.name)
	case roll < 99:
		added := &site{name: fmt.Sprint("n", s.tick), wave: s.IntN(len(s.policy.Waves) + 1), want: one.want}
		s.sites, s.records[added] = append(s.sites, added), &record{edited: s.tick, excused: true}
		s.note("%s arrives in wave %d", added.name, added.wave)
	default:
		s.paused = s.IntN(3) == 0
	}
}

func (s *simulation) passAndRepeat(writes int) {
	step := s.pass(0)
	s.note("%s %s (%s)", s.now.Format("15:04:05"), s.world, s.status.Message)
	// A restarted operator has only what was stored, and must come to the same step.
	again := s.pass(writes)
	s.require("restart", reflect.DeepEqual(stored(step), stored(again)), nil)
}

func (s *simulation) giveApproval() {
	if s.status.Phase == v1alpha1.RolloutAwaitingApproval && !s.edited {
		s.approve = s.status.ID + "/" + s.status.Wave
		s.approved[slices.IndexFunc(s.policy.Waves, func(w v1alpha1.Wave) bool { return w.Name == s.status.Wave })] = s.tick
		s.note("approved %s", s.approve)
	}
}

func (s *simulation) randomEdit() {
	var some []string
	if s.IntN(3) == 0 {
		some = []string{s.sites[s.IntN(len(s.sites))].name, s.sites[s.IntN(len(s.sites))].name}
	}
	s.change([]string{fmt.Sprint("v", s.tick), fmt.Sprint("v", s.tick), fmt.Sprint("bad", s.tick), "v0"}[s.IntN(4)], some...)
}

// change edits the set, and lets the operator see that before another edit can hide it.
func (s *simulation) change(hash string, names ...string) {
	s.note("edit %s %v", hash, names)
	for _, site := range s.sites {
		if site.want != hash && (names == nil || slices.Contains(names, site.name)) {
			old := s.records[site]
			unhealthy := !site.healthy || site.lagging || site.move != nil && site.move.State == v1alpha1.MoveFailed
			s.records[site] = &record{edited: s.tick, excused: site.offline || site.have == "", broken: unhealthy || old.broken && old.began == 0 || old.began > 0 && site.have != site.want}
		}
	}
	s.edit(hash, names...)
	s.pass(0)
}

func (s *simulation) checkStart(starter *site) {
	own := s.records[starter]
	own.began = s.tick
	s.require("pause", !s.paused && !starter.offline, starter)

	flying := 0
	for _, other := range s.sites {
		if r := s.records[other]; r.began > 0 && !r.excused && (other.have != other.want || !other.healthy) && s.now.Sub(other.started) < simulatedDeadline {
			flying++
		}
	}
	s.require("slots", flying <= s.slots, starter)
	if own.broken && starter.move.Gate == v1alpha1.GateMend {
		return
	}
	if s.policy.Window != nil {
		s.require("window", s.now.Hour() != 12 || s.now.Minute() >= 20, starter)
	}
	for _, other := range s.sites {
		r := s.records[other]
		failed := r.began > 0 && !r.excused && strings.HasPrefix(other.want, "bad") && s.now.Sub(other.started) > simulatedDeadline+time.Second
		s.require("halt", !failed, other)
	}
	if own.excused && starter.move.Gate == v1alpha1.GatePassed {
		return
	}
	s.checkWaves(starter)
}

func (s *simulation) checkWaves(starter *site) {
	own := s.records[starter]
	if starter.wave < len(s.policy.Waves) && s.policy.Waves[starter.wave].Approval == v1alpha1.ApprovalManual && own.edited > 0 && !own.excused {
		s.require("approval", s.approved[starter.wave] >= own.edited, starter)
	}
	for _, other := range s.sites {
		r := s.records[other]
		if other.wave >= starter.wave || r.excused {
			continue
		}
		s.require("wave", other.have == other.want && (other.healthy || r.began == 0), other)
		if s.policy.Waves[other.wave].Soak != nil && r.began >= own.edited && r.began > 0 {
			s.require("soak", s.now.Sub(other.recovered) >= simulatedSoak, other)
		}
	}
}

// finish checks that once everything can be healthy, the rollout ends.
func (s *simulation) finish() {
	s.paused = false
	for _, site := range s.sites {
		site.offline = false
	}
	s.change("final")
	for range 100 {
		s.tick++
		s.run(time.Minute)
		s.giveApproval()
		if s.status.Phase == v1alpha1.RolloutHeld && !slices.ContainsFunc(s.sites, func(site *site) bool { return fmt.Sprint("w", site.wave) == s.status.Wave }) {
			s.onStart, s.promote = func(*site) {}, s.status.ID // A wave has lost all its pools, which needs a person.
		}
		if s.status.Phase == v1alpha1.RolloutComplete {
			break
		}
	}
	s.note("%s", s.world)
	for _, site := range s.sites {
		s.require("end", s.status.Phase == v1alpha1.RolloutComplete && site.have == "final" && site.move == nil, site)
	}
}
