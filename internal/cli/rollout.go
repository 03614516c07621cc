package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/names"
	"github.com/poolpatch/poolpatch/pkg/overlay"
)

func newRolloutCommand(connection *connection, streams genericiooptions.IOStreams) *cobra.Command {
	cmd := &cobra.Command{
		Use: "rollout", Short: "Follow and steer a set's rollout", Args: cobra.NoArgs,
		Example: "  kubectl yas rollout status till\n  kubectl yas rollout undo till",
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(
		newRolloutStatusCommand(connection, streams),
		newHistoryCommand(connection, streams),
		newUndoCommand(connection, streams),
		onSet(&cobra.Command{
			Use: "approve NAME [WAVE]", Short: "Approve the wave that is waiting, or a later one of this rollout", Args: cobra.RangeArgs(1, 2),
			Example: "  kubectl yas rollout approve till",
		}, connection, streams, approve),
		onSet(&cobra.Command{
			Use: "promote NAME", Short: "Lift this rollout's waves, soaks, approvals and windows",
			Example: "  kubectl yas rollout promote till",
		}, connection, streams, promote),
		onSet(&cobra.Command{
			Use: "pause NAME", Short: "Start no further pool", Example: "  kubectl yas rollout pause till",
		}, connection, streams, func(ctx context.Context, t *target, _ []string) error {
			return t.annotate(ctx, names.PausedAnnotation, new("true"), "paused")
		}),
		onSet(&cobra.Command{
			Use: "resume NAME", Short: "Undo a pause", Example: "  kubectl yas rollout resume till",
		}, connection, streams, func(ctx context.Context, t *target, _ []string) error {
			return t.annotate(ctx, names.PausedAnnotation, nil, "resumed")
		}),
	)
	return cmd
}

// underWay returns a set that has a rollout to steer.
func (t *target) underWay(ctx context.Context) (*v1alpha1.YurtAppSet, error) {
	set, err := t.get(ctx)
	switch {
	case err != nil:
		return nil, err
	case set.Spec.Rollout == nil:
		return nil, fmt.Errorf("set %s has no spec.rollout, so its pools move at once", set.Name)
	case set.Status.ObservedGeneration != set.Generation:
		return nil, errors.New("the operator has not seen the latest spec yet; try again in a moment")
	case set.Status.Rollout == nil || set.Status.Rollout.Phase == v1alpha1.RolloutComplete:
		return nil, fmt.Errorf("set %s has no rollout under way", set.Name)
	}
	return set, nil
}

func approve(ctx context.Context, t *target, args []string) error {
	set, err := t.underWay(ctx)
	if err != nil {
		return err
	}
	rollout := set.Status.Rollout
	wave := rollout.Wave
	if len(args) > 0 {
		wave = args[0]
	} else if rollout.Phase != v1alpha1.RolloutAwaitingApproval {
		return fmt.Errorf("no wave is waiting for approval (%s); to approve one ahead of time, name it", rollout.Message)
	}
	var manual []string
	for _, w := range set.Spec.Rollout.Waves {
		if w.Approval == v1alpha1.ApprovalManual {
			manual = append(manual, w.Name)
		}
	}
	if !slices.Contains(manual, wave) {
		return fmt.Errorf("there is no wave named %q that needs approval%s", wave, overlay.DidYouMean(wave, manual))
	}
	return t.annotate(ctx, names.ApproveAnnotation, new(rollout.ID+"/"+wave), fmt.Sprintf("wave %s of rollout %s approved", wave, rollout.ID))
}

func promote(ctx context.Context, t *target, _ []string) error {
	set, err := t.underWay(ctx)
	if err != nil {
		return err
	}
	rollout := set.Status.Rollout
	if rollout.Phase == v1alpha1.RolloutHalted || rollout.Phase == v1alpha1.RolloutPaused {
		fmt.Fprintf(t.ErrOut, "warning: promoting lifts no halt and no pause: %s\n", rollout.Message)
	}
	return t.annotate(ctx, names.PromoteAnnotation, &rollout.ID, fmt.Sprintf("rollout %s promoted", rollout.ID))
}

// annotate sets one annotation of the set, or removes it for nil.
func (t *target) annotate(ctx context.Context, key string, value *string, done string) error {
	set := &v1alpha1.YurtAppSet{}
	set.Namespace, set.Name = t.key.Namespace, t.key.Name
	if err := t.client.Patch(ctx, set, annotationPatch(key, value), fieldManager); err != nil {
		return err
	}
	_, err := fmt.Fprintf(t.Out, "set %s: %s\n", t.key.Name, done)
	return err
}
