package workload

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/pkg/topology"
)

// +kubebuilder:rbac:groups="",resources=pods,verbs=list

// NeedsPods reports whether a workload's own status leaves a question that only its pods can answer.
func NeedsPods(object client.Object, state State, nodes topology.Presence) bool {
	if state.Waiting == "" || state.Waiting == unobserved || nodes.Offline() {
		return false
	}
	switch object := object.(type) {
	case *appsv1.DaemonSet:
		return len(nodes.NotReady) > 0
	case *appsv1.StatefulSet:
		return state.Ready < state.Current && state.Updated < state.Current && object.Spec.UpdateStrategy.Type != appsv1.OnDeleteStatefulSetStrategyType
	}
	return false
}

// Inspect returns the state of a workload that NeedsPods. Pods are never cached: there are too many, and this is rare.
func Inspect(ctx context.Context, server client.Reader, object client.Object, nodes topology.Presence) (State, error) {
	state := StateOf(object)
	var list corev1.PodList
	if err := server.List(ctx, &list, client.InNamespace(object.GetNamespace()), client.MatchingLabels(SelectorOf(object).MatchLabels)); err != nil {
		return state, err
	}
	pods := slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return !metav1.IsControlledBy(&pod, object) })
	switch object := object.(type) {
	case *appsv1.DaemonSet:
		state.Waiting = onReadyNodes(object, pods, nodes.NotReady)
	case *appsv1.StatefulSet:
		state.Waiting += stuckPod(object, pods)
	}
	return state, nil
}

// onReadyNodes judges a DaemonSet without its dead nodes, which its status counts if its pods tolerate them.
func onReadyNodes(d *appsv1.DaemonSet, pods []corev1.Pod, dead []string) (waiting string) {
	var living, good int32
	for _, pod := range pods {
		if pod.Spec.NodeName == "" || slices.Contains(dead, pod.Spec.NodeName) {
			continue
		}
		living++
		updated := d.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType ||
			pod.Labels["pod-template-generation"] == d.Annotations[appsv1.DeprecatedTemplateGeneration]
		if updated && isReady(&pod) && pod.DeletionTimestamp == nil {
			good++
		}
	}
	wanted := max(living, d.Status.DesiredNumberScheduled-int32(len(dead)), 1)
	if good = min(good, d.Status.NumberAvailable); good >= wanted {
		return ""
	}
	return fmt.Sprintf("%d of %d pods on Ready nodes are updated and available; node %s is NotReady, and a pod there can use up maxUnavailable", good, wanted, dead[0])
}

// stuckPod names a pod that holds a StatefulSet back. Its controller waits for
// each pod to be ready, even one on a revision that has since been reverted.
func stuckPod(s *appsv1.StatefulSet, pods []corev1.Pod) string {
	for _, pod := range pods {
		if !isReady(&pod) && pod.DeletionTimestamp == nil && pod.Labels[appsv1.StatefulSetRevisionLabel] != s.Status.UpdateRevision {
			return fmt.Sprintf("; pod %s is not ready and is on an older revision, and a StatefulSet does not recover from that by itself; free it with: kubectl delete pod %[1]s -n %s",
				pod.Name, pod.Namespace)
		}
	}
	return ""
}

func isReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}
