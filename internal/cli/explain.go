package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/internal/adoption"
	"github.com/poolpatch/poolpatch/internal/explain"
	"github.com/poolpatch/poolpatch/internal/workload"
	"github.com/poolpatch/poolpatch/pkg/overlay"
	"github.com/poolpatch/poolpatch/pkg/render"
)

type explainOptions struct {
	reporter
	connection   *connection
	input        inputFlags
	pool, output string
}

// explanation is what -o json prints.
type explanation struct {
	Objects   []explain.Object `json:"objects"`
	Variables []explain.Field  `json:"variables,omitempty"`
}

func newExplainCommand(connection *connection, streams genericiooptions.IOStreams) *cobra.Command {
	o := &explainOptions{reporter: reporter{IOStreams: streams}, connection: connection}
	cmd := &cobra.Command{
		Use:   "explain (NAME | -f FILE [NAME]) --pool POOL",
		Short: "Show which layer set each field of a pool",
		Long: `Show each field of a pool's objects, with its value and the layer that set it: the
template, an overlay, the pool's patch, placement or identity. Then come the
variables, and the live fields that another manager owns.

With -f or -k it reads no cluster, and so shows no live fields.`,
		Example: `  # Why does this shop run that image?
  kubectl yas explain till --pool shop-007 | grep image

  # The same, before it is applied
  kubectl yas explain -f till.yaml --pool shop-007 --nodes nodes.yaml`,
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: completeSets(connection),
		RunE: func(cmd *cobra.Command, args []string) error {
			name := strings.Join(args, "")
			if err := o.validate(name); err != nil {
				return err
			}
			return o.run(cmd.Context(), name)
		},
	}
	o.input.bind(cmd)
	o.input.bindNodes(cmd)
	cmd.Flags().StringVar(&o.pool, "pool", "", "The pool to explain")
	cmd.Flags().StringVarP(&o.output, "output", "o", "", "json, for whole values in place of a table")
	completePools(cmd, connection, &o.input)
	return cmd
}

func (o *explainOptions) validate(name string) error {
	switch {
	case o.pool == "":
		return errors.New("give --pool POOL")
	case o.output != "" && o.output != "json":
		return fmt.Errorf("--output must be json, not %q", o.output)
	}
	return o.input.validateOrName(name)
}

func (o *explainOptions) run(ctx context.Context, name string) error {
	in, live, err := o.load(ctx, name)
	if err != nil {
		return err
	}
	tracer := render.NewTracer(in)
	trace := tracer.Trace(o.pool)
	if trace == nil {
		var pools []string
		for _, pool := range tracer.Pools {
			pools = append(pools, pool.Name)
		}
		return fmt.Errorf("set %s has no pool named %q%s", in.Set.Name, o.pool, overlay.DidYouMean(o.pool, pools))
	}
	for _, warning := range trace.Warnings {
		o.warn("%s", warning)
	}
	for _, failure := range trace.Errors {
		o.fail("%s", failure)
	}
	if o.failed {
		return errReported
	}

	result := explanation{Objects: explain.Objects(trace)}
	for _, variable := range trace.Variables {
		result.Variables = append(result.Variables, explain.Field{Path: "$(" + variable.Name + ")", Value: fmt.Sprintf("%q", variable.Value), From: variable.Origin})
	}
	for i := 0; live != nil && i < len(result.Objects); i++ {
		object, found := &result.Objects[i], &unstructured.Unstructured{}
		kind, _ := render.KindNamed(object.Kind)
		found.SetGroupVersionKind(kind.GroupVersionKind)
		if err := live.Get(ctx, client.ObjectKey{Namespace: in.Set.Namespace, Name: object.Name}, found); client.IgnoreNotFound(err) != nil {
			return err
		}
		object.Foreign = explain.Foreign(found)
	}
	if o.output == "json" {
		return printIndented(o.Out, result)
	}
	return result.print(o.Out)
}

// load returns no client for a set that is read from a file.
func (o *explainOptions) load(ctx context.Context, name string) (in render.Input, live client.Client, err error) {
	if o.input.given() {
		if _, in.Set, err = o.input.readOneSet(ctx, o.connection, o.In, name); err == nil {
			in.Nodes, err = o.input.readNodes(o.In)
		}
		return in, nil, err
	}
	t, err := connect(ctx, o.connection, o.IOStreams, name)
	if err != nil {
		return in, nil, err
	}
	if in.Set, err = t.get(ctx); err != nil {
		return in, nil, err
	}
	if in.Nodes, err = nodesFor(ctx, t.client, in.Set); err != nil {
		return in, nil, err
	}
	workloads, err := workload.List(ctx, t.client, workload.KindOf(in.Set), client.InNamespace(in.Set.Namespace))
	in.Adopted = adoption.NewRoster(in.Set, workloads).Identities(in.Set, in.Set.Status.Pools, nil)
	return in, t.client, err
}

func (e explanation) print(out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	// The value goes last, so that a long one pushes nothing off the screen.
	section := func(heading, by string, fields []explain.Field) {
		if len(fields) > 0 {
			fmt.Fprintf(table, "%s\t%s\tVALUE\n", heading, by)
			for _, field := range fields {
				fmt.Fprintf(table, "  %s\t%s\t%s\n", field.Path, field.From, shorten(field.Value))
			}
			fmt.Fprintln(table)
		}
	}
	for _, object := range e.Objects {
		section(object.Kind+" "+object.Name, "SET BY", object.Fields)
		section("Taken out of it", "BY", object.Removed)
		section("Live fields of it that others own", "MANAGER", object.Foreign)
	}
	section("Variables", "FROM", e.Variables)
	return table.Flush()
}

func shorten(value string) string {
	const most = 120
	if runes := []rune(value); len(runes) > most {
		return string(runes[:most-3]) + "..."
	}
	return value
}
