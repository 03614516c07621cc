// Package apply brings one object at a time into line with its manifest. Every
// write to a pool's objects is made here.
//
// It writes by server-side apply, and only the fields that were rendered. So
// what leaves the manifest leaves the object, and what others added stays.
package apply

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/render"
)

// Parallelism bounds the objects that the whole process works on at once.
const Parallelism = 16

// Applier is shared by all sets.
type Applier struct {
	// cached reads from the cache, and writes. server reads from the API server.
	cached client.Client
	server client.Reader
	// slots are granted in order of asking, so a large set cannot starve a small one.
	slots *semaphore.Weighted
}

// New returns an Applier. cached must read from the manager's cache, and server must not.
func New(cached client.Client, server client.Reader) *Applier {
	return &Applier{cached: cached, server: server, slots: semaphore.NewWeighted(Parallelism)}
}

// Pass is one round of work on one set. Its methods may be called in parallel, for different objects.
type Pass struct {
	*Applier
	set    *v1alpha1.YurtAppSet
	memory *Memory
	now    time.Time
	// currentAt is when the cache last showed the set to be there.
	currentAt atomic.Pointer[time.Time]

	// Uncached reads that serve every pool. Each is made at most once, and only if needed.
	confirmSet  func() error
	autoscalers func() (map[Key]string, error)
	// takenNames is by kind, and has only the kinds of which many objects are missing.
	takenNames map[string]func() (map[string]bool, error)
}

// Begin starts a pass. missing counts, by kind, the wanted objects that the cache lacks.
func (a *Applier) Begin(ctx context.Context, set *v1alpha1.YurtAppSet, memory *Memory, missing map[string]int, now time.Time) *Pass {
	p := &Pass{Applier: a, set: set, memory: memory, now: now}
	p.confirmSet = sync.OnceValue(func() error { return p.readSet(ctx) })
	p.autoscalers = sync.OnceValues(func() (map[Key]string, error) { return Autoscalers(ctx, a.server, set.Namespace) })
	p.takenNames = map[string]func() (map[string]bool, error){}
	for _, kind := range render.Kinds() {
		if missing[kind.Kind] > Parallelism {
			p.takenNames[kind.Kind] = sync.OnceValues(func() (map[string]bool, error) { return p.listNames(ctx, kind) })
		}
	}
	return p
}

// Key identifies an object within its set's namespace.
type Key struct{ Kind, Name string }

// KeyOf returns the key of a rendered object.
func KeyOf(object render.Object) Key { return Key{object.Kind.Kind, object.Name} }

// String reads like "Deployment web-north".
func (k Key) String() string { return k.Kind + " " + k.Name }

// Action is a change that was made to an object.
type Action string

// The actions. Each is also the reason of the event that reports it.
const (
	Created  Action = "Created"
	Updated  Action = "Updated"
	Adopted  Action = "Adopted"
	Healed   Action = "Healed"
	Deleted  Action = "Deleted"
	Orphaned Action = "Orphaned"
)

// Actions lists them all.
var Actions = []Action{Created, Updated, Adopted, Healed, Deleted, Orphaned}

// Outcome is how things stand with one object after a pass.
type Outcome struct {
	// Live is the object as last seen, or nil if there is none of ours. After a write it lacks its pod template.
	Live client.Object
	// Action is what was done to it, if anything.
	Action Action
	// Detail says, for Healed, what had been changed and by whom.
	Detail string
	// Waiting is set if the object is not as wanted yet, though nothing failed.
	Waiting string
	Failure *Failure
	// RetryAt is when to try again even if nothing changes, or zero.
	RetryAt time.Time
}

// Done reports whether the object is as wanted.
func (o Outcome) Done() bool { return o.Failure == nil && o.Waiting == "" }

// inSlot runs work, which calls the API server, under the bound for the whole process.
func (p *Pass) inSlot(ctx context.Context, work func() error) error {
	if err := p.slots.Acquire(ctx, 1); err != nil {
		return err
	}
	defer p.slots.Release(1)
	if err := p.stillCurrent(ctx); err != nil {
		return err
	}
	return work()
}
