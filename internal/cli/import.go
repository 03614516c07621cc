package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/importer"
	"github.com/poolpatch/poolpatch/pkg/names"
)

type importOptions struct {
	reporter
	connection     *connection
	input          inputFlags
	name, selector string
	output         outputFlag
	adopt          bool
}

func newImportCommand(connection *connection, streams genericiooptions.IOStreams) *cobra.Command {
	o := &importOptions{reporter: reporter{IOStreams: streams}, connection: connection}
	cmd := &cobra.Command{
		Use:   "import (-f FILE|DIR|- | -k DIR | -l SELECTOR)",
		Short: "Make one set of workloads that are nearly alike",
		Long: `Print one set for Deployments, StatefulSets or DaemonSets that are nearly alike.

The template has what they share, and each becomes a pool with the smallest patch.
Node selectors, affinity and tolerations that differ become the pools' placement.

With --adopt, the live workloads are annotated so that the set, once you apply it,
takes them over. They keep their names, and their pods keep running.`,
		Example: `  # From files
  kubectl yas import -f deploy/ --name till >till.yaml

  # From the cluster, without a restart
  kubectl yas import -l app=till --adopt >till.yaml
  kubectl yas diff -f till.yaml
  kubectl apply -f till.yaml`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := o.validate(); err != nil {
				return err
			}
			return o.run(cmd.Context())
		},
	}
	o.input.bind(cmd)
	o.output.bind(cmd)
	cmd.Flags().StringVarP(&o.selector, "selector", "l", "", "Import the workloads in the cluster whose labels match")
	cmd.Flags().StringVar(&o.name, "name", "", "The set's name. By default, what the workloads' names have in common")
	cmd.Flags().BoolVar(&o.adopt, "adopt", false, "Annotate the live workloads, for the set to take them over")
	return cmd
}

func (o *importOptions) validate() error {
	if (o.selector != "") == o.input.given() {
		return errors.New("give one of -f FILE, -k FOLDER and -l SELECTOR")
	} else if o.selector == "" {
		return errors.Join(o.input.validate(), o.output.validate())
	}
	return o.output.validate()
}

func (o *importOptions) run(ctx context.Context) (err error) {
	var c client.Client
	api := cmp.Or(o.connection.api, v1alpha1.GroupVersion)
	if o.selector != "" || o.adopt {
		if api, err = o.connection.apiForNewSets(); err != nil {
			return err
		}
		if c, err = o.connection.client(api); err != nil {
			return err
		}
	}
	workloads, err := o.read(ctx, c)
	if err != nil {
		return err
	}
	result, err := importer.Import(o.name, workloads)
	if err != nil {
		return err
	}
	set := result.Set
	if set.APIVersion = api.String(); o.adopt {
		set.Spec.PoolRemoval.Policy = v1alpha1.RemovalOrphan // What the set did not make, it does not delete.
	}
	object, errs := o.connection.checked(ctx, set)
	if errs != nil {
		return fmt.Errorf("the set would be refused: %w", errors.Join(errs...))
	}
	for _, note := range result.Notes {
		o.warn("%s", note)
	}
	if !o.adopt {
		o.warn("the set makes workloads of its own; to have it take over those that are running, give --adopt")
	} else if err := o.offer(ctx, c, set, workloads); err != nil {
		return err
	}
	return o.output.printSets(o.Out, object)
}

func (o *importOptions) read(ctx context.Context, c client.Client) ([]*unstructured.Unstructured, error) {
	var workloads []*unstructured.Unstructured
	if o.selector == "" {
		documents, errs := o.input.read(o.In)
		for _, d := range documents {
			if importer.IsWorkload(d.Unstructured) {
				workloads = append(workloads, d.Unstructured)
			} else {
				o.warn("%s: %s %s is no workload, and is left out", d.source, d.GetKind(), d.GetName())
			}
		}
		return workloads, errors.Join(errs...)
	}
	selector, err := labels.Parse(o.selector)
	if err != nil {
		return nil, fmt.Errorf("--selector: %w", err)
	}
	for _, kind := range []v1alpha1.TemplateType{v1alpha1.DeploymentTemplateType, v1alpha1.StatefulSetTemplateType, v1alpha1.DaemonSetTemplateType} {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind(string(kind) + "List"))
		if err := c.List(ctx, list, client.InNamespace(o.connection.namespace()), client.MatchingLabelsSelector{Selector: selector}); err != nil {
			return nil, err
		}
		for i := range list.Items {
			workloads = append(workloads, &list.Items[i])
		}
	}
	return workloads, nil
}

// offer annotates each live workload for its pool. It checks them all before it changes any.
func (o *importOptions) offer(ctx context.Context, c client.Client, set *v1alpha1.YurtAppSet, workloads []*unstructured.Unstructured) error {
	live := make([]*metav1.PartialObjectMetadata, len(workloads))
	for i, workload := range workloads {
		live[i] = &metav1.PartialObjectMetadata{}
		live[i].SetGroupVersionKind(workload.GroupVersionKind())
		if err := c.Get(ctx, client.ObjectKey{Namespace: cmp.Or(set.Namespace, o.connection.namespace()), Name: workload.GetName()}, live[i]); err != nil {
			return fmt.Errorf("--adopt: %w; nothing was annotated", err)
		}
		if owner := metav1.GetControllerOf(live[i]); owner != nil {
			o.warn("%s belongs to %s %s, and is not taken over until that is deleted with --cascade=orphan", workload.GetName(), owner.Kind, owner.Name)
		} else if deployer := deployerOf(live[i]); deployer != "" {
			o.warn("%s manages %s; have it let go first, or it will go on writing it, and may delete it", deployer, workload.GetName())
		}
	}
	for i, object := range live {
		value := set.Name + "/" + set.Spec.Topology.Pools[i].Name
		if err := c.Patch(ctx, object, annotationPatch(names.AdoptByAnnotation, &value), fieldManager); err != nil {
			return err
		}
		fmt.Fprintf(o.ErrOut, "%s %s: annotated with %s=%s\n", workloads[i].GetKind(), object.Name, names.AdoptByAnnotation, value)
	}
	return nil
}
