package controllers

import (
	"fmt"
	"slices"
	"strings"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/workload"
	"github.com/poolpatch/poolpatch/pkg/names"
	"github.com/poolpatch/poolpatch/pkg/rollout"
)

// policyOf returns nil for a set whose pools all move at once. Even such a set can be paused.
func policyOf(set *v1alpha1.YurtAppSet) *v1alpha1.Rollout {
	if set.Spec.Rollout == nil && names.IsPaused(set.Annotations) {
		return &v1alpha1.Rollout{}
	}
	return set.Spec.Rollout
}

// planRollout asks the planner which pools may move.
func (p *plan) planRollout() {
	if p.policy == nil {
		return
	}
	if len(p.rendered.Errors) > 0 { // Nothing moves, and nothing that is on record may be lost.
		p.rollout = p.previous.Rollout
		for i := range p.wanted {
			p.wanted[i].Move = p.wanted[i].previous.Move
		}
		return
	}

	in := rollout.Input{
		Policy: *p.policy, Edited: p.previous.UpdateRevision != p.updateRevision, Now: p.now,
		Paused: names.IsPaused(p.set.Annotations), Approve: p.set.Annotations[names.ApproveAnnotation], Promote: p.set.Annotations[names.PromoteAnnotation],
	}
	if p.previous.Rollout != nil {
		in.Status = *p.previous.Rollout
	}
	in.FreshID = names.RolloutID(p.set.Generation, fmt.Sprint(p.set.UID, in.Status.ID, p.updateRevision))
	staying := make(map[string]bool, len(p.wanted))
	for i := range p.wanted {
		in.Pools = append(in.Pools, p.observedPool(&p.wanted[i]))
		staying[p.wanted[i].Name] = true
	}
	in.Departed = slices.ContainsFunc(p.previous.Pools, func(pool v1alpha1.PoolStatus) bool { return pool.Move != nil && !staying[pool.Name] })

	step := rollout.Plan(in)
	p.rollout, p.lookAgain = &step.Status, step.LookAgain
	for i, decision := range step.Pools {
		p.wanted[i].Decision = decision
	}
}

func (p *plan) observedPool(pool *wantedPool) rollout.Pool {
	before := pool.previous
	refused := before.Phase == v1alpha1.PoolFailed &&
		slices.Contains([]string{v1alpha1.ReasonApplyFailed, v1alpha1.ReasonNameConflict, v1alpha1.ReasonImmutableField}, before.Reason)
	return rollout.Pool{
		Name: pool.Name, Wave: pool.Wave, Zone: pool.Zone, Want: pool.Workload.Hash, Have: pool.hash, Move: before.Move,
		OnLatest: before.Revision == p.updateRevision,
		Healthy:  pool.live != nil && pool.live.GetDeletionTimestamp() == nil && pool.state.Waiting == "",
		Failing:  refused || pool.conflict != "" || pool.state.TimedOut && workload.HashOf(pool.live) == pool.Workload.Hash,
		Offline:  pool.nodes.Offline(), Paused: pool.paused(), Empty: pool.isEmpty(),
	}
}

// isEmpty reports whether the pool has no pods, and is to have none.
func (p *wantedPool) isEmpty() bool {
	if p.live == nil {
		return p.Replicas != nil && *p.Replicas == 0
	}
	growing := p.Replicas != nil && *p.Replicas > 0 && !p.autoscaled
	return p.state.Wanted == 0 && !growing && (!p.state.PerNode || p.state.Waiting == "")
}

// starts reports whether the plan lets a pool go that the stored status still holds.
func (p wantedPool) starts() bool {
	before := p.previous.Move
	return p.Move != nil && p.Move.State != v1alpha1.MovePending &&
		(before == nil || before.To != p.Move.To || before.State == v1alpha1.MovePending)
}

// checkpoint returns the stored status with the plan's rollout state in it.
// The rest stays as it was, observedGeneration too: nothing has been done yet.
func (p *plan) checkpoint() v1alpha1.YurtAppSetStatus {
	status := p.previous
	status.Rollout, status.UpdateRevision, status.CurrentRevision = p.rollout, p.updateRevision, p.currentRevision()
	status.Pools = nil
	for _, pool := range p.wanted {
		entry := pool.previous
		entry.Name, entry.Move, entry.Revision = pool.Name, pool.Move, pool.revision
		if pool.starts() { // An earlier failure must not be taken for this move's.
			entry.Phase, entry.Since, entry.Reason, entry.Message = v1alpha1.PoolProgressing, pool.Move.Since, "", ""
		} else if entry.Phase == v1alpha1.PoolWaiting && entry.Message != "" && pool.Waiting != "" {
			_, entry.Message = pool.phase()
		}
		status.Pools = append(status.Pools, entry)
	}
	for _, pool := range p.leaving {
		if entry := pool.previous; entry.Name != "" {
			entry.Move = nil
			status.Pools = append(status.Pools, entry)
		}
	}
	slices.SortFunc(status.Pools, func(a, b v1alpha1.PoolStatus) int { return strings.Compare(a.Name, b.Name) })
	return status
}
