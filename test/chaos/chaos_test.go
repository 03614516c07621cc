// Package chaos edits sets, workloads and nodes at random, while it kills the
// operators and the API server and spoils their requests. The seed fixes what is
// drawn, but not how the processes interleave.
package chaos

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/poolpatch/poolpatch/test/cluster"
)

var (
	faults = flag.Int("faults", 120, "How many faults to inject, at least.")
	seed   = flag.Uint64("seed", 1, "The seed.")
)

const namespace = "default"

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// tally counts what has been done, by kind.
type tally struct {
	mu            sync.Mutex
	faults, edits map[string]int
}

func (t *tally) fault(kind string) { t.count(t.faults, kind) }
func (t *tally) edit(kind string)  { t.count(t.edits, kind) }

func (t *tally) count(counts map[string]int, kind string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	counts[kind]++
}

func (t *tally) sum(counts map[string]int) (total int, text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var parts []string
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		total, parts = total+counts[kind], append(parts, fmt.Sprint(kind, " ", counts[kind]))
	}
	return total, strings.Join(parts, ", ")
}

func TestChaos(t *testing.T) {
	ctx := t.Context()
	program := must(cluster.Build(ctx, "poolpatch", t.TempDir()))
	local := must(cluster.Start(ctx, os.Stderr))
	done := &tally{faults: map[string]int{}, edits: map[string]int{}}
	w := &world{T: t, ctx: ctx, local: local, tally: done, random: rand.New(rand.NewPCG(*seed, 0)), referee: newReferee(t)}
	proxy := startProxy(t, local, done, w.referee.seeWrite)
	t.Cleanup(func() { check(local.Stop()) })
	check(local.Install(ctx))
	operators := &operators{world: w, program: program, kubeconfig: proxy.kubeconfig}
	t.Cleanup(operators.showLogsIfFailed)

	w.populate()
	operators.revive()
	w.await("the first release", w.converged)

	pace := time.Tick(250 * time.Millisecond)
	for step, injected := 1, 0; (injected < *faults || step <= fullCycle) && !t.Failed(); step++ {
		<-pace
		operators.disturb(step)
		w.edit()
		w.checkWorkloads()
		injected, _ = done.sum(done.faults)
	}

	proxy.calmDown()
	w.finish()
	w.await("the cluster to equal render", func() error {
		operators.revive()
		w.approve()
		w.checkWorkloads()
		return w.converged()
	})
	injected, faultKinds := done.sum(done.faults)
	edited, editKinds := done.sum(done.edits)
	t.Logf("%d faults: %s\n%d edits: %s\n%s", injected, faultKinds, edited, editKinds, w.referee.summary())
}

func (w *world) await(what string, condition func() error) {
	var last error
	if err := wait.PollUntilContextTimeout(w.ctx, 200*time.Millisecond, 3*time.Minute, true, func(context.Context) (bool, error) {
		last = condition()
		return last == nil || w.Failed(), nil
	}); err != nil || w.Failed() {
		w.Fatalf("waiting for %s: %v", what, last)
	}
}
