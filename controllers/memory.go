package controllers

import (
	"reflect"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/apply"
	"github.com/poolpatch/poolpatch/internal/metrics"
	"github.com/poolpatch/poolpatch/internal/revision"
	"github.com/poolpatch/poolpatch/internal/status"
	"github.com/poolpatch/poolpatch/pkg/render"
	"github.com/poolpatch/poolpatch/pkg/topology"
)

// memory is what one set's passes keep for each other. It only saves work:
// whatever must survive a restart is in the cluster. A set has one pass at a
// time, so it needs no lock.
type memory struct {
	uid     types.UID
	objects apply.Memory
	status  status.Memory
	renders render.Cache

	// rendered is the result for this generation, these annotations, sites and adopted workloads.
	rendered    *render.Result
	generation  int64
	annotations map[string]string
	sites       topology.Sites
	adopted     map[string]render.Identity
	// nodes is the list that the sites were found in.
	nodes *nodeList
	// These are worked out with rendered: its revision's name, and how each of its pools' nodes stand.
	revision string
	presence []topology.Presence
	// older has the pools of older revisions, by revision and name, as far as they have been needed.
	older  map[string]map[string]*render.Pool
	search search
	// inspections are by pool.
	inspections map[string]inspection

	// timedSince is when timedGeneration was first seen, until it has been Ready.
	timedGeneration int64
	timedSince      time.Time
}

// render renders the set, unless it is as it was. Most passes are for a workload's status.
func (m *memory) render(set *v1alpha1.YurtAppSet, nodes *nodeList, adopted map[string]render.Identity) {
	edited := m.rendered == nil || m.generation != set.Generation || !render.SameAnnotations(m.annotations, set.Annotations)
	stale := edited || !reflect.DeepEqual(m.adopted, adopted)
	if edited || m.nodes != nodes {
		sites := topology.Discover(set.Spec.Topology.Discovery, nodes.nodes)
		stale = stale || !reflect.DeepEqual(m.sites, sites)
		m.sites = sites
	}
	if edited {
		m.revision = revision.Name(set)
	}
	if stale {
		m.rendered = m.renders.Render(render.Input{Set: set, Nodes: nodes.nodes, Adopted: adopted})
		m.older = map[string]map[string]*render.Pool{}
		metrics.Rendered(m.renders.Fresh)
	}
	if stale || m.nodes != nodes {
		terms := make([]corev1.NodeSelectorTerm, len(m.rendered.Pools))
		for i := range terms {
			terms[i] = m.rendered.Pools[i].Term
		}
		m.presence = topology.Survey(terms, nodes.nodes)
	}
	m.generation, m.annotations, m.nodes, m.adopted = set.Generation, set.Annotations, nodes, adopted
}

type memories struct {
	mu   sync.Mutex
	sets map[client.ObjectKey]*memory
}

func (m *memories) of(set *v1alpha1.YurtAppSet) *memory {
	m.mu.Lock()
	defer m.mu.Unlock()
	key := client.ObjectKeyFromObject(set)
	if known := m.sets[key]; known != nil && known.uid == set.UID {
		return known
	}
	if m.sets == nil {
		m.sets = map[client.ObjectKey]*memory{}
	}
	m.sets[key] = &memory{uid: set.UID}
	return m.sets[key]
}

func (m *memories) forget(key client.ObjectKey) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.sets, key)
	metrics.Forget(key)
}
