package main

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/test/cluster"
)

// withControllers measures a set whose workloads have pods, and so a status that keeps changing.
func (b *bench) withControllers() {
	const pools = 200
	f := b.newFleet(b.newNamespace(), "till", pools)
	f.set.Spec.Rollout = &v1alpha1.Rollout{
		MaxConcurrent: new(intstr.FromString("10%")), Waves: []v1alpha1.Wave{{Name: "canary", PoolChoice: v1alpha1.PoolChoice{Pools: []string{"site-0000"}}}},
	}
	var nodes []cluster.Node
	for i, pool := range f.set.Spec.Topology.Pools {
		nodes = append(nodes, cluster.Node{Name: fmt.Sprint("node-", i), Labels: map[string]string{siteLabel: pool.Name}})
	}
	check(b.cluster.AddNodes(b.ctx, nodes...))
	b.restartOperator(f.set.Namespace)

	for _, phase := range []struct {
		what   string
		change func() error
	}{
		{"being created", f.create},
		{"in a rollout", f.release(1)},
	} {
		earlier := len(b.writes(f.set.Namespace, "yurtappsets"))
		b.profiled("controllers", 10, func() {
			check(phase.change())
			must(b.cluster.Kubectl().Run(b.ctx, "", "wait", "yas/till", "-n", f.set.Namespace, "--for=condition=Ready", "--timeout=10m"))
		})
		b.awaitRest()
		writes := b.writes(f.set.Namespace, "yurtappsets")[earlier:]
		span := writes[len(writes)-1].Sub(writes[0]).Seconds()
		b.report(fmt.Sprintf("status writes a second, %d pools %s", pools, phase.what), float64(len(writes)-1)/span, 1, "", "%d writes in %.1f s", len(writes), span)
	}
	b.report("pools rendered for their workloads' status", b.metric("poolpatch_rendered_pools_total")-3*pools, 0, "",
		"beyond once for each release, and once more for the one being left; in %g passes", b.metric("controller_runtime_reconcile_total"))

	const rest = 30 * time.Second
	writes, cpu := len(b.writes(f.set.Namespace, "")), b.cpuSeconds()
	<-time.After(rest)
	b.report("writes at rest", float64(len(b.writes(f.set.Namespace, ""))-writes), 0, "", "in %s", rest)
	b.report("CPU at rest", 100*(b.cpuSeconds()-cpu)/rest.Seconds(), 1, "% of a core", "in %s", rest)
}
