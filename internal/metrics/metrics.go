// Package metrics holds the operator's own Prometheus metrics.
//
// No series has a pool for a label: a fleet would make thousands of them.
package metrics

import (
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/apply"
)

var (
	factory = promauto.With(metrics.Registry)

	pools = factory.NewGaugeVec(prometheus.GaugeOpts{
		Name: "poolpatch_pools", Help: "Pools of a set, by phase.",
	}, []string{"namespace", "set", "phase"})
	rollouts = factory.NewGaugeVec(prometheus.GaugeOpts{
		Name: "poolpatch_rollout_phase", Help: "1 for the phase that a set's rollout is in, and 0 for the others.",
	}, []string{"namespace", "set", "phase"})
	renderErrors = factory.NewGaugeVec(prometheus.GaugeOpts{
		Name: "poolpatch_render_errors", Help: "Errors in a set's current template and patches.",
	}, []string{"namespace", "set"})
	writes = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "poolpatch_writes_total", Help: "Changes made to a set's objects, by action.",
	}, []string{"namespace", "set", "action"})
	heals = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "poolpatch_heals_total", Help: "Objects of a set that were put back after someone changed or deleted them.",
	}, []string{"namespace", "set"})
	rendered = factory.NewCounter(prometheus.CounterOpts{
		Name: "poolpatch_rendered_pools_total", Help: "Pools that have been rendered, in all sets.",
	})
	converge = factory.NewHistogram(prometheus.HistogramOpts{
		Name: "poolpatch_converge_seconds", Help: "Time from seeing a new generation of a set to its being Ready.",
		Buckets: prometheus.ExponentialBuckets(0.25, 3, 12),
	})
)

var (
	phases = []v1alpha1.PoolPhase{
		v1alpha1.PoolReady, v1alpha1.PoolProgressing, v1alpha1.PoolWaiting, v1alpha1.PoolPaused, v1alpha1.PoolOffline, v1alpha1.PoolRemoving, v1alpha1.PoolFailed,
	}
	rolloutPhases = []v1alpha1.RolloutPhase{
		v1alpha1.RolloutProgressing, v1alpha1.RolloutWaiting, v1alpha1.RolloutSoaking, v1alpha1.RolloutAwaitingApproval,
		v1alpha1.RolloutPaused, v1alpha1.RolloutHeld, v1alpha1.RolloutHalted, v1alpha1.RolloutComplete,
	}
)

// Pass is what one pass over a set found and did.
type Pass struct {
	Pools        map[v1alpha1.PoolPhase]int
	Actions      map[apply.Action]int
	RenderErrors int
	// Rollout is empty for a set that has none.
	Rollout v1alpha1.RolloutPhase
}

// Record records a pass. Every series of the set exists from its first pass, so that rate() sees the first increase.
func Record(set client.ObjectKey, pass Pass) {
	for _, phase := range phases {
		pools.WithLabelValues(set.Namespace, set.Name, string(phase)).Set(float64(pass.Pools[phase]))
	}
	for _, phase := range rolloutPhases {
		gauge := rollouts.WithLabelValues(set.Namespace, set.Name, string(phase))
		if phase == pass.Rollout {
			gauge.Set(1)
		} else {
			gauge.Set(0)
		}
	}
	for _, action := range apply.Actions {
		writes.WithLabelValues(set.Namespace, set.Name, strings.ToLower(string(action))).Add(float64(pass.Actions[action]))
	}
	heals.WithLabelValues(set.Namespace, set.Name).Add(float64(pass.Actions[apply.Healed]))
	renderErrors.WithLabelValues(set.Namespace, set.Name).Set(float64(pass.RenderErrors))
}

// Rendered counts pools that had to be rendered.
func Rendered(pools int) { rendered.Add(float64(pools)) }

// Converged records how long a generation took to become Ready.
func Converged(took time.Duration) { converge.Observe(took.Seconds()) }

// Forget removes a deleted set's series.
func Forget(set client.ObjectKey) {
	for _, vector := range []*prometheus.MetricVec{pools.MetricVec, rollouts.MetricVec, renderErrors.MetricVec, writes.MetricVec, heals.MetricVec} {
		vector.DeletePartialMatch(prometheus.Labels{"namespace": set.Namespace, "set": set.Name})
	}
}
