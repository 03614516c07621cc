package controllers

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/workload"
	"github.com/poolpatch/poolpatch/pkg/names"
	"github.com/poolpatch/poolpatch/pkg/topology"
)

// nodeList is every node, at one moment. It is shared: never change it.
type nodeList struct {
	// version changes whenever something that matters of a node has.
	version int64
	nodes   []topology.Node
}

// nodeWatch keeps one nodeList for all sets, and wakes those that a node's change concerns.
type nodeWatch struct {
	reader  client.Reader
	version atomic.Int64

	mu     sync.Mutex
	latest *nodeList
}

func (w *nodeWatch) list(ctx context.Context) (*nodeList, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	// The version is read first. A change during the listing then makes the result look stale, and not fresh.
	if version := w.version.Load(); w.latest == nil || w.latest.version != version {
		nodes, err := ListNodes(ctx, w.reader)
		if err != nil {
			return nil, err
		}
		w.latest = &nodeList{version, nodes}
	}
	return w.latest, nil
}

// ListNodes returns the nodes in a cache that has CacheOptions.
func ListNodes(ctx context.Context, cache client.Reader) ([]topology.Node, error) {
	var list corev1.NodeList
	if err := cache.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing nodes: %w", err)
	}
	nodes := make([]topology.Node, len(list.Items))
	for i := range list.Items {
		nodes[i] = topology.NodeOf(&list.Items[i])
	}
	return nodes, nil
}

// discoverUncached returns the names of the pools that the API server's own nodes give.
func discoverUncached(ctx context.Context, server client.Reader, discovery *v1alpha1.Discovery) (map[string]bool, error) {
	pools := map[string]bool{}
	if discovery == nil {
		return pools, nil
	}
	labelled, err := labels.Parse(discovery.LabelKey)
	if err != nil {
		return nil, err
	}
	return pools, workload.EachMetadata(ctx, server, corev1.SchemeGroupVersion.WithKind("Node"), "", labelled, func(node *metav1.PartialObjectMetadata) {
		for value := range topology.Discover(discovery, []topology.Node{{Name: node.Name, Labels: node.Labels}}) {
			pools[names.Pool(value)] = true
		}
	})
}

func (w *nodeWatch) handler() handler.EventHandler {
	node := func(object client.Object) *topology.Node { return new(topology.NodeOf(object.(*corev1.Node))) }
	return handler.Funcs{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, q queue) {
			if !e.IsInInitialList { // Every set gets a pass at start anyway.
				w.changed(ctx, q, nil, node(e.Object))
			}
		},
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, q queue) { w.changed(ctx, q, node(e.Object), nil) },
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q queue) {
			if before, after := node(e.ObjectOld), node(e.ObjectNew); !before.Equal(*after) { // Most are heartbeats.
				w.changed(ctx, q, before, after)
			}
		},
	}
}

func (w *nodeWatch) changed(ctx context.Context, q queue, before, after *topology.Node) {
	w.version.Add(1)
	var sets v1alpha1.YurtAppSetList
	if err := w.reader.List(ctx, &sets, client.UnsafeDisableDeepCopy); err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Cannot tell which sets a node's change concerns")
		return
	}
	for i := range sets.Items {
		if set := &sets.Items[i]; topology.Concerns(&set.Spec.Topology, before, after) {
			q.AddAfter(ctrl.Request{NamespacedName: client.ObjectKeyFromObject(set)}, statusDelay)
		}
	}
}
