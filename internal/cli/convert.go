package cli

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/convert"
	"github.com/poolpatch/poolpatch/pkg/render"
)

type convertOptions struct {
	reporter
	connection *connection
	input      inputFlags
	output     outputFlag
}

var nodePoolKind = schema.GroupKind{Group: v1alpha1.GroupVersion.Group, Kind: "NodePool"}

func newConvertCommand(connection *connection, streams genericiooptions.IOStreams) *cobra.Command {
	o := &convertOptions{reporter: reporter{IOStreams: streams}, connection: connection}
	cmd := &cobra.Command{
		Use:   "convert (-f FILE|DIR|- | -k DIR)",
		Short: "Turn OpenYurt's and Kruise's manifests into sets",
		Long: `Print a set for each OpenYurt v1beta1 YurtAppSet, and each UnitedDeployment of
Kruise or of the older OpenYurt. Whatever has no counterpart is named on standard error.

A nodepoolSelector needs the NodePools. They are read from the input if it has any,
and otherwise from the cluster.`,
		Example: `  # From Kruise
  kubectl yas convert -f uniteddeployment.yaml >set.yaml

  # From OpenYurt, to run beside it
  kubectl get yurtappsets.apps.openyurt.io web -o yaml | kubectl yas convert -f - --api-group=apps.poolpatch.dev`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := errors.Join(o.input.validate(), o.output.validate()); err != nil {
				return err
			}
			return o.run(cmd.Context())
		},
	}
	o.input.bind(cmd)
	o.output.bind(cmd)
	return cmd
}

func (o *convertOptions) run(ctx context.Context) error {
	documents, errs := o.input.read(o.In)
	for _, err := range errs {
		o.fail("%v", err)
	}
	var sources []document
	given := map[string]map[string]string{}
	for _, d := range documents {
		switch {
		case d.GroupVersionKind().GroupKind() == nodePoolKind:
			given[d.GetName()] = d.GetLabels()
		case convert.Converts(d.Unstructured):
			sources = append(sources, d)
		default:
			o.warn("%s: %s %s needs no converting, and is left out", d.source, d.GetKind(), d.GetName())
		}
	}
	nodePools := sync.OnceValues(func() (map[string]map[string]string, error) {
		if len(given) > 0 {
			return given, nil
		}
		return o.listNodePools(ctx)
	})
	var sets []*unstructured.Unstructured
	for _, d := range sources {
		if set := o.convert(ctx, d, nodePools); set != nil {
			sets = append(sets, set)
		}
	}
	if sources == nil && !o.failed {
		o.fail("the input has no YurtAppSet and no UnitedDeployment")
	}
	if err := o.output.printSets(o.Out, sets...); err != nil {
		return err
	}
	return o.result()
}

// convert returns even a set that has errors, since that is easier to mend than to write.
func (o *convertOptions) convert(ctx context.Context, d document, nodePools convert.NodePools) *unstructured.Unstructured {
	result, err := convert.Convert(d.Unstructured, nodePools)
	if err != nil {
		o.fail("%s: %v", d, err)
		return nil
	}
	result.Set.APIVersion = cmp.Or(o.connection.api, v1alpha1.GroupVersion).String()
	for _, note := range result.Notes {
		o.warn("%s: %s", d, note)
	}
	set, errs := o.connection.checked(ctx, result.Set)
	for _, err := range errs {
		o.fail("%s: once converted: %v", d, err)
	}
	if errs == nil {
		rendered := render.Render(render.Input{Set: result.Set})
		for _, line := range render.Summarize(rendered.AllWarnings()) {
			o.warn("%s: once converted: %s", d, line)
		}
		for _, line := range render.Summarize(rendered.AllErrors()) {
			o.fail("%s: once converted: %s", d, line)
		}
	}
	return set
}

func (o *convertOptions) listNodePools(ctx context.Context) (map[string]map[string]string, error) {
	c, err := o.connection.client(v1alpha1.GroupVersion)
	if err != nil {
		return nil, err
	}
	mapping, err := c.RESTMapper().RESTMapping(nodePoolKind)
	if err != nil {
		return nil, err
	}
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(mapping.GroupVersionKind.GroupVersion().WithKind(nodePoolKind.Kind + "List"))
	if err := c.List(ctx, &list); err != nil {
		return nil, err
	}
	found := map[string]map[string]string{}
	for i := range list.Items {
		found[list.Items[i].Name] = list.Items[i].Labels
	}
	return found, nil
}
