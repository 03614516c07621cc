package importer

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/poolpatch/poolpatch/pkg/overlay"
)

var requiredAffinity = []string{"affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution"}

func (s *site) pod() overlay.Object { return overlay.Lookup(s.content, "spec", "template", "spec") }

// onlyTerm returns the pods' required node affinity, if that is one term. More are alternatives, which a pool cannot have.
func (s *site) onlyTerm() overlay.Object {
	if terms := overlay.ListAt(overlay.Lookup(s.pod(), requiredAffinity...), "nodeSelectorTerms"); len(terms) == 1 {
		return terms[0].(overlay.Object)
	}
	return nil
}

// takePlacement moves into each pool the node selectors, affinity and tolerations that not all the workloads have.
func takePlacement(sites []*site) error {
	expressions := takeTails(sites, (*site).onlyTerm, "matchExpressions")
	fields := takeTails(sites, (*site).onlyTerm, "matchFields")
	tolerations := takeTails(sites, (*site).pod, "tolerations")
	shared := overlay.Object{}
	for key, value := range overlay.Lookup(sites[0].pod(), "nodeSelector") {
		if len(sites) > 1 && !slices.ContainsFunc(sites, func(s *site) bool { return overlay.Lookup(s.pod(), "nodeSelector")[key] != value }) {
			shared[key] = value
		}
	}
	for i, s := range sites {
		if len(expressions[i])+len(fields[i]) > 0 && len(s.onlyTerm()) == 0 {
			delete(overlay.Lookup(s.pod(), requiredAffinity...), "nodeSelectorTerms")
			overlay.Prune(s.pod(), requiredAffinity...)
		}
		selector := overlay.Lookup(s.pod(), "nodeSelector")
		for _, key := range slices.Sorted(maps.Keys(selector)) {
			if shared[key] == nil {
				expressions[i] = append(expressions[i], overlay.Object{"key": key, "operator": string(corev1.NodeSelectorOpIn), "values": []any{selector[key]}})
				delete(selector, key)
			}
		}
		overlay.Prune(s.pod(), "nodeSelector")
		placement := overlay.Object{"tolerations": tolerations[i], "nodeSelectorTerm": overlay.Object{"matchExpressions": expressions[i], "matchFields": fields[i]}}
		name, replicas := s.pool.Name, s.pool.Replicas
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(placement, &s.pool); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		s.pool.Name, s.pool.Replicas = name, replicas
	}
	return nil
}

// takeTails cuts a list in each site down to the start that all share, and returns
// the rest of each. Rendering appends a pool's entries, so that gives the same order.
func takeTails(sites []*site, holder func(*site) overlay.Object, field string) [][]any {
	first := overlay.ListAt(holder(sites[0]), field)
	shared := 0
	for len(sites) > 1 && shared < len(first) && !slices.ContainsFunc(sites, func(s *site) bool {
		list := overlay.ListAt(holder(s), field)
		return shared >= len(list) || !reflect.DeepEqual(list[shared], first[shared])
	}) {
		shared++
	}
	tails := make([][]any, len(sites))
	for i, s := range sites {
		if list := overlay.ListAt(holder(s), field); len(list) > shared {
			tails[i] = slices.Clone(list[shared:])
			if holder(s)[field] = list[:shared]; shared == 0 {
				delete(holder(s), field)
			}
		}
	}
	return tails
}
