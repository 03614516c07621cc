package e2e

import (
	"cmp"
	"fmt"
	"strings"
)

// set is a manifest with the parts that specs vary. Each is the inside of a YAML flow mapping.
type set struct {
	Name        string // "web" if empty
	Annotations string
	Template    string // "deploymentTemplate" if empty
	Metadata    string // of the workload
	Spec        string // of the workload
	PodMetadata string
	Pod         string
	Image       string // the -image flag if empty
	Container   string // of the container "app"
	Sidecar     string // a second container
	Pools       []string
	Topology    string
	More        string // of the set's spec
}

func mapping(fields ...string) string {
	var given []string
	for _, field := range fields {
		if field != "" {
			given = append(given, field)
		}
	}
	return "{" + strings.Join(given, ", ") + "}"
}

func (s set) String() string {
	containers := mapping("name: app", fmt.Sprintf("image: %q", cmp.Or(s.Image, *image)), s.Container)
	if s.Sidecar != "" {
		containers += ", " + mapping(s.Sidecar)
	}
	pod := mapping("metadata: "+mapping(s.PodMetadata), "spec: "+mapping("terminationGracePeriodSeconds: 1", "containers: ["+containers+"]", s.Pod))
	workload := mapping("metadata: "+mapping(s.Metadata), "spec: "+mapping("template: "+pod, s.Spec))
	pools := make([]string, len(s.Pools))
	for i, pool := range s.Pools {
		pools[i] = mapping(pool)
	}
	name := cmp.Or(s.Name, "web")
	return fmt.Sprintf("apiVersion: apps.openyurt.io/v1alpha1\nkind: YurtAppSet\nmetadata: %s\nspec: %s\n",
		mapping("name: "+name, "annotations: "+mapping(s.Annotations)),
		mapping(
			fmt.Sprintf("selector: {matchLabels: {app: %.20s}}", name),
			"workloadTemplate: "+mapping(cmp.Or(s.Template, "deploymentTemplate")+": "+workload),
			"topology: "+mapping("pools: ["+strings.Join(pools, ", ")+"]", s.Topology),
			s.More))
}

// podPatch is a pool's patch of its pod spec.
func podPatch(fields string) string { return "patch: {spec: {template: {spec: {" + fields + "}}}}" }

// appPatch is a pool's patch of the container "app".
func appPatch(fields string) string { return podPatch("containers: [{name: app, " + fields + "}]") }

// newImage is a pool's patch to the -other-image flag.
func newImage() string { return appPatch(fmt.Sprintf("image: %q", *otherImage)) }

// onNodes is a pool's term for the nodes that have a label.
func onNodes(key, value string) string {
	return fmt.Sprintf("nodeSelectorTerm: {matchExpressions: [{key: %s, operator: In, values: [%s]}]}", key, value)
}

// pools returns plain pools with one pod each.
func pools(names ...string) []string {
	list := make([]string, len(names))
	for i, name := range names {
		list[i] = "name: " + name + ", replicas: 1"
	}
	return list
}
