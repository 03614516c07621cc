package apply

import (
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/internal/workload"
)

// Item is one object of a pool, and what became of it.
type Item struct {
	Want
	// Cached is the object in the cache, or nil.
	Cached  client.Object
	Outcome Outcome
}

// EnsurePool makes a pool's objects match what is wanted, in the order given.
//
// A change to several objects should reach all or none, so each is dry-run
// first, and none is changed after one before it has failed.
func (p *Pass) EnsurePool(ctx context.Context, items []Item) {
	changing := make([]bool, len(items))
	count := 0
	for i := range items {
		if changing[i] = p.isChanging(&items[i]); changing[i] {
			count++
		}
	}
	blocker := -1
	for i := range items {
		if item := &items[i]; count > 1 && changing[i] && blocker < 0 {
			if item.Outcome = p.ensure(ctx, item.Want, item.Cached, rehearsal); !item.Outcome.Done() {
				blocker = i
			}
		}
	}
	for i := range items {
		switch item := &items[i]; {
		case i == blocker:
		case blocker >= 0 && changing[i]:
			item.Outcome = Outcome{Live: item.Cached, Waiting: "it waits for " + KeyOf(items[blocker].Object).String()}
		default:
			if item.Outcome = p.ensure(ctx, item.Want, item.Cached, forReal); changing[i] && !item.Outcome.Done() {
				blocker = i
			}
		}
	}
}

// isChanging reports whether an item is new, or has new content. Healing and scaling are not changes.
func (p *Pass) isChanging(item *Item) bool {
	return p.memory.of(KeyOf(item.Object)).applied.hash != item.Object.Hash &&
		workload.HashOf(item.Cached) != item.Object.Hash
}

// Blocker returns the item that best explains why a pool is not as wanted, or nil if it is.
func Blocker(items []Item) *Item {
	for _, blocks := range []func(Item) bool{
		func(item Item) bool { return item.Outcome.Failure != nil },
		func(item Item) bool { return !item.Outcome.RetryAt.IsZero() },
		func(item Item) bool { return !item.Outcome.Done() },
	} {
		if at := slices.IndexFunc(items, blocks); at >= 0 {
			return &items[at]
		}
	}
	return nil
}
