package apply

import (
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/workload"
	"github.com/poolpatch/poolpatch/pkg/names"
	"github.com/poolpatch/poolpatch/pkg/overlay"
	"github.com/poolpatch/poolpatch/pkg/render"
)

// carryOver edits a manifest's pod template to be like the live one, in the ways
// that nobody asked to have changed and that are not worth a restart. It reports
// whether there were any, and if so marks the manifest.
func carryOver(manifest *unstructured.Unstructured, live client.Object, set *v1alpha1.YurtAppSet) bool {
	running := workload.TemplateOf(live)
	if running == nil {
		return false
	}
	template := overlay.Lookup(manifest.Object, "spec", "template")
	before := overlay.Clone(template)
	carryLabels(overlay.Ensure(template, "metadata", "labels"), running.Labels, render.PoolSelector(set, "").MatchLabels)
	pod := overlay.Ensure(template, "spec")
	carryNodeSelector(pod, &running.Spec)
	carryDefaults(overlay.ListAt(pod, "containers"), running.Spec.Containers, running.Spec.HostNetwork)
	carryDefaults(overlay.ListAt(pod, "initContainers"), running.Spec.InitContainers, running.Spec.HostNetwork)
	if reflect.DeepEqual(before, template) {
		return false
	}
	overlay.Ensure(manifest.Object, "metadata", "annotations")[names.PodsAsAdoptedAnnotation] = "true"
	return true
}

// carryLabels keeps the predecessor's revision label, and holds back those of ours that the pods have done without.
func carryLabels(wanted overlay.Object, running, ours map[string]string) {
	if value, ok := running[names.PredecessorRevisionLabel]; ok && wanted[names.PredecessorRevisionLabel] == nil {
		wanted[names.PredecessorRevisionLabel] = value
	}
	for key := range ours {
		if _, ok := running[key]; !ok {
			delete(wanted, key)
		}
	}
}

// carryNodeSelector leaves as a nodeSelector what the manifest spells as node affinity.
func carryNodeSelector(pod overlay.Object, running *corev1.PodSpec) {
	path := []string{"affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution"}
	required := overlay.Lookup(pod, path...)
	terms := overlay.ListAt(required, "nodeSelectorTerms")
	for key, value := range running.NodeSelector {
		same := func(expression any) bool {
			return reflect.DeepEqual(expression, overlay.Object{"key": key, "operator": "In", "values": []any{value}})
		}
		lacks := func(term any) bool {
			return !slices.ContainsFunc(overlay.ListAt(term.(overlay.Object), "matchExpressions"), same)
		}
		if given := overlay.Lookup(pod, "nodeSelector")[key]; len(terms) == 0 || slices.ContainsFunc(terms, lacks) || given != nil && given != value || requires(running, key) {
			continue
		}
		overlay.Ensure(pod, "nodeSelector")[key] = value
		for _, term := range terms {
			term := term.(overlay.Object)
			if term["matchExpressions"] = slices.DeleteFunc(overlay.ListAt(term, "matchExpressions"), same); len(overlay.ListAt(term, "matchExpressions")) == 0 {
				delete(term, "matchExpressions")
			}
		}
	}
	if len(terms) == 1 && len(terms[0].(overlay.Object)) == 0 {
		delete(required, "nodeSelectorTerms")
		overlay.Prune(pod, path...)
	}
}

// requires reports whether a pod's required node affinity names a label.
func requires(pod *corev1.PodSpec, key string) bool {
	if pod.Affinity == nil || pod.Affinity.NodeAffinity == nil || pod.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return false
	}
	return slices.ContainsFunc(pod.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms, func(term corev1.NodeSelectorTerm) bool {
		return slices.ContainsFunc(term.MatchExpressions, func(r corev1.NodeSelectorRequirement) bool { return r.Key == key })
	})
}

// carryDefaults keeps the two defaults that the API server would not give again:
// a pull policy that went with an earlier image, and the host ports of a host network.
func carryDefaults(containers []any, running []corev1.Container, hostNetwork bool) {
	for _, entry := range containers {
		container := entry.(overlay.Object)
		at := slices.IndexFunc(running, func(c corev1.Container) bool { return c.Name == container["name"] })
		if at < 0 {
			continue
		}
		if policy := running[at].ImagePullPolicy; container["imagePullPolicy"] == nil && policy != corev1.PullNever && policy != defaultPullPolicy(running[at].Image) {
			container["imagePullPolicy"] = string(policy)
		}
		for _, entry := range overlay.ListAt(container, "ports") {
			port := entry.(overlay.Object)
			if hostNetwork && port["hostPort"] == nil && slices.ContainsFunc(running[at].Ports, func(p corev1.ContainerPort) bool { return int64(p.HostPort) == port["containerPort"] }) {
				port["hostPort"] = port["containerPort"]
			}
		}
	}
}

func defaultPullPolicy(image string) corev1.PullPolicy {
	name, _, pinned := strings.Cut(image, "@")
	if _, tag, _ := strings.Cut(name[strings.LastIndex(name, "/")+1:], ":"); tag == "latest" || tag == "" && !pinned {
		return corev1.PullAlways
	}
	return corev1.PullIfNotPresent
}
