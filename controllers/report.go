package controllers

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/apply"
	"github.com/poolpatch/poolpatch/internal/status"
	"github.com/poolpatch/poolpatch/internal/workload"
	"github.com/poolpatch/poolpatch/pkg/overlay"
	"github.com/poolpatch/poolpatch/pkg/render"
)

// report says how each pool stands, once the plan has been applied.
func (p *plan) report() status.Report {
	report := status.Report{
		Errors:   render.Summarize(p.rendered.Errors),
		Warnings: render.Summarize(p.warnings()),
		Pools:    make([]status.Pool, 0, len(p.wanted)+len(p.leaving)),
	}
	for i := range p.wanted {
		report.Pools = append(report.Pools, p.reportWanted(&p.wanted[i]))
	}
	for _, pool := range p.leaving {
		if pool.anchor().outcome.Live != nil {
			report.Pools = append(report.Pools, p.reportLeaving(pool))
		}
	}
	p.eachOutcome(func(pool string, key apply.Key, cached client.Object, outcome apply.Outcome) {
		if outcome.Action != "" {
			report.Changes = append(report.Changes,
				status.Change{Pool: pool, Key: key, Action: outcome.Action, Object: cmp.Or(outcome.Live, cached), Detail: outcome.Detail})
		}
	})
	return report
}

func (p *plan) warnings() []render.Finding {
	warnings := p.rendered.AllWarnings()
	for _, pool := range p.wanted {
		for _, item := range pool.items {
			warnings = append(warnings, item.Warnings(item.Outcome.Live)...)
		}
	}
	if autoscaler := p.observed.autoscalers[apply.Key{Kind: v1alpha1.Kind, Name: p.set.Name}]; autoscaler != "" && p.set.Spec.Replicas == nil {
		warnings = append(warnings, render.Finding{Source: render.SourceReplicas, Problem: overlay.Problem{
			Message: fmt.Sprintf("HorizontalPodAutoscaler %s targets this set, and cannot scale it until spec.replicas is set", autoscaler)}})
	}
	return warnings
}

func (p *plan) reportWanted(pool *wantedPool) status.Pool {
	state, blocker := workload.StateOf(pool.live), apply.Blocker(pool.items)
	report := counted(pool.Name, pool.Workload.Name, pool.live)
	report.Current = pool.Rendered() && blocker == nil && workload.HashOf(pool.live) == pool.Workload.Hash
	if report.Current {
		report.UpdatedPods = state.Updated
	}

	about := func(object render.Object, text string) string {
		return fmt.Sprintf("pool %s: %s: %s", pool.Name, apply.KeyOf(object), text)
	}
	switch {
	case !pool.Rendered():
		fail(&report, p.renderFailure(pool.Pool))
	case pool.paused():
		report.Phase = v1alpha1.PoolPaused
	case blocker != nil && blocker.Outcome.Failure != nil:
		fail(&report, *blocker.Outcome.Failure)
		report.Message = about(blocker.Object, report.Message)
	case blocker != nil:
		report.Phase, report.Message = v1alpha1.PoolProgressing, about(blocker.Object, blocker.Outcome.Waiting)
	case state.TimedOut:
		fail(&report, apply.Failure{Reason: v1alpha1.ReasonProgressDeadlineExceeded, Lasting: true,
			Message: about(pool.Workload, "no progress within its progressDeadlineSeconds: "+state.Waiting)})
	case state.Waiting != "":
		report.Phase, report.Message = v1alpha1.PoolProgressing, about(pool.Workload, state.Waiting)
	default:
		report.Phase = v1alpha1.PoolReady
		if object := firstFailed(pool.dropped); object != nil {
			fail(&report, *object.outcome.Failure)
			report.Message = fmt.Sprintf("pool %s: removing %s: %s", pool.Name, object.key, report.Message)
		}
	}
	return report
}

func (p *plan) reportLeaving(pool leavingPool) status.Pool {
	anchor := pool.anchor()
	report := counted(pool.name, anchor.key.Name, anchor.outcome.Live)
	report.Leaving, report.Phase = true, v1alpha1.PoolRemoving

	verb := "deleted"
	if p.set.Spec.PoolRemoval.Policy == v1alpha1.RemovalOrphan {
		verb = "orphaned"
	}
	subject, fate := anchor.key, cmp.Or(anchor.outcome.Waiting,
		fmt.Sprintf("it will be %s at %s unless the pool comes back", verb, pool.removal.At.UTC().Format(time.RFC3339)))
	if object := firstFailed(pool.objects); object != nil {
		// The phase stays: it is also the record of when the grace period began.
		subject, report.Reason, fate = object.key, object.outcome.Failure.Reason, object.outcome.Failure.Message
	}
	report.Message = fmt.Sprintf("pool %s has left the set: %s: %s", pool.name, subject, fate)
	return report
}

func firstFailed(objects []stray) *stray {
	for i := range objects {
		if objects[i].outcome.Failure != nil {
			return &objects[i]
		}
	}
	return nil
}

func counted(pool, name string, live client.Object) status.Pool {
	state := workload.StateOf(live)
	return status.Pool{
		PoolStatus: v1alpha1.PoolStatus{Name: pool, Workload: name, Replicas: state.Wanted, ReadyReplicas: state.Ready},
		Pods:       state.Current, Exists: live != nil,
	}
}

func fail(report *status.Pool, failure apply.Failure) {
	report.Phase, report.Reason, report.Message, report.Lasting = v1alpha1.PoolFailed, failure.Reason, failure.Message, failure.Lasting
}

func (p *plan) renderFailure(pool *render.Pool) apply.Failure {
	all := append(render.Summarize(p.rendered.Errors), render.Summarize(pool.Errors)...)
	failure := apply.Failure{Reason: v1alpha1.ReasonInvalidPatch, Message: strings.Join(all, "; "), Lasting: true}
	if len(p.rendered.Errors) > 0 || pool.Errors[0].Source.IsTemplate() {
		failure.Reason = v1alpha1.ReasonInvalidTemplate
	}
	return failure
}
