// Package workload reads the health and counts of each kind of workload, behind one type.
package workload

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/names"
)

// Kinds returns an empty object of each kind of workload.
func Kinds() []client.Object {
	return []client.Object{&appsv1.Deployment{}, &appsv1.StatefulSet{}}
}

// NewList returns an empty list for a kind of workload.
func NewList(kind v1alpha1.TemplateType) client.ObjectList {
	if kind == v1alpha1.StatefulSetTemplateType {
		return &appsv1.StatefulSetList{}
	}
	return &appsv1.DeploymentList{}
}

// State is what we need to know of a live workload.
type State struct {
	// Pool is read from the selector, which unlike the labels cannot be edited.
	Pool string
	// Wanted is the number of pods that it asks for; the other counts are of pods that exist.
	Wanted, Current, Ready, Updated int32
	// Waiting says what it lacks to be healthy, and is empty if nothing.
	Waiting string
	// TimedOut is whether its own controller has given up on its progress.
	TimedOut bool
}

// StateOf reads a Deployment or a StatefulSet. It returns the zero State for anything else.
func StateOf(object client.Object) State {
	switch object := object.(type) {
	case *appsv1.Deployment:
		return deploymentState(object)
	case *appsv1.StatefulSet:
		return statefulSetState(object)
	}
	return State{}
}

const unobserved = "its controller has not yet seen the latest change"

func deploymentState(d *appsv1.Deployment) State {
	state := State{
		Pool: poolOf(d.Spec.Selector), Wanted: ptr.Deref(d.Spec.Replicas, 1),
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
		Pool: poolOf(s.Spec.Selector), Wanted: ptr.Deref(s.Spec.Replicas, 1),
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

// lacks says what stands between the counts and health. toUpdate is the number
// of pods that the workload's strategy will bring up to date by itself.
func (s State) lacks(toUpdate, available int32) string {
	switch {
	case s.Updated < toUpdate:
		return fmt.Sprintf("%d of %d pods are updated", s.Updated, toUpdate)
	case available < s.Wanted:
		return fmt.Sprintf("%d of %d pods are available", available, s.Wanted)
	case s.Current > s.Wanted:
		return fmt.Sprintf("%d pods are running where %d are wanted", s.Current, s.Wanted)
	}
	return ""
}

func poolOf(selector *metav1.LabelSelector) string {
	if selector == nil {
		return ""
	}
	return selector.MatchLabels[names.PoolLabel]
}
