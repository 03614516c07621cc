package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Node describes a simulated node.
type Node struct {
	Name   string
	Labels map[string]string
	Taints []corev1.Taint
}

// AddNodes creates nodes, and waits until pods can be scheduled on them.
func (c *Cluster) AddNodes(ctx context.Context, nodes ...Node) error {
	for _, node := range nodes {
		labels := map[string]string{corev1.LabelHostname: node.Name, corev1.LabelOSStable: "linux"}
		maps.Copy(labels, node.Labels)
		if err := c.Client.Create(ctx, &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: node.Name, Labels: labels},
			Spec:       corev1.NodeSpec{Taints: node.Taints},
		}); err != nil {
			return err
		}
	}
	return c.await(ctx, "the nodes", func(ctx context.Context) error {
		for _, node := range nodes {
			var live corev1.Node
			if err := c.Client.Get(ctx, client.ObjectKey{Name: node.Name}, &live); err != nil {
				return err
			}
			if slices.ContainsFunc(live.Spec.Taints, func(t corev1.Taint) bool { return strings.HasPrefix(t.Key, "node.kubernetes.io/") }) {
				return fmt.Errorf("node %s has the taints %v", node.Name, live.Spec.Taints)
			}
		}
		return nil
	})
}

// offlineLabel takes a node from KWOK, which would otherwise go on starting pods there.
const offlineLabel = "test.poolpatch.dev/offline"

// SetOffline cuts a node off, or brings it back. It reports the loss at once,
// where the controller manager would take most of a minute to notice.
func (c *Cluster) SetOffline(ctx context.Context, name string, offline bool) error {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}
	label := func(value string) error {
		return c.Client.Patch(ctx, node, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"labels":{%q:%s}}}`, offlineLabel, value)))
	}
	if !offline {
		return label("null")
	}
	if err := label(`"true"`); err != nil {
		return err
	}
	var pods corev1.PodList
	if err := c.Client.List(ctx, &pods, client.MatchingFields{"spec.nodeName": name}); err != nil {
		return err
	}
	ready := func(status string) client.Patch {
		return client.RawPatch(types.StrategicMergePatchType, fmt.Appendf(nil, `{"status":{"conditions":[{"type":"Ready","status":%q}]}}`, status))
	}
	err := c.Client.Status().Patch(ctx, node, ready("Unknown"))
	for i := range pods.Items {
		err = errors.Join(err, client.IgnoreNotFound(c.Client.Status().Patch(ctx, &pods.Items[i], ready("False"))))
	}
	return err
}
