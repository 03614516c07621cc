package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/poolpatch/poolpatch/internal/pooledit"
)

// keysOptions are those of annotate and label, which differ only in the field that they edit.
type keysOptions struct {
	*editOptions
	keys pooledit.Keys
	list bool
	done string
}

func newAnnotateCommand(connection *connection, streams genericiooptions.IOStreams) *cobra.Command {
	return newKeysCommand(connection, streams, "annotate", "annotations", "annotated", `  # Note a ticket on one pool's workload
  kubectl yas annotate till --pool shop-007 example.com/ticket=OPS-12

  # Restart the pods of every northern pool
  kubectl yas annotate till -l region=north --pods --overwrite example.com/restart="$(date +%s)"

  # Take out an annotation, even one that the template gives
  kubectl yas annotate till --pool shop-007 example.com/ticket-`)
}

func newLabelCommand(connection *connection, streams genericiooptions.IOStreams) *cobra.Command {
	return newKeysCommand(connection, streams, "label", "labels", "labeled", `  # Label one pool's pods
  kubectl yas label till --pool shop-007 --pods tier=pilot

  # See the labels of every pool's workload
  kubectl yas label till --all --list

  # Edit a file, and not the cluster
  kubectl yas label --local -f till.yaml --pool shop-007 tier=pilot -o yaml`)
}

func newKeysCommand(connection *connection, streams genericiooptions.IOStreams, verb, field, done, example string) *cobra.Command {
	cmd := &cobra.Command{
		Use:   verb + " (NAME | -f FILE) (--pool POOL | -l SELECTOR | --all) KEY=VALUE... KEY-...",
		Short: "Set or remove " + field + " on some pools' workloads",
		Long: "Set or remove " + field + ` on some pools' workloads, by editing those pools' patches.

A key that has another value needs --overwrite. KEY- also removes a key that the
template or an overlay gives. As anywhere in a patch, $(pool.name) is a variable.`,
		Example: example,
	}
	o := &keysOptions{editOptions: newEditOptions(cmd, connection, streams), keys: pooledit.Keys{Field: field}, done: done}
	cmd.Flags().BoolVar(&o.keys.Pods, "pods", false, "Edit the pod template's, which restarts the pods")
	cmd.Flags().BoolVar(&o.keys.Overwrite, "overwrite", false, "Change keys that already have a value")
	cmd.Flags().BoolVar(&o.list, "list", false, "Print each pool's "+field)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name := ""
		if len(args) > 0 && !pooledit.IsPair(args[0]) {
			name, args = args[0], args[1:]
		}
		if err := o.validate(name, args); err != nil {
			return err
		}
		return o.run(cmd.Context(), name)
	}
	return cmd
}

func (o *keysOptions) validate(name string, pairs []string) error {
	switch {
	case len(pairs) == 0 && !o.list:
		return errors.New("give at least one KEY=VALUE or KEY-, or --list")
	case o.list && *o.printing.OutputFormat != "":
		return errors.New("give --list or --output, not both")
	}
	if err := o.keys.Parse(pairs); err != nil {
		return err
	}
	return o.editOptions.validate(name)
}

func (o *keysOptions) run(ctx context.Context, name string) error {
	result, edited, err := o.edit(ctx, name, &o.keys)
	if err != nil {
		return err
	}
	if !o.list {
		return o.report(result, edited, o.done)
	}
	for _, pool := range result.Pools {
		indent, values := "", o.keys.Of(pool.Workload)
		if len(result.Pools) > 1 {
			fmt.Fprintf(o.Out, "pool %s:\n", pool.Name)
			indent = " "
		}
		for _, key := range slices.Sorted(maps.Keys(values)) {
			fmt.Fprintf(o.Out, "%s%s=%s\n", indent, key, values[key])
		}
	}
	return nil
}
