package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/overlay"
	"github.com/poolpatch/poolpatch/pkg/render"
	"github.com/poolpatch/poolpatch/pkg/topology"
)

type renderOptions struct {
	genericiooptions.IOStreams
	connection *genericclioptions.ConfigFlags
	input      inputFlags
	nodesFile  string
	pool       string
	output     string

	nodes     []topology.Node
	failed    bool
	poolsSeen []string
}

func newRenderCommand(connection *genericclioptions.ConfigFlags, streams genericiooptions.IOStreams) *cobra.Command {
	o := &renderOptions{IOStreams: streams, connection: connection}
	cmd := &cobra.Command{
		Use:   "render (-f FILE|DIR|- | -k DIR)",
		Short: "Print the objects that sets give each pool, with no cluster",
		Long: `Print the objects that sets give each pool, with no cluster.

Each set is checked as its CRD would check it, and rendered by the operator's own
code. Other kinds in the input are skipped. Objects go to standard output in pool
order, and warnings and errors to standard error. Any error gives exit code 1.`,
		Example: `  # See what one pool gets
  kubectl yas render -f set.yaml --pool beijing

  # Check an overlay in CI
  kubectl yas render -k overlays/prod >/dev/null

  # Preview discovery
  kubectl get nodes -o yaml | kubectl yas render -f shops.yaml --nodes -

  # Render a set that is in the cluster
  kubectl get yas web -o yaml | kubectl yas render -f -`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := o.validate(); err != nil {
				return err
			}
			return o.run(cmd.Context())
		},
	}
	o.input.bind(cmd)
	cmd.Flags().StringVar(&o.nodesFile, "nodes", "", "A file of Nodes, or - for standard input, to discover pools from")
	cmd.Flags().StringVar(&o.pool, "pool", "", "Render only the pool of this name")
	cmd.Flags().StringVarP(&o.output, "output", "o", "yaml", "yaml for a stream of documents, or json for one List")
	return cmd
}

func (o *renderOptions) validate() error {
	if o.output != "yaml" && o.output != "json" {
		return fmt.Errorf("--output must be yaml or json, not %q", o.output)
	}
	if o.nodesFile == "-" && slices.Contains(o.input.Filenames, "-") {
		return errors.New("only one of -f and --nodes can read standard input")
	}
	return o.input.validate()
}

func (o *renderOptions) run(ctx context.Context) error {
	if o.nodesFile != "" {
		var err error
		if o.nodes, err = readNodes(o.nodesFile, o.In); err != nil {
			return fmt.Errorf("--nodes: %w", err)
		}
	}
	documents, errs := o.input.read(o.In)
	for _, err := range errs {
		o.fail("%v", err)
	}
	sets := slices.DeleteFunc(documents, func(d document) bool { return !d.isSet() })
	var objects []*unstructured.Unstructured
	for _, set := range sets {
		objects = append(objects, o.render(ctx, set)...)
	}

	switch {
	case o.failed:
	case len(sets) == 0:
		o.fail("the input has no %s", v1alpha1.Kind)
	case o.pool != "" && !slices.Contains(o.poolsSeen, o.pool):
		o.fail("no set in the input has a pool named %q%s", o.pool, overlay.DidYouMean(o.pool, o.poolsSeen))
	}
	if err := printObjects(o.Out, o.output, objects); err != nil {
		return err
	}
	if o.failed {
		return errReported
	}
	return nil
}

// render returns the objects of the pools that render. As in a cluster, one pool's error stops no other.
func (o *renderOptions) render(ctx context.Context, d document) []*unstructured.Unstructured {
	where := fmt.Sprintf("%s: set %s", d.source, d.GetName())
	set, errs := d.decodeSet(ctx, o.connection)
	for _, err := range errs {
		o.fail("%s: %v", where, err)
	}
	if set == nil {
		return nil
	}

	if set.Spec.Topology.Discovery != nil && o.nodesFile == "" {
		fmt.Fprintf(o.ErrOut, "warning: %s: discovered pools are left out; give --nodes FILE to see them\n", where)
	}
	result := render.Render(render.Input{Set: set, Nodes: o.nodes})
	unasked := func(finding render.Finding) bool { return !o.concerns(finding.Pool) }
	for _, line := range render.Summarize(slices.DeleteFunc(result.AllWarnings(), unasked)) {
		fmt.Fprintf(o.ErrOut, "warning: %s: %s\n", where, line)
	}
	for _, finding := range slices.DeleteFunc(result.AllErrors(), unasked) {
		o.fail("%s: %s", where, finding)
	}

	var objects []*unstructured.Unstructured
	for _, pool := range result.Pools {
		if o.poolsSeen = append(o.poolsSeen, pool.Name); !o.concerns(pool.Name) {
			continue
		}
		for _, rendered := range pool.Objects() {
			object := rendered.Decode()
			if d.GetNamespace() == "" && *o.connection.Namespace == "" {
				object.SetNamespace("") // So that the output does not depend on the reader's kubeconfig.
			}
			objects = append(objects, object)
		}
	}
	return objects
}

// concerns reports whether a pool, or the whole set for "", is among what was asked for.
func (o *renderOptions) concerns(pool string) bool {
	return o.pool == "" || pool == "" || pool == o.pool
}

func (o *renderOptions) fail(format string, args ...any) {
	o.failed = true
	fmt.Fprintf(o.ErrOut, "error: "+format+"\n", args...)
}
