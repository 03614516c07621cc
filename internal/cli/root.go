// Package cli is the kubectl plugin. Each command has a file, and is made of
// options, a validate step and a run step, over streams that it is given.
package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/poolpatch/poolpatch/internal/version"
)

// errReported fails a command that has already printed its errors.
var errReported = errors.New("errors were reported")

// Main runs the plugin, and returns its exit code.
func Main(ctx context.Context, args []string, streams genericiooptions.IOStreams) int {
	root := &cobra.Command{
		Use:           "kubectl-yas",
		Short:         "Work with YurtAppSets",
		Version:       version.String(),
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl yas"},
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	connection := genericclioptions.NewConfigFlags(true)
	connection.AddFlags(root.PersistentFlags())
	root.AddCommand(newRenderCommand(connection, streams), newStatusCommand(connection, streams), newRolloutCommand(connection, streams))

	root.SetArgs(args)
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.ErrOut)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if !errors.Is(err, errReported) {
		fmt.Fprintln(streams.ErrOut, "error:", err)
	}
	return 1
}
