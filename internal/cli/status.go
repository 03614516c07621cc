package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/cli/board"
)

type statusOptions struct {
	watch, all bool
	output     string
}

func newStatusCommand(connection *connection, streams genericiooptions.IOStreams) *cobra.Command {
	o := &statusOptions{}
	cmd := &cobra.Command{
		Use:   "status NAME",
		Short: "Show a set's pools by wave, and what its rollout is waiting for",
		Example: `  # Watch a rollout
  kubectl yas status till --watch

  # List the pools that have failed
  kubectl yas status till -o json | jq -r '.pools[] | select(.phase == "Failed").name'`,
	}
	cmd.Flags().BoolVarP(&o.watch, "watch", "w", false, "Show it again whenever it changes")
	cmd.Flags().BoolVar(&o.all, "all", false, "List every pool, where a large set would have like ones folded")
	cmd.Flags().StringVarP(&o.output, "output", "o", "", "json, for the set's whole status")
	return onSet(cmd, connection, streams, o.run)
}

func (o *statusOptions) run(ctx context.Context, t *target, _ []string) error {
	if o.output != "" && o.output != "json" {
		return fmt.Errorf("--output must be json, not %q", o.output)
	}
	if !o.watch {
		set, err := t.get(ctx)
		if err == nil {
			_, err = io.WriteString(t.Out, o.text(set, t.Out))
		}
		return err
	}
	separator, last := "\n", ""
	if printers.IsTerminal(t.Out) && o.output == "" {
		separator = "\x1b[H\x1b[2J" // Clear the screen.
	}
	return t.follow(ctx, func(set *v1alpha1.YurtAppSet) (done bool, err error) {
		if text := o.text(set, t.Out); text != last {
			last = text
			_, err = io.WriteString(t.Out, separator+text)
		}
		return false, err
	})
}

func (o *statusOptions) text(set *v1alpha1.YurtAppSet, out io.Writer) string {
	if o.output == "json" {
		data, _ := json.MarshalIndent(set.Status, "", "    ") // It came from JSON.
		return string(data) + "\n"
	}
	return board.Draw(set, board.Options{All: o.all, Colour: printers.IsTerminal(out) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"})
}
