package controllers

import (
	"fmt"
	"strings"
	"time"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/apply"
	"github.com/poolpatch/poolpatch/internal/status"
	"github.com/poolpatch/poolpatch/internal/workload"
	"github.com/poolpatch/poolpatch/pkg/render"
)

// report says how each pool stands, once the plan has been applied.
func (p *plan) report() status.Report {
	report := status.Report{
		Errors:   texts(p.rendered.Errors),
		Changes:  p.changes(),
		Warnings: texts(p.rendered.AllWarnings()),
		Pools:    make([]status.Pool, 0, len(p.wanted)+len(p.leaving)),
	}
	for i := range p.wanted {
		pool := &p.wanted[i]
		report.Pools = append(report.Pools, p.reportWanted(pool))
		for _, warning := range pool.want.Warnings(pool.outcome.Live) {
			report.Warnings = append(report.Warnings, fmt.Sprintf("pool %s: %s", pool.Name, warning))
		}
	}
	for _, pool := range p.leaving {
		if pool.outcome.Live != nil {
			report.Pools = append(report.Pools, p.reportLeaving(pool))
		}
	}
	return report
}

func (p *plan) reportWanted(pool *wantedPool) status.Pool {
	outcome := pool.outcome
	state := workload.StateOf(outcome.Live)
	report := counted(pool.Name, pool.Workload.Name, outcome, state)
	report.Current = pool.Rendered() && outcome.Failure == nil && outcome.Waiting == ""
	if report.Current {
		report.UpdatedPods = state.Updated
	}

	subject := fmt.Sprintf("pool %s: %s %s: ", pool.Name, p.kind, pool.Workload.Name)
	switch {
	case !pool.Rendered():
		fail(&report, p.renderFailure(pool.Pool))
	case outcome.Failure != nil:
		fail(&report, inPool(pool.Name, *outcome.Failure))
	case outcome.Waiting != "":
		report.Phase, report.Message = v1alpha1.PoolProgressing, subject+outcome.Waiting
	case state.TimedOut:
		fail(&report, apply.Failure{Reason: v1alpha1.ReasonProgressDeadlineExceeded, Lasting: true,
			Message: subject + "no progress within its progressDeadlineSeconds: " + state.Waiting})
	case state.Waiting != "":
		report.Phase, report.Message = v1alpha1.PoolProgressing, subject+state.Waiting
	default:
		report.Phase = v1alpha1.PoolReady
	}
	return report
}

func (p *plan) reportLeaving(pool leavingPool) status.Pool {
	state := workload.StateOf(pool.outcome.Live)
	report := counted(state.Pool, pool.cached.GetName(), pool.outcome, state)
	report.Leaving, report.Phase = true, v1alpha1.PoolRemoving

	fate := pool.outcome.Waiting
	if fate == "" {
		verb := "deleted"
		if p.policy == v1alpha1.RemovalOrphan {
			verb = "orphaned"
		}
		fate = fmt.Sprintf("it will be %s at %s unless the pool comes back", verb, pool.removal.At.UTC().Format(time.RFC3339))
	}
	report.Message = fmt.Sprintf("pool %s has left the set: %s %s: %s", state.Pool, p.kind, report.Workload, fate)
	if failure := pool.outcome.Failure; failure != nil {
		// The phase stays: it is also the record of when the grace period began.
		report.Reason = failure.Reason
		report.Message = fmt.Sprintf("pool %s has left the set: %s", state.Pool, failure.Message)
	}
	return report
}

func counted(pool, name string, outcome apply.Outcome, state workload.State) status.Pool {
	return status.Pool{
		PoolStatus: v1alpha1.PoolStatus{Name: pool, Workload: name, Replicas: state.Wanted, ReadyReplicas: state.Ready},
		Pods:       state.Current, Exists: outcome.Live != nil,
	}
}

func fail(report *status.Pool, failure apply.Failure) {
	report.Phase, report.Reason, report.Message, report.Lasting = v1alpha1.PoolFailed, failure.Reason, failure.Message, failure.Lasting
}

func inPool(pool string, failure apply.Failure) apply.Failure {
	failure.Message = fmt.Sprintf("pool %s: %s", pool, failure.Message)
	return failure
}

func (p *plan) renderFailure(pool *render.Pool) apply.Failure {
	all := append(texts(p.rendered.Errors), texts(pool.Errors)...)
	failure := apply.Failure{Reason: v1alpha1.ReasonInvalidPatch, Message: strings.Join(all, "; "), Lasting: true}
	if len(p.rendered.Errors) > 0 || pool.Errors[0].Source == render.SourceTemplate {
		failure.Reason = v1alpha1.ReasonInvalidTemplate
	}
	return failure
}

func texts(findings []render.Finding) []string {
	var lines []string
	for _, finding := range findings {
		lines = append(lines, finding.String())
	}
	return lines
}

// changes lists what was done to the cluster.
func (p *plan) changes() []status.Change {
	var changes []status.Change
	for i := range p.wanted {
		if pool := &p.wanted[i]; pool.outcome.Action != "" {
			changes = append(changes, status.Change{Pool: pool.Name, Kind: string(p.kind), Name: pool.Workload.Name,
				Action: pool.outcome.Action, Object: pool.outcome.Live, Detail: pool.outcome.Detail})
		}
	}
	for _, pool := range p.leaving {
		if pool.outcome.Action != "" {
			changes = append(changes, status.Change{Pool: workload.StateOf(pool.cached).Pool, Kind: string(p.kind),
				Name: pool.cached.GetName(), Action: pool.outcome.Action, Object: pool.cached})
		}
	}
	return changes
}
