package topology

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Node is what matters of a node.
type Node struct {
	Name   string
	Labels map[string]string
	Ready  bool
}

// NodeOf reads a Node. The result shares its labels.
func NodeOf(node *corev1.Node) Node {
	return Node{Name: node.Name, Labels: node.Labels, Ready: slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})}
}

// Equal reports whether two nodes are the same, in all that matters.
func (n Node) Equal(other Node) bool {
	return n.Name == other.Name && n.Ready == other.Ready && maps.Equal(n.Labels, other.Labels)
}
