package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/poolpatch/poolpatch/test/cluster"
)

type bench struct {
	ctx                            context.Context
	operatorProgram, pluginProgram string
	figures                        []figure

	cluster    *cluster.Cluster
	operator   *cluster.Operator
	pprof      string
	namespaces int
	// last is the set that throughput left in place.
	last *fleet
}

func (b *bench) report(what string, value, target float64, unit, detail string, args ...any) {
	b.figures = append(b.figures, figure{what, unit, value, target, fmt.Sprintf(detail, args...)})
}

func (b *bench) inCluster(controllers bool, run func(*bench)) {
	start := cluster.StartAPIServer
	if controllers {
		start = cluster.Start
	}
	b.cluster, b.operator = must(start(b.ctx, os.Stderr)), nil
	defer func() { check(b.cluster.Stop()) }()
	check(b.cluster.Install(b.ctx))
	run(b)
}

func (b *bench) newNamespace() string {
	b.namespaces++
	name := fmt.Sprint("bench-", b.namespaces)
	check(b.cluster.Client.Create(b.ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
	return name
}

// restartOperator starts one that watches a single namespace, so that it carries nothing of earlier rounds.
func (b *bench) restartOperator(namespace string) {
	b.stopOperator()
	flags := []string{"--namespace=" + namespace}
	if *profiles != "" {
		b.pprof = must(cluster.FreeAddresses(1))[0].String()
		flags = append(flags, "--pprof-bind-address="+b.pprof)
	}
	b.operator = must(b.cluster.StartOperator(b.ctx, b.operatorProgram, flags...))
	b.awaitRest()
}

func (b *bench) stopOperator() {
	if b.operator != nil {
		b.operator.Kill()
	}
}

func (b *bench) metric(pattern string) float64 { return must(b.operator.Metric(b.ctx, pattern)) }

// awaitRest waits until the operator has been idle for longer than it holds anything back.
// It reads the metrics only once the CPU says so, since serving them takes CPU too.
func (b *bench) awaitRest() {
	used := -1.0
	check(wait.PollUntilContextTimeout(b.ctx, 1500*time.Millisecond, 10*time.Minute, true, func(context.Context) (bool, error) {
		before := used
		used = b.cpuSeconds()
		return used-before < 0.015 && b.metric("(workqueue_depth|controller_runtime_active_workers)") == 0, nil
	}))
}

// peakMiB is the most that the operator has had resident, the pages of its own program included.
func (b *bench) peakMiB() float64 { return must(b.operator.Memory("VmHWM")) }

// cpuSeconds is the operator's user and system time, which Linux counts in hundredths.
func (b *bench) cpuSeconds() float64 {
	fields := strings.Fields(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/stat", b.operator.PID())))))
	return (must(strconv.ParseFloat(fields[13], 64)) + must(strconv.ParseFloat(fields[14], 64))) / 100
}

// profiled runs work, and with -profiles records the operator for about as long as that is expected to take.
func (b *bench) profiled(name string, seconds float64, work func()) {
	if *profiles == "" {
		work()
		return
	}
	check(os.MkdirAll(*profiles, 0o750))
	save := func(kind, query string) error {
		response, err := http.Get(fmt.Sprintf("http://%s/debug/pprof/%s?%s", b.pprof, kind, query))
		if err != nil {
			return err
		}
		defer response.Body.Close()
		data, err := io.ReadAll(response.Body)
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(*profiles, name+"."+kind), data, 0o600)
	}
	saved := make(chan error, 1)
	go func() { saved <- save("profile", fmt.Sprint("seconds=", int(seconds)+2)) }()
	work()
	check(<-saved)
	check(save("heap", "gc=1"))
}
