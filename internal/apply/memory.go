package apply

import (
	"hash/maphash"
	"maps"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Memory is what one set's passes tell each other. It saves requests and paces
// retries; nothing in it is needed to be correct, so a restart may lose it.
// The zero value is ready to use.
type Memory struct {
	mu      sync.Mutex
	records map[Key]*record
}

func (m *Memory) of(key Key) *record {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.records == nil {
		m.records = map[Key]*record{}
	}
	if m.records[key] == nil {
		m.records[key] = &record{}
	}
	return m.records[key]
}

// Keep forgets every object but the given ones.
func (m *Memory) Keep(keep map[Key]bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.records, func(key Key, _ *record) bool { return !keep[key] })
}

// record is the memory of one object. Only one goroutine uses it at a time.
type record struct {
	// written is the resourceVersion of our last write.
	written string

	// The verdict: with applied wanted, an object like seen needs no write, though
	// it differs from the manifest as tolerated says, in what its generation does not cover.
	applied   version
	seen      snapshot
	tolerated []difference

	// The last attempt, if it must not be repeated before its outcome's RetryAt.
	last    attempt
	outcome Outcome
	// failures counts the errors in a row, and outages those of them that say nothing about the object.
	failures, outages int

	// The last small write that succeeded, and the resourceVersion that prompted it.
	changed     attempt
	changedFrom string

	// unequal is the last attempt at which the object could not be adopted as it is.
	unequal attempt

	heals    int
	lastHeal time.Time
}

// snapshot changes whenever a field that we may own does, and not with the status.
type snapshot struct {
	uid        types.UID
	generation int64
	// rest is a hash of the metadata. In kinds that have no generation, it covers the resourceVersion too.
	rest uint64
}

var snapshotSeed = maphash.MakeSeed()

func snapshotOf(live client.Object) snapshot {
	s := snapshot{uid: live.GetUID(), generation: live.GetGeneration()}
	// A sum, so that the order of a map is of no account.
	add := func(field, key, value string) {
		s.rest += maphash.Comparable(snapshotSeed, [3]string{field, key, value})
	}
	for key, value := range live.GetLabels() {
		add("labels", key, value)
	}
	for key, value := range live.GetAnnotations() {
		add("annotations", key, value)
	}
	for _, finalizer := range live.GetFinalizers() {
		add("finalizers", finalizer, "")
	}
	add("controller", string(controllerOf(live)), "")
	if s.generation == 0 {
		add("resourceVersion", live.GetResourceVersion(), "")
	}
	return s
}

func controllerOf(live client.Object) types.UID {
	if owner := metav1.GetControllerOfNoCopy(live); owner != nil {
		return owner.UID
	}
	return ""
}

// attempt identifies a try at one write to one state of an object.
type attempt struct {
	what       string
	version    version
	uid        types.UID
	generation int64
}

func attemptAt(want Want, cached client.Object) attempt {
	if cached == nil {
		return attempt{version: want.version()}
	}
	return attempt{version: want.version(), uid: cached.GetUID(), generation: cached.GetGeneration()}
}

// isAheadOf reports whether the cache has yet to see our last write.
func (r *record) isAheadOf(cached client.Object) bool { return IsNewer(r.written, cached) }

// IsNewer reports whether a resourceVersion of an object is later than the one that cached has. "" never is.
func IsNewer(resourceVersion string, cached client.Object) bool {
	if resourceVersion == "" {
		return false
	}
	order, err := resourceversion.CompareResourceVersion(resourceVersion, cached.GetResourceVersion())
	return err == nil && order > 0
}

func (r *record) settled(want Want, cached client.Object) bool {
	return cached != nil && cached.GetDeletionTimestamp() == nil &&
		r.applied == want.version() && !r.isAheadOf(cached) && r.seen == snapshotOf(cached)
}

func (r *record) accept(want Want, live client.Object, tolerated []difference) {
	r.applied, r.seen, r.tolerated = want.version(), snapshotOf(live), tolerated
}

// vouchesFor reports whether the verdict is on this generation of the object. It lapses
// with that, since the cache cannot show fields that are newer than our types.
func (r *record) vouchesFor(want Want, live client.Object) bool {
	return r.applied == want.version() && r.seen.uid == live.GetUID() && r.seen.generation == live.GetGeneration()
}

func (r *record) remember(want Want, cached client.Object, outcome Outcome) {
	if r.last.version != want.version() {
		r.failures, r.outages = min(r.failures, 1), min(r.outages, 1)
	}
	r.last, r.outcome = attemptAt(want, cached), Outcome{}
	if !outcome.RetryAt.IsZero() {
		r.outcome = outcome
	}
}

// resting returns the last outcome again, if it is too soon to repeat the same attempt.
func (r *record) resting(want Want, cached client.Object, now time.Time) (Outcome, bool) {
	return r.restingAfter(attemptAt(want, cached), cached, now)
}

func (r *record) restingAfter(next attempt, cached client.Object, now time.Time) (Outcome, bool) {
	outcome := r.outcome
	if outcome.Live != nil && cached != nil {
		outcome.Live = cached
	}
	return outcome, r.last == next && now.Before(outcome.RetryAt)
}

const (
	firstRetry = 250 * time.Millisecond
	lastRetry  = 30 * time.Second

	// Healing is immediate a few times, for people. It then slows down, for controllers.
	freeHeals    = 5
	firstHeal    = time.Second
	slowestHeal  = 5 * time.Minute
	healsForgive = 10 * time.Minute
)

func doubled(first, most time.Duration, times int) time.Duration {
	return min(first<<min(times, 20), most)
}

func retryDelay(failures int) time.Duration { return doubled(firstRetry, lastRetry, failures-1) }

func (r *record) nextHeal() time.Time {
	if r.heals < freeHeals {
		return time.Time{}
	}
	return r.lastHeal.Add(doubled(firstHeal, slowestHeal, r.heals-freeHeals))
}

func (r *record) countHeal(now time.Time) {
	if now.Sub(r.lastHeal) > healsForgive {
		r.heals = 0
	}
	r.heals++
	r.lastHeal = now
}
