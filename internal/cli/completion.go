package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/topology"
)

// Completion offers what it can find, and never complains: an error would land in the middle of a command line.

func offer(words []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, typed) }), cobra.ShellCompDirectiveNoFileComp
}

// completeSets completes a command's first argument.
func completeSets(connection *connection) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return offer(nil, typed)
		}
		var found []string
		apis, _ := connection.servedAPIs()
		for _, api := range apis {
			var sets v1alpha1.YurtAppSetList
			if c, err := connection.client(api); err == nil && c.List(cmd.Context(), &sets, client.InNamespace(connection.namespace())) == nil {
				for i := range sets.Items {
					found = append(found, sets.Items[i].Name)
				}
			}
		}
		return offer(found, typed)
	}
}

// completePools completes --pool, from the set that the first argument names, or else from those in the input.
func completePools(cmd *cobra.Command, connection *connection, input *inputFlags) {
	_ = cmd.RegisterFlagCompletionFunc("pool", func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		var found []string
		add := func(set *v1alpha1.YurtAppSet, nodes []topology.Node) {
			for _, pool := range topology.Resolve(&set.Spec, nodes).Pools {
				found = append(found, pool.Name)
			}
		}
		if input.given() {
			sets, _ := input.readSets(strings.NewReader(""))
			for _, d := range sets {
				if set, _ := d.decodeSet(cmd.Context(), connection); set != nil {
					add(set, nil)
				}
			}
		} else if len(args) > 0 {
			if t, err := connect(cmd.Context(), connection, genericiooptions.IOStreams{}, args[0]); err == nil {
				if set, err := t.get(cmd.Context()); err == nil {
					nodes, _ := nodesFor(cmd.Context(), t.client, set)
					add(set, nodes)
				}
			}
		}
		return offer(found, typed)
	})
}
