package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/preview"
)

type diffOptions struct {
	reporter
	connection *connection
	input      inputFlags
}

func newDiffCommand(connection *connection, streams genericiooptions.IOStreams) *cobra.Command {
	o := &diffOptions{reporter: reporter{IOStreams: streams}, connection: connection}
	cmd := &cobra.Command{
		Use:   "diff (-f FILE|DIR|- | -k DIR)",
		Short: "Show what applying sets would change in each pool",
		Long: `Show what applying sets would change in each pool, and which pools would restart.

Each change is tried by a dry run on the API server, so its defaults and policies
count, and nothing is written. It needs neither the operator nor its CRD.

The exit code is 0 if no pool's objects would change, 1 if some would, and 2 for an error.`,
		Example: `  # Before a release
  kubectl yas diff -k overlays/prod

  # Before taking over from yurt-app-manager
  kubectl get yas -A -o yaml | kubectl yas diff -f -`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := o.input.validate(); err != nil {
				return err
			}
			return o.run(cmd.Context())
		},
	}
	o.input.bind(cmd)
	return cmd
}

func (o *diffOptions) run(ctx context.Context) error {
	sets, errs := o.input.readSets(o.In)
	for _, err := range errs {
		o.fail("%v", err)
	}
	differs := false
	for _, d := range sets {
		set, errs := d.decodeSet(ctx, o.connection)
		for _, err := range errs {
			o.fail("%s: %v", d, err)
		}
		if set == nil {
			continue
		}
		result, err := o.preview(ctx, set)
		if err != nil {
			o.fail("%s: %v", d, err)
			continue
		}
		for _, warning := range result.Warnings {
			o.warn("%s: %s", d, warning)
		}
		if result.Pools != nil || result.Errors == nil {
			fmt.Fprint(o.Out, result.Text(set.Name))
		}
		for _, failure := range result.Errors {
			o.fail("%s: %s", d, failure)
		}
		differs = differs || result.Differs()
	}
	if differs && !o.failed {
		return errDiffers
	}
	return o.result()
}

func (o *diffOptions) preview(ctx context.Context, set *v1alpha1.YurtAppSet) (*preview.Result, error) {
	api := set.GroupVersionKind().GroupVersion()
	if openYurt, err := o.connection.hasOpenYurt(); err != nil {
		return nil, err
	} else if openYurt && api == v1alpha1.GroupVersion {
		return nil, fmt.Errorf("in this cluster %s is OpenYurt's; to run beside it, write apiVersion: %s", api.Group, v1alpha1.SideBySide)
	}
	c, err := o.connection.client(api)
	if err != nil {
		return nil, err
	}
	server, err := o.connection.discovery()
	if err != nil {
		return nil, err
	}
	nodes, err := nodesFor(ctx, c, set)
	if err != nil {
		return nil, err
	}
	stored := &v1alpha1.YurtAppSet{}
	if err := c.Get(ctx, client.ObjectKeyFromObject(set), stored); apierrors.IsNotFound(err) || meta.IsNoMatchError(err) {
		stored = nil
	} else if err != nil {
		return nil, err
	}
	return preview.Run(ctx, preview.Cluster{Client: c, Schemas: server.OpenAPIV3(), Nodes: nodes}, set, stored)
}
