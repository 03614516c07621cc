package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/pooledit"
)

// editOptions are those that annotate, label and patch share.
type editOptions struct {
	reporter
	connection *connection
	input      inputFlags
	printing   *genericclioptions.PrintFlags

	choice                  pooledit.Choice
	selector                string
	all, local              bool
	dryRun, resourceVersion string
}

// editBackoff outlasts many editors at once, and a status that is written every second.
var editBackoff = wait.Backoff{Steps: 60, Duration: 10 * time.Millisecond, Factor: 1.05, Jitter: 2}

func newEditOptions(cmd *cobra.Command, connection *connection, streams genericiooptions.IOStreams) *editOptions {
	o := &editOptions{reporter: reporter{IOStreams: streams}, connection: connection, printing: genericclioptions.NewPrintFlags("")}
	o.input.bind(cmd)
	o.input.bindNodes(cmd)
	o.printing.AddFlags(cmd)
	flags := cmd.Flags()
	flags.StringSliceVar(&o.choice.Names, "pool", nil, "The pool to edit; it may be given more than once")
	flags.StringVarP(&o.selector, "selector", "l", "", "Edit the pools whose labels match, as in region=north")
	flags.BoolVar(&o.all, "all", false, "Edit every pool")
	flags.BoolVar(&o.local, "local", false, "Edit the set in -f and print it, with no cluster")
	flags.StringVar(&o.dryRun, "dry-run", "none", "client to send nothing, or server to have the edit checked and not stored")
	flags.Lookup("dry-run").NoOptDefVal = "client"
	flags.StringVar(&o.resourceVersion, "resource-version", "", "Edit only if the set still has this resourceVersion")
	cmd.ValidArgsFunction = completeSets(connection)
	completePools(cmd, connection, &o.input)
	return o
}

func (o *editOptions) validate(name string) (err error) {
	switch ways := min(len(o.choice.Names), 1) + min(len(o.selector), 1); {
	case ways == 0 && !o.all, ways > 1, ways > 0 && o.all:
		return errors.New("give one of --pool POOL, -l SELECTOR and --all")
	case !slices.Contains([]string{"none", "client", "server"}, o.dryRun):
		return fmt.Errorf("--dry-run must be none, client or server, not %q", o.dryRun)
	case o.local && !o.input.given():
		return errors.New("--local needs the set in -f FILE")
	case o.local && (o.dryRun == "server" || o.resourceVersion != ""):
		return errors.New("--local asks no server, so it goes with neither --dry-run=server nor --resource-version")
	}
	if len(o.choice.Names) == 0 {
		if o.choice.Selector, err = labels.Parse(o.selector); err != nil {
			return fmt.Errorf("--selector: %w", err)
		}
	}
	if _, err := o.printing.ToPrinter(); err != nil {
		return err
	}
	return o.input.validateOrName(name)
}

// edit makes an edit, and returns the set as that leaves it.
func (o *editOptions) edit(ctx context.Context, name string, edit pooledit.Edit) (result *pooledit.Result, edited *unstructured.Unstructured, err error) {
	if o.local {
		return o.editFile(ctx, name, edit)
	}
	if o.input.given() { // As for kubectl, the file only says which set is meant.
		_, set, err := o.input.readOneSet(ctx, o.connection, o.In, name)
		if err != nil {
			return nil, nil, err
		}
		name, o.connection.api, *o.connection.Namespace = set.Name, set.GroupVersionKind().GroupVersion(), set.Namespace
	}
	t, err := connect(ctx, o.connection, o.IOStreams, name)
	if err != nil {
		return nil, nil, err
	}
	err = retry.OnError(editBackoff, func(err error) bool { return apierrors.IsConflict(err) && o.resourceVersion == "" }, func() error {
		result, edited, err = o.editStored(ctx, t, edit)
		return err
	})
	if err == nil && len(result.Operations) > 0 {
		t.warnIfDeployed(edited)
	}
	return result, edited, err
}

func (o *editOptions) editFile(ctx context.Context, name string, edit pooledit.Edit) (*pooledit.Result, *unstructured.Unstructured, error) {
	d, set, err := o.input.readOneSet(ctx, o.connection, o.In, name)
	if err != nil {
		return nil, nil, err
	}
	nodes, err := o.input.readNodes(o.In)
	if err != nil {
		return nil, nil, err
	}
	result, err := pooledit.Plan(set, nodes, o.choice, edit)
	if err != nil && nodes == nil && set.Spec.Topology.Discovery != nil {
		return nil, nil, fmt.Errorf("%w; to edit a discovered pool, give --nodes FILE", err)
	} else if err != nil {
		return nil, nil, err
	}
	edited, err := patchLocally(d.Unstructured, result.Operations)
	return result, edited, err
}

func (o *editOptions) editStored(ctx context.Context, t *target, edit pooledit.Edit) (*pooledit.Result, *unstructured.Unstructured, error) {
	set, err := t.get(ctx)
	if err != nil {
		return nil, nil, err
	}
	if o.resourceVersion != "" && o.resourceVersion != set.ResourceVersion {
		return nil, nil, fmt.Errorf("set %s has been modified: its resourceVersion is %s, not %s", set.Name, set.ResourceVersion, o.resourceVersion)
	}
	nodes, err := nodesFor(ctx, t.client, set)
	if err != nil {
		return nil, nil, err
	}
	result, err := pooledit.Plan(set, nodes, o.choice, edit)
	if err != nil {
		return nil, nil, err
	}
	edited, err := toUnstructured(set)
	if err != nil {
		return nil, nil, err
	}
	if len(result.Operations) == 0 || o.dryRun == "client" {
		edited, err = patchLocally(edited, result.Operations)
		return result, edited, err
	}
	return result, edited, o.send(ctx, t, edited, result.Operations)
}

// send patches the set, if it is as it was read. The operations name pools by their index.
func (o *editOptions) send(ctx context.Context, t *target, set *unstructured.Unstructured, operations []v1alpha1.JSONPatchOperation) error {
	read := set.GetResourceVersion()
	guard := v1alpha1.JSONPatchOperation{Op: "replace", Path: "/metadata/resourceVersion", Value: fmt.Appendf(nil, "%q", read)}
	body, err := json.Marshal(append([]v1alpha1.JSONPatchOperation{guard}, operations...))
	if err != nil {
		return err
	}
	options := []client.PatchOption{fieldManager}
	if o.dryRun == "server" {
		options = append(options, client.DryRunAll)
	}
	err = t.client.Patch(ctx, set, client.RawPatch(types.JSONPatchType, body), options...)
	if apierrors.IsInvalid(err) { // On a newer set, the operations may fail before the guard is looked at.
		if now, getErr := t.get(ctx); getErr == nil && now.ResourceVersion != read {
			return apierrors.NewConflict(t.api.WithResource("yurtappsets").GroupResource(), now.Name, errors.New("the set has been modified"))
		}
	}
	return err
}

func patchLocally(set *unstructured.Unstructured, operations []v1alpha1.JSONPatchOperation) (*unstructured.Unstructured, error) {
	if len(operations) == 0 {
		return set, nil
	}
	document, err := set.MarshalJSON()
	if err != nil {
		return nil, err
	}
	body, err := json.Marshal(operations)
	if err != nil {
		return nil, err
	}
	patch, err := jsonpatch.DecodePatch(body)
	if err == nil {
		document, err = patch.Apply(document)
	}
	if err != nil {
		return nil, err
	}
	edited := &unstructured.Unstructured{}
	return edited, edited.UnmarshalJSON(document)
}

// report prints the set if an output was asked for, and otherwise a line for each pool.
func (o *editOptions) report(result *pooledit.Result, edited *unstructured.Unstructured, done string) error {
	for _, warning := range result.Warnings {
		o.warn("%s", warning)
	}
	if !o.printing.JSONYamlPrintFlags.ShowManagedFields {
		edited.SetManagedFields(nil)
	}
	switch format := *o.printing.OutputFormat; {
	case format == "yaml" || format == "" && o.local:
		return (&outputFlag{"yaml"}).printSets(o.Out, edited)
	case format != "":
		printer, _ := o.printing.ToPrinter() // It has been validated.
		return printer.PrintObj(edited, o.Out)
	}
	suffix := map[string]string{"client": " (dry run)", "server": " (server dry run)"}[o.dryRun]
	for _, pool := range result.Pools {
		outcome := "unchanged"
		if pool.Changed {
			outcome = done
		}
		if _, err := fmt.Fprintf(o.Out, "set %s: pool %s %s%s\n", edited.GetName(), pool.Name, outcome, suffix); err != nil {
			return err
		}
	}
	return nil
}
