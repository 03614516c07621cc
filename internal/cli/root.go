// Package cli is the kubectl plugin. Each command has a file, and is made of
// options, a validate step and a run step, over streams that it is given.
package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/poolpatch/poolpatch/internal/version"
)

var (
	// errReported fails a command that has already printed its errors.
	errReported = errors.New("errors were reported")
	// errDiffers is how diff says that it found a difference.
	errDiffers = errors.New("there are differences")
)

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
	c := newConnection(root)
	diff := newDiffCommand(c, streams)
	addGroup(root, "Seeing", newRenderCommand(c, streams), diff, newExplainCommand(c, streams), newStatusCommand(c, streams))
	addGroup(root, "Changing", newAnnotateCommand(c, streams), newLabelCommand(c, streams), newPatchCommand(c, streams), newRolloutCommand(c, streams))
	addGroup(root, "Moving in", newImportCommand(c, streams), newConvertCommand(c, streams))

	root.SetArgs(args)
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.ErrOut)
	ran, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errDiffers):
		return 1
	case !errors.Is(err, errReported):
		fmt.Fprintln(streams.ErrOut, "error:", err)
	}
	if ran == diff { // As for kubectl diff, 1 is taken.
		return 2
	}
	return 1
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// reporter prints what goes wrong on the way, so that one bad input hides no other.
type reporter struct {
	genericiooptions.IOStreams
	failed bool
}

func (r *reporter) fail(format string, args ...any) {
	r.failed = true
	fmt.Fprintf(r.ErrOut, "error: "+format+"\n", args...)
}

func (r *reporter) warn(format string, args ...any) {
	fmt.Fprintf(r.ErrOut, "warning: "+format+"\n", args...)
}

// result is the error for a command that has nothing more to report.
func (r *reporter) result() error {
	if r.failed {
		return errReported
	}
	return nil
}
