package render

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/overlay"
	"github.com/poolpatch/poolpatch/pkg/topology"
)

// place holds the pods to the pool's nodes, and lets them tolerate those nodes.
func (d *draft) place(spec *v1alpha1.Pool) {
	pod := overlay.Ensure(d.object, "spec", "template", "spec")
	for i := range spec.Tolerations {
		toleration := toObject(&spec.Tolerations[i])
		if list := overlay.ListAt(pod, "tolerations"); !slices.ContainsFunc(list, func(other any) bool { return sameToleration(other, toleration) }) {
			pod["tolerations"] = append(list, toleration)
		}
	}

	term := spec.NodeSelectorTerm
	if topology.IsEmpty(term) {
		return
	}
	if _, err := nodeaffinity.NewNodeSelector(&corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}}); err != nil {
		d.fail(SourceNodeSelectorTerm, "", "%s", strings.ReplaceAll(err.Error(), "nodeSelectorTerms[0].", ""))
	}
	if name, _ := pod["nodeName"].(string); name != "" {
		d.warn(SourceNodeSelectorTerm, "", "the pods have a nodeName, and node %q will refuse them unless it is in this pool", name)
	}
	// Terms are ORed, so the pool's requirements must be in every one of them.
	required := overlay.Ensure(pod, "affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution")
	if len(overlay.ListAt(required, "nodeSelectorTerms")) == 0 {
		required["nodeSelectorTerms"] = []any{overlay.Object{}}
	}
	for _, existing := range overlay.ListAt(required, "nodeSelectorTerms") {
		for field, requirements := range toObject(&term) {
			target := existing.(overlay.Object)
			target[field] = appendMissing(overlay.ListAt(target, field), requirements.([]any))
		}
	}
}

func appendMissing(list, more []any) []any {
	for _, entry := range more {
		if !slices.ContainsFunc(list, func(other any) bool { return reflect.DeepEqual(other, entry) }) {
			list = append(list, entry)
		}
	}
	return list
}

// sameToleration compares as Kubernetes does: a missing field is an empty one, and no operator means Equal.
func sameToleration(a, b any) bool {
	essence := func(value any) [5]string {
		object, _ := value.(overlay.Object)
		var fields [5]string
		for i, name := range []string{"operator", "key", "value", "effect", "tolerationSeconds"} {
			if object[name] != nil {
				fields[i] = fmt.Sprint(object[name])
			}
		}
		if fields[0] == "" {
			fields[0] = string(corev1.TolerationOpEqual)
		}
		return fields
	}
	return essence(a) == essence(b)
}

// sharedTerms warns of pools with the same term, which is usually a copy that was not edited.
func sharedTerms(pools []topology.Pool) []Finding {
	var found findings
	first := map[string]string{}
	for _, pool := range pools {
		if topology.IsEmpty(pool.NodeSelectorTerm) {
			continue
		}
		key := pool.NodeSelectorTerm.String()
		if other, seen := first[key]; !seen {
			first[key] = pool.Name
		} else if other != pool.Name {
			found.pool = pool.Name
			found.warn(SourceNodeSelectorTerm, "", "is the same as that of pool %s, so both run on the same nodes", other)
		}
	}
	return found.warnings
}
