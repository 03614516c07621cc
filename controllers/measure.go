package controllers

import (
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/apply"
	"github.com/poolpatch/poolpatch/internal/metrics"
	"github.com/poolpatch/poolpatch/internal/status"
)

// measure records the metrics of a pass, before its status is published.
func (m *memory) measure(set *v1alpha1.YurtAppSet, p *plan, report status.Report) {
	pass := metrics.Pass{Pools: map[v1alpha1.PoolPhase]int{}, Actions: map[apply.Action]int{}, RenderErrors: len(p.rendered.AllErrors())}
	for _, pool := range report.Pools {
		pass.Pools[pool.Phase]++
	}
	for _, change := range report.Changes {
		pass.Actions[change.Action]++
	}
	if report.Rollout != nil {
		pass.Rollout = report.Rollout.Phase
	}
	metrics.Record(client.ObjectKeyFromObject(set), pass)

	// After a restart we cannot know when a generation arrived, so it is not timed.
	if m.status.Latest(set).ObservedGeneration != set.Generation && m.timedGeneration != set.Generation {
		m.timedGeneration, m.timedSince = set.Generation, p.now
	}
	if !m.timedSince.IsZero() && report.Ready() {
		metrics.Converged(time.Since(m.timedSince))
		m.timedSince = time.Time{}
	}
}
