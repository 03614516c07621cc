package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/cli-runtime/pkg/printers"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/cli/board"
)

type rolloutStatusOptions struct {
	watch   bool
	timeout time.Duration
}

func newRolloutStatusCommand(connection *connection, streams genericiooptions.IOStreams) *cobra.Command {
	o := &rolloutStatusOptions{}
	cmd := &cobra.Command{
		Use:     "status NAME",
		Short:   "Wait until a set is ready; exit 1 if its rollout halts or it stalls",
		Example: "  kubectl apply -f till.yaml && kubectl yas rollout status till --timeout=30m",
	}
	cmd.Flags().BoolVarP(&o.watch, "watch", "w", true, "Wait, and do not just say how it stands")
	cmd.Flags().DurationVar(&o.timeout, "timeout", 0, "How long to wait; 0 is for ever")
	return onSet(cmd, connection, streams, o.run)
}

func (o *rolloutStatusOptions) run(ctx context.Context, t *target, _ []string) error {
	ctx, cancel := watchtools.ContextWithOptionalTimeout(ctx, o.timeout)
	defer cancel()
	last := ""
	err := t.follow(ctx, func(set *v1alpha1.YurtAppSet) (bool, error) {
		word, message := board.Summary(set)
		if line := word + ": " + printers.EscapeTerminal(message); line != last {
			last = line
			fmt.Fprintln(t.Out, line)
		}
		ready, err := verdict(set)
		return ready || !o.watch, err
	})
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("timed out after %s, at %q", o.timeout, last)
	}
	return err
}

// verdict returns an error if a set will not get further without someone's help.
func verdict(set *v1alpha1.YurtAppSet) (ready bool, err error) {
	status := set.Status
	if status.ObservedGeneration != set.Generation {
		return false, nil
	}
	failure := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
	switch rollout := status.Rollout; {
	case failure == nil:
	case rollout != nil && rollout.Phase == v1alpha1.RolloutHalted:
		return false, fmt.Errorf("the rollout has halted: %s", failure.Message)
	case rollout != nil && rollout.Phase != v1alpha1.RolloutComplete && failure.Reason != v1alpha1.ReasonInvalidTemplate:
		// A failure within maxFailed stalls the set, but the rollout goes on.
	case meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionStalled):
		return false, fmt.Errorf("the set has stalled: %s", failure.Message)
	}
	return meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady), nil
}
