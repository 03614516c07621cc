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
	"github.com/poolpatch/poolpatch/pkg/rollout"
)

// report says how each pool stands, once the plan has been applied.
func (p *plan) report() status.Report {
	report := status.Report{
		Errors:         render.Summarize(p.rendered.Errors),
		Warnings:       render.Summarize(p.warnings()),
		UpdateRevision: p.updateRevision, Rollout: p.rollout,
		WaitsForOffline: p.policy != nil && p.policy.OfflinePools == v1alpha1.OfflineWait,
		Pools:           make([]status.Pool, 0, len(p.wanted)+len(p.leaving)),
	}
	for i := range p.wanted {
		report.Pools = append(report.Pools, p.reportWanted(&p.wanted[i]))
	}
	report.CurrentRevision = p.currentRevision()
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
	if p.historyErr != nil {
		warnings = append(warnings, render.Finding{Source: "history", Problem: overlay.Problem{Message: p.historyErr.Error()}})
	}
	return warnings
}

func (p *plan) reportWanted(pool *wantedPool) status.Pool {
	report := counted(pool.Name, pool.Workload.Name, pool.live)
	if pool.Rendered() && workload.HashOf(pool.live) == pool.Workload.Hash {
		pool.revision = p.updateRevision
		if report.Current = apply.Blocker(pool.items) == nil; report.Current {
			report.UpdatedPods = pool.state.Updated
		}
	}
	report.Revision, report.Move = pool.revision, pool.Move
	if p.policy != nil && len(p.policy.Waves) > 0 {
		report.Wave = rollout.WaveName(p.policy, pool.Wave)
	}
	if failure := p.failure(pool); failure != nil {
		report.Phase, report.Reason, report.Message, report.Lasting = v1alpha1.PoolFailed, failure.Reason, failure.Message, failure.Lasting
	} else {
		report.Phase, report.Message = pool.phase()
	}
	return report
}

func (p *wantedPool) about(key apply.Key, text string) string {
	return fmt.Sprintf("pool %s: %s: %s", p.Name, key, text)
}

// failure returns why a pool has failed, or nil.
func (p *plan) failure(pool *wantedPool) *apply.Failure {
	of := func(key apply.Key, failure apply.Failure) *apply.Failure {
		failure.Message = pool.about(key, failure.Message)
		return &failure
	}
	late := func(deadline string) *apply.Failure {
		return of(apply.KeyOf(pool.Workload), apply.Failure{Reason: v1alpha1.ReasonProgressDeadlineExceeded, Lasting: true,
			Message: fmt.Sprintf("not healthy within %s: %s", deadline, cmp.Or(pool.state.Waiting, "it has no pods that could show that it is"))})
	}
	deadline := rollout.ProgressDeadline(p.policy)
	switch blocker, dropped := apply.Blocker(pool.items), firstFailed(pool.dropped); {
	case !pool.Rendered():
		return p.renderFailure(pool.Pool)
	case pool.paused():
	case pool.conflict != "":
		return &apply.Failure{Reason: v1alpha1.ReasonNameConflict, Lasting: true, Message: fmt.Sprintf("pool %s: %s", pool.Name, pool.conflict)}
	case blocker != nil && blocker.Outcome.Failure != nil:
		return of(apply.KeyOf(blocker.Object), *blocker.Outcome.Failure)
	case pool.held != nil && pool.held.Outcome.Failure != nil:
		return of(apply.KeyOf(pool.Workload), *pool.held.Outcome.Failure)
	case pool.Move != nil && pool.Move.State == v1alpha1.MoveFailed && !p.now.Before(pool.Move.Since.Add(deadline)):
		return late("the rollout's progressDeadline of " + deadline.String())
	case pool.state.TimedOut && pool.Waiting == "" && !pool.nodes.Offline():
		return late("its progressDeadlineSeconds")
	case dropped != nil:
		return of(dropped.key, *dropped.outcome.Failure)
	}
	return nil
}

// phase is for a pool that has not failed.
func (p *wantedPool) phase() (v1alpha1.PoolPhase, string) {
	switch blocker := apply.Blocker(p.items); {
	case p.paused():
		return v1alpha1.PoolPaused, ""
	case p.nodes.Offline():
		return v1alpha1.PoolOffline, fmt.Sprintf("pool %s: none of its nodes is Ready", p.Name)
	case p.Waiting != "":
		return v1alpha1.PoolWaiting, fmt.Sprintf("pool %s: waiting for %s", p.Name, p.Waiting)
	case blocker != nil:
		return v1alpha1.PoolProgressing, p.about(apply.KeyOf(blocker.Object), blocker.Outcome.Waiting)
	case p.state.Waiting != "" || p.live == nil:
		return v1alpha1.PoolProgressing, p.about(apply.KeyOf(p.Workload), cmp.Or(p.state.Waiting, "it has not been created yet"))
	}
	return v1alpha1.PoolReady, ""
}

func (p *plan) reportLeaving(pool leavingPool) status.Pool {
	anchor := pool.anchor()
	report := counted(pool.name, anchor.key.Name, anchor.outcome.Live)
	report.Leaving, report.Phase, report.Revision = true, v1alpha1.PoolRemoving, pool.previous.Revision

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

func (p *plan) renderFailure(pool *render.Pool) *apply.Failure {
	all := append(render.Summarize(p.rendered.Errors), render.Summarize(pool.Errors)...)
	failure := &apply.Failure{Reason: v1alpha1.ReasonInvalidPatch, Message: strings.Join(all, "; "), Lasting: true}
	if len(p.rendered.Errors) > 0 || pool.Errors[0].Source.IsTemplate() {
		failure.Reason = v1alpha1.ReasonInvalidTemplate
	}
	return failure
}
