package main

import (
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// bystanders measures what the rest of a cluster costs the operator.
func (b *bench) bystanders() {
	const pools, count = 500, 5000
	namespace, release := b.newNamespace(), 0
	f := b.newFleet(namespace, "till", pools)
	b.restartOperator(namespace)
	f.timed(pools, f.create)
	// Each round starts an operator, updates every pool, and adds one: that searches the namespace for a workload to adopt.
	peak := func(name string) float64 {
		var peaks []float64
		for range *rounds {
			release++
			b.restartOperator(namespace)
			b.profiled(name, 3, func() { f.timed(pools+release-1, f.release(release)) })
			f.timed(1, func() error {
				return f.edit("/spec/topology/pools/-", map[string]string{"name": fmt.Sprint("new-", release)})
			})
			b.awaitRest()
			peaks = append(peaks, b.peakMiB())
		}
		b.stopOperator()
		return median(peaks)
	}
	alone := peak("alone")
	check(inParallel(count, func(i int) error { return b.createUnrelated(namespace, i) }))
	crowded := peak("unrelated")
	b.report("memory for 5000 unrelated Deployments and ConfigMaps", crowded-alone, 5, " MiB", "in the set's namespace; from %.1f MiB", alone)
	check(inParallel(count, func(i int) error { return b.cluster.Client.Create(b.ctx, node(i, pools)) }))
	b.report("memory for 5000 nodes", peak("nodes")-crowded, 25, " MiB", "from %.1f MiB", crowded)
}

func (b *bench) createUnrelated(namespace string, i int) error {
	meta := metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprint("other-", i), Labels: map[string]string{"app": fmt.Sprint("other-", i)}}
	if err := b.cluster.Client.Create(b.ctx, &corev1.ConfigMap{ObjectMeta: meta, Data: map[string]string{"config": strings.Repeat("x", 2048)}}); err != nil {
		return err
	}
	return b.cluster.Client.Create(b.ctx, &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: meta.Labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: meta.Labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "other"}}}},
	}})
}

// node has the labels and the list of images that make a real one large.
func node(i, sites int) *corev1.Node {
	name := fmt.Sprintf("node-%04d", i)
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
		siteLabel: fmt.Sprintf("site-%04d", i%sites), corev1.LabelHostname: name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64",
		"beta.kubernetes.io/os": "linux", "beta.kubernetes.io/arch": "amd64", corev1.LabelInstanceTypeStable: "medium",
		corev1.LabelTopologyRegion: fmt.Sprint("region-", i%4), corev1.LabelTopologyZone: fmt.Sprint("zone-", i%12),
	}}}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	for image := range 30 {
		node.Status.Images = append(node.Status.Images, corev1.ContainerImage{Names: []string{fmt.Sprintf("example.com/image-%d@sha256:%064d", image, image)}})
	}
	return node
}

// scaling compares the CPU that creating and then updating takes, at two sizes.
func (b *bench) scaling() {
	cpu := func(sets, pools int) float64 {
		namespace := b.newNamespace()
		b.restartOperator(namespace)
		before := b.cpuSeconds()
		fleets := make([]*fleet, sets)
		for i := range fleets {
			fleets[i] = b.newFleet(namespace, fmt.Sprint("till-", i), pools)
		}
		b.profiled(fmt.Sprintf("%d-sets-of-%d", sets, pools), float64(sets*pools)/100, func() {
			check(inParallel(sets, func(i int) error { return fleets[i].create() }))
			b.awaitRest()
			check(inParallel(sets, func(i int) error { return fleets[i].release(1)() }))
			b.awaitRest()
		})
		used := b.cpuSeconds() - before
		if writes := len(b.writes(namespace, "deployments")); writes < 2*sets*pools {
			check(fmt.Errorf("%d sets of %d pools got only %d writes", sets, pools, writes))
		}
		return used
	}
	few, many := cpu(1, 200), cpu(1, 2000)
	b.report("CPU for 2000 pools, to that for 200", many/few, 12, "", "%.2f s to %.2f s", many, few)
	few, many = cpu(100, 3), cpu(1000, 3)
	b.report("CPU for 1000 sets, to that for 100", many/few, 12, "", "%.2f s to %.2f s, of 3 pools each, in one namespace", many, few)
}
