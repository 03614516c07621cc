package render

import (
	"crypto/sha256"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/names"
	"github.com/poolpatch/poolpatch/pkg/topology"
)

// Cache renders one set again and again, and only those pools for which something
// has changed. Its results share their objects. The zero value is ready to use.
type Cache struct {
	pools map[fingerprint]*Pool
	// Fresh counts the pools that the last call had to render.
	Fresh int
}

// Render returns what the function Render would.
func (c *Cache) Render(in Input) *Result { return renderAll(in, c) }

// turnOver returns, for each pool, the last one that was rendered from the same inputs, or nil.
// From then on the cache holds the pools of next.
func (c *Cache) turnOver(r *renderer, pools []topology.Pool, next *Result) []*Pool {
	earlier := make([]*Pool, len(pools))
	if c == nil {
		return earlier
	}
	last := c.pools
	c.pools, c.Fresh = make(map[fingerprint]*Pool, len(pools)), len(pools)
	for i, inputs := range r.fingerprints(pools) {
		// One that has no objects is not reused, since the cause may have lain outside it.
		if pool := last[inputs]; pool != nil && pool.Rendered() {
			earlier[i] = pool
			c.Fresh--
		}
		c.pools[inputs] = &next.Pools[i]
	}
	return earlier
}

// SameAnnotations reports whether two versions of a set's annotations render alike.
func SameAnnotations(a, b map[string]string) bool {
	return a[names.AllowUnknownFieldsAnnotation] == b[names.AllowUnknownFieldsAnnotation] && a[corev1.LastAppliedConfigAnnotation] == b[corev1.LastAppliedConfigAnnotation]
}

// fingerprint is a hash of all that one pool is rendered from. It is never stored.
type fingerprint [sha256.Size]byte

func fingerprintOf(inputs ...any) fingerprint {
	data, _ := json.Marshal(inputs) // It came from JSON.
	return sha256.Sum256(data)
}

func (r *renderer) fingerprints(pools []topology.Pool) []fingerprint {
	// Whatever is not taken out here counts for every pool, so a new field of the API cannot be forgotten.
	spec := r.set.Spec
	spec.Topology.Pools, spec.Replicas, spec.Overlays = nil, nil, nil
	shared := fingerprintOf(spec, r.set.Spec.Replicas != nil, r.set.APIVersion, r.set.Namespace, r.set.Name, r.set.UID, r.set.Annotations[names.AllowUnknownFieldsAnnotation])

	overlays := make(map[*v1alpha1.Overlay]fingerprint, len(r.set.Spec.Overlays))
	for i := range r.set.Spec.Overlays {
		o := r.set.Spec.Overlays[i]
		o.PoolChoice = v1alpha1.PoolChoice{}
		overlays[&r.set.Spec.Overlays[i]] = fingerprintOf(o)
	}
	ownVars := make(map[string]map[string]string, len(r.set.Spec.Topology.Pools))
	for _, pool := range r.set.Spec.Topology.Pools {
		ownVars[pool.Name] = pool.Vars
	}

	prints := make([]fingerprint, len(pools))
	for i, pool := range pools {
		layers := append(make([]byte, 0, sha256.Size*(1+len(pool.Overlays))), shared[:]...)
		for _, o := range pool.Overlays {
			inputs := overlays[o]
			layers = append(layers, inputs[:]...)
		}
		pool.Overlays, pool.Vars = nil, ownVars[pool.Name] // The inherited ones are in layers, and may be large.
		prints[i] = fingerprintOf(layers, pool, r.adopted[pool.Name])
	}
	return prints
}
