// Command bench measures the built operator on a local API server, beside a bare
// client that applies the same Deployments, and prints a table.
// docs/performance.md has the method.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"text/tabwriter"

	"github.com/poolpatch/poolpatch/test/cluster"
)

var (
	only     = flag.String("run", "", "Run only the scenarios whose names match this `pattern`.")
	rounds   = flag.Int("rounds", 5, "How often to repeat each timing. The median counts.")
	profiles = flag.String("profiles", "", "Write the operator's CPU and heap profiles into this `folder`. That costs a little of both.")
)

// Each scenario has a cluster of its own.
var scenarios = []struct {
	name        string
	controllers bool
	run         func(*bench)
}{
	{"500-pools", false, func(b *bench) { b.throughput(500, 55); b.onePoolEdit(500) }},
	{"2000-pools", false, func(b *bench) { b.throughput(2000, 120); b.fairness(2000) }},
	{"bystanders", false, (*bench).bystanders},
	{"scaling", false, (*bench).scaling},
	{"controllers", true, (*bench).withControllers},
	{"render", false, (*bench).render},
}

// figure is one line of the table.
type figure struct {
	what, unit    string
	value, target float64
	detail        string
}

func main() {
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	programs := must(os.MkdirTemp("", "poolpatch-bench-"))
	defer func() { _ = os.RemoveAll(programs) }()
	b := &bench{ctx: ctx, operatorProgram: release(ctx, "poolpatch", programs), pluginProgram: release(ctx, "kubectl-yas", programs)}

	for _, scenario := range scenarios {
		if must(regexp.MatchString(*only, scenario.name)) {
			fmt.Fprintln(os.Stderr, "Running", scenario.name)
			b.inCluster(scenario.controllers, scenario.run)
		}
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "On %d cores, %s/%s\tMEASURED\tAT MOST\t\t\n", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH)
	for _, f := range b.figures {
		verdict := "met"
		if f.value > f.target {
			verdict = "MISSED"
		}
		fmt.Fprintf(table, "%s\t%.3g%s\t%g%s\t%s\t%s\n", f.what, f.value, f.unit, f.target, f.unit, verdict, f.detail)
	}
	return table.Flush()
}

// release builds a program as it is shipped.
func release(ctx context.Context, name, dir string) string {
	path := filepath.Join(dir, fmt.Sprintf("%s-%s-%s", name, runtime.GOOS, runtime.GOARCH))
	build := exec.CommandContext(ctx, "make", "-s", "-C", cluster.Path(), "DIST="+dir, path)
	build.Stderr = os.Stderr
	check(build.Run())
	return path
}

// failure ends the benchmark. No figure is worth having after an error, so none is handled.
type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
