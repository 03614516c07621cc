package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/poolpatch/poolpatch/pkg/overlay"
	"github.com/poolpatch/poolpatch/pkg/render"
	"github.com/poolpatch/poolpatch/pkg/topology"
)

type renderOptions struct {
	reporter
	connection *connection
	input      inputFlags
	pool       string
	output     outputFlag

	nodes     []topology.Node
	poolsSeen []string
}

func newRenderCommand(connection *connection, streams genericiooptions.IOStreams) *cobra.Command {
	o := &renderOptions{reporter: reporter{IOStreams: streams}, connection: connection}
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
			if err := errors.Join(o.output.validate(), o.input.validate()); err != nil {
				return err
			}
			return o.run(cmd.Context())
		},
	}
	o.input.bind(cmd)
	o.input.bindNodes(cmd)
	o.output.bind(cmd)
	cmd.Flags().StringVar(&o.pool, "pool", "", "Render only the pool of this name")
	completePools(cmd, connection, &o.input)
	return cmd
}

func (o *renderOptions) run(ctx context.Context) (err error) {
	if o.nodes, err = o.input.readNodes(o.In); err != nil {
		return err
	}
	sets, errs := o.input.readSets(o.In)
	for _, err := range errs {
		o.fail("%v", err)
	}
	var objects []printable
	for _, set := range sets {
		objects = append(objects, o.render(ctx, set)...)
	}

	if !o.failed && o.pool != "" && !slices.Contains(o.poolsSeen, o.pool) {
		o.fail("no set in the input has a pool named %q%s", o.pool, overlay.DidYouMean(o.pool, o.poolsSeen))
	}
	if err := printObjects(o.Out, o.output.format, objects); err != nil {
		return err
	}
	return o.result()
}

// render returns the objects of the pools that render. As in a cluster, one pool's error stops no other.
func (o *renderOptions) render(ctx context.Context, d document) []printable {
	set, errs := d.decodeSet(ctx, o.connection)
	for _, err := range errs {
		o.fail("%s: %v", d, err)
	}
	if set == nil {
		return nil
	}

	if set.Spec.Topology.Discovery != nil && o.input.nodesFile == "" {
		o.warn("%s: discovered pools are left out; give --nodes FILE to see them", d)
	}
	result := render.Render(render.Input{Set: set, Nodes: o.nodes})
	unasked := func(finding render.Finding) bool { return !o.concerns(finding.Pool) }
	for _, line := range render.Summarize(slices.DeleteFunc(result.AllWarnings(), unasked)) {
		o.warn("%s: %s", d, line)
	}
	for _, finding := range slices.DeleteFunc(result.AllErrors(), unasked) {
		o.fail("%s: %s", d, finding)
	}

	var objects []printable
	for _, pool := range result.Pools {
		if o.poolsSeen = append(o.poolsSeen, pool.Name); !o.concerns(pool.Name) {
			continue
		}
		for _, rendered := range pool.Objects() {
			objects = append(objects, func() *unstructured.Unstructured {
				object := rendered.Decode()
				if d.GetNamespace() == "" && *o.connection.Namespace == "" {
					object.SetNamespace("") // So that the output does not depend on the reader's kubeconfig.
				}
				return object
			})
		}
	}
	return objects
}

// concerns reports whether a pool, or the whole set for "", is among what was asked for.
func (o *renderOptions) concerns(pool string) bool {
	return o.pool == "" || pool == "" || pool == o.pool
}
