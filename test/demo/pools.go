package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/names"
)

// printPools prints each pool's workload, and the images and nodes that its pods really have.
func printPools(ctx context.Context, c client.Client) error {
	var set v1alpha1.YurtAppSet
	if err := c.Get(ctx, client.ObjectKey{Namespace: "default", Name: setName}, &set); err != nil {
		return err
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "POOL\tWORKLOAD\tREADY\tMEMORY\tNODES\tIMAGES")
	for _, pool := range set.Status.Pools {
		var pods corev1.PodList
		if err := c.List(ctx, &pods, client.InNamespace(set.Namespace), client.MatchingLabels{names.PoolLabel: pool.Name}); err != nil {
			return err
		}
		var images, nodes, memory []string
		for _, pod := range pods.Items {
			nodes = append(nodes, pod.Spec.NodeName)
			memory = append(memory, pod.Spec.Containers[0].Resources.Limits.Memory().String())
			for _, container := range pod.Spec.Containers {
				images = append(images, container.Image)
			}
		}
		fmt.Fprintf(table, "%s\t%s\t%d/%d\t%s\t%s\t%s\n",
			pool.Name, pool.Workload, pool.ReadyReplicas, pool.Replicas, distinct(memory), distinct(nodes), distinct(images))
	}
	return table.Flush()
}

func distinct(values []string) string {
	slices.Sort(values)
	return strings.Join(slices.Compact(values), ",")
}
