package status_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/status"
)

var noon = time.Date(2030, 1, 2, 12, 0, 0, 0, time.UTC)

func pool(name string, phase v1alpha1.PoolPhase) status.Pool {
	return status.Pool{PoolStatus: v1alpha1.PoolStatus{Name: name, Phase: phase}, Exists: true, Current: true, Leaving: phase == v1alpha1.PoolRemoving}
}

func failed(name, reason string, lasting bool) status.Pool {
	p := pool(name, v1alpha1.PoolFailed)
	p.Reason, p.Message, p.Lasting = reason, "pool "+name+": why", lasting
	return p
}

func compute(previous v1alpha1.YurtAppSetStatus, report status.Report, now time.Time) v1alpha1.YurtAppSetStatus {
	return status.Compute(&v1alpha1.YurtAppSet{}, previous, report, now)
}

func TestConditions(t *testing.T) {
	ready := pool("a", v1alpha1.PoolReady)
	for _, c := range []struct {
		report status.Report
		// want is which of Ready, Reconciling and Stalled is true, and the reason and message of Ready.
		want string
	}{
		{status.Report{}, "Ready Ready: the set has no pools"},
		{status.Report{Pools: []status.Pool{ready, pool("b", v1alpha1.PoolRemoving)}}, "Ready Ready: every other pool is ready; removing: b"},
		{status.Report{Pools: []status.Pool{ready, pool("b", v1alpha1.PoolProgressing)}}, "Reconciling Progressing: waiting for b to be ready"},
		{status.Report{Pools: []status.Pool{failed("b", "ApplyFailed", false)}}, "Reconciling ApplyFailed: pool b: why"},
		{status.Report{Pools: []status.Pool{failed("b", "ApplyFailed", false), failed("c", "InvalidPatch", true)}}, "Stalled InvalidPatch: pool c: why"},
		{status.Report{Pools: []status.Pool{failed("c", "InvalidPatch", true), failed("b", "NameConflict", true)}},
			"Stalled NameConflict: 2 pools have failed (b, c); pool b: why"},
		{status.Report{Pools: []status.Pool{ready, pool("b", v1alpha1.PoolOffline)}}, "Ready Ready: every other pool is ready; offline: b"},
		{status.Report{Pools: []status.Pool{pool("b", v1alpha1.PoolOffline)}}, "Reconciling Offline: waiting for b to have a Ready node"},
		{status.Report{Pools: []status.Pool{ready, pool("b", v1alpha1.PoolOffline)}, WaitsForOffline: true}, "Reconciling Offline: waiting for b to have a Ready node"},
		{status.Report{Pools: []status.Pool{ready}, Rollout: &v1alpha1.RolloutStatus{Phase: "Soaking", Message: "why"}}, "Reconciling Soaking: why"},
		{status.Report{Errors: []string{"template: why"}}, "Stalled InvalidTemplate: template: why"},
		{status.Report{Err: errors.New("no cache")}, "Reconciling Retrying: no cache"},
	} {
		conditions := compute(v1alpha1.YurtAppSetStatus{}, c.report, noon).Conditions
		var got string
		for _, condition := range conditions[:3] {
			if condition.Status == "True" {
				got += condition.Type
			}
		}
		if got += fmt.Sprintf(" %s: %s", conditions[0].Reason, conditions[0].Message); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestStatusChangesOnlyWithTheReport(t *testing.T) {
	report := status.Report{Pools: []status.Pool{pool("a", v1alpha1.PoolReady), pool("b", v1alpha1.PoolProgressing)}, Warnings: []string{"x", "y"}}
	first := compute(v1alpha1.YurtAppSetStatus{}, report, noon)
	slices.Reverse(report.Pools)
	slices.Reverse(report.Warnings)
	later := noon.Add(time.Hour)
	if diff := cmp.Diff(first, compute(first, report, later)); diff != "" {
		t.Errorf("time or order changed the status:\n%s", diff)
	}

	report.Pools[0].Phase = v1alpha1.PoolReady
	if pools := compute(first, report, later).Pools; !pools[0].Since.Time.Equal(noon) || !pools[1].Since.Time.Equal(later) {
		t.Errorf("since must move only with the phase: %v", pools)
	}
}

func TestMessagesAreCapped(t *testing.T) {
	var report status.Report
	for i := range 200 {
		p := pool(fmt.Sprintf("p%03d", i), v1alpha1.PoolProgressing)
		if i >= 190 {
			p.Phase = v1alpha1.PoolFailed
		}
		p.Message = strings.Repeat("上", 5000)
		report.Pools, report.Warnings = append(report.Pools, p), append(report.Warnings, p.Name)
	}
	got := compute(v1alpha1.YurtAppSetStatus{}, report, noon)
	messages := 0
	for _, p := range got.Pools {
		if p.Message != "" {
			messages++
		} else if p.Phase == v1alpha1.PoolFailed {
			t.Errorf("%s has failed, and lost its message to a pool that has not", p.Name)
		}
		if len(p.Message) > 2048 || !utf8.ValidString(p.Message) {
			t.Fatalf("%s has a message of %d bytes, or one cut in mid-character", p.Name, len(p.Message))
		}
	}
	if messages != 50 || len(got.Warnings) != 20 || !strings.HasPrefix(got.Warnings[19], "and 181 more") {
		t.Errorf("got %d messages, and the warnings %q", messages, got.Warnings)
	}
}
