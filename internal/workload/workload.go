// Package workload reads the health and counts of each kind of workload, behind one type.
package workload

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
)

// State is what we need to know of a live workload.
type State struct {
	// Wanted is the number of pods that it asks for; the other counts are of pods that exist.
	Wanted, Current, Ready, Updated int32
	// Waiting says what it lacks to be healthy, and is empty if nothing.
	Waiting string
	// TimedOut is whether its own controller has given up on its progress.
	TimedOut bool
	// PerNode is whether Wanted follows from the nodes, as a DaemonSet's does.
	PerNode bool
}

// StateOf reads a workload. It returns the zero State for anything else.
func StateOf(object client.Object) State {
	switch object := object.(type) {
	case *appsv1.Deployment:
		return deploymentState(object)
	case *appsv1.StatefulSet:
		return statefulSetState(object)
	case *appsv1.DaemonSet:
		return daemonSetState(object)
	}
	return State{}
}

const unobserved = "its controller has not yet seen the latest change"

func deploymentState(d *appsv1.Deployment) State {
	state := State{
		Wanted:  ptr.Deref(d.Spec.Replicas, 1),
		Current: d.Status.Replicas, Ready: d.Status.ReadyReplicas,
	}
	if d.Status.ObservedGeneration < d.Generation {
		state.Waiting = unobserved
		return state
	}
	state.Updated = d.Status.UpdatedReplicas
	if state.Waiting = state.lacks(state.Wanted, d.Status.AvailableReplicas); state.Waiting == "" {
		return state
	}
	if d.Spec.Paused {
		state.Waiting += "; the Deployment is paused"
	}
	for _, condition := range d.Status.Conditions {
		switch {
		case condition.Type == appsv1.DeploymentProgressing && condition.Reason == v1alpha1.ReasonProgressDeadlineExceeded:
			state.TimedOut = true
		case condition.Type == appsv1.DeploymentReplicaFailure && condition.Status == corev1.ConditionTrue:
			state.Waiting += "; " + condition.Message
		}
	}
	return state
}

func statefulSetState(s *appsv1.StatefulSet) State {
	state := State{
		Wanted:  ptr.Deref(s.Spec.Replicas, 1),
		Current: s.Status.Replicas, Ready: s.Status.ReadyReplicas,
	}
	if s.Status.ObservedGeneration < s.Generation {
		state.Waiting = unobserved
		return state
	}
	state.Updated = s.Status.UpdatedReplicas
	toUpdate := state.Wanted
	if strategy := s.Spec.UpdateStrategy; strategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
		toUpdate = 0
	} else if strategy.RollingUpdate != nil {
		toUpdate -= ptr.Deref(strategy.RollingUpdate.Partition, 0)
	}
	state.Waiting = state.lacks(toUpdate, s.Status.AvailableReplicas)
	return state
}

func daemonSetState(d *appsv1.DaemonSet) State {
	state := State{PerNode: true, Wanted: d.Status.DesiredNumberScheduled, Current: d.Status.CurrentNumberScheduled, Ready: d.Status.NumberReady}
	if d.Status.ObservedGeneration < d.Generation {
		state.Waiting = unobserved
		return state
	}
	state.Updated = d.Status.UpdatedNumberScheduled
	toUpdate := state.Wanted
	if d.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType {
		toUpdate = 0
	}
	state.Waiting = state.lacks(toUpdate, d.Status.NumberAvailable)
	return state
}

// lacks says what stands between the counts and health. toUpdate is the number
// of pods that the workload's strategy will bring up to date by itself.
func (s State) lacks(toUpdate, available int32) string {
	switch {
	case s.Updated < toUpdate:
		return fmt.Sprintf("%d of %d pods are updated", s.Updated, toUpdate)
	case available < s.Wanted:
		return fmt.Sprintf("%d of %d pods are available", available, s.Wanted)
	case s.Current > s.Wanted && s.Current > s.Updated && available < s.Current:
		return fmt.Sprintf("%d of %d pods are not available, and old ones still stand in for the new", s.Current-available, s.Current)
	case s.Current > s.Wanted:
		return fmt.Sprintf("%d of %d pods have yet to stop", s.Current-s.Wanted, s.Current)
	}
	return ""
}
