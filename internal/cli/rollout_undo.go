package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/util/retry"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/revision"
)

type undoOptions struct{ number int64 }

func newUndoCommand(connection *connection, streams genericiooptions.IOStreams) *cobra.Command {
	o := &undoOptions{}
	cmd := &cobra.Command{
		Use:   "undo NAME",
		Short: "Put back an earlier revision's templates, patches and pools",
		Long: `Put back an earlier revision's templates, patches, overlays, variables, companions and pools.

Counts, pauses and policies stay as they are. The change is rolled out like any
other, and goes to the pools that the last one broke first.`,
		Example: "  kubectl yas rollout undo till\n  kubectl yas rollout undo till --to-revision=3",
	}
	cmd.Flags().Int64Var(&o.number, "to-revision", 0, "The revision to go back to; 0 is the one before the present")
	return onSet(cmd, connection, streams, func(ctx context.Context, t *target, _ []string) error {
		var to *appsv1.ControllerRevision // Chosen once: a retry must not go back a second step.
		return retry.RetryOnConflict(retry.DefaultBackoff, func() error { return o.undo(ctx, t, &to) })
	})
}

func (o *undoOptions) undo(ctx context.Context, t *target, to **appsv1.ControllerRevision) error {
	set, err := t.get(ctx)
	if err == nil && *to == nil {
		*to, err = o.choose(ctx, t, set)
	}
	if err != nil {
		return err
	}
	if (*to).Name == revision.Name(set) {
		_, err := fmt.Fprintf(t.Out, "set %s: already at revision %d\n", set.Name, (*to).Revision)
		return err
	}
	restored, err := revision.Restore(set, *to)
	if err != nil {
		return err
	}
	delete(restored.Annotations, revision.ChangeCauseAnnotation)
	if cause := (*to).Annotations[revision.ChangeCauseAnnotation]; cause != "" {
		restored.Annotations[revision.ChangeCauseAnnotation] = cause
	}
	if err := carryLastApplied(set, restored, *to); err != nil {
		return err
	}
	// An update, since a merge patch would drop the nulls in patches. It is refused if the set has changed.
	if err := t.client.Update(ctx, restored, fieldManager); err != nil {
		return err
	}
	t.warnOfConsequences(set, restored)
	_, err = fmt.Fprintf(t.Out, "set %s: rolled back to revision %d\n", set.Name, (*to).Revision)
	return err
}

func (o *undoOptions) choose(ctx context.Context, t *target, set *v1alpha1.YurtAppSet) (*appsv1.ControllerRevision, error) {
	history, err := revision.List(ctx, t.client, set)
	if err != nil {
		return nil, err
	}
	if o.number != 0 {
		return numbered(history, o.number)
	}
	// The present spec may have no revision: it may be brand new, or too broken to render.
	present := revision.Name(set)
	if at := slices.IndexFunc(history, func(r appsv1.ControllerRevision) bool { return r.Name != present }); at >= 0 {
		return &history[at], nil
	}
	return nil, errors.New("there is no earlier revision to go back to")
}

// carryLastApplied makes the same change to kubectl's record of the set. Left as
// it was, its nulls would be restored into the older patches.
func carryLastApplied(set, restored *v1alpha1.YurtAppSet, to *appsv1.ControllerRevision) error {
	var applied v1alpha1.YurtAppSet
	if json.Unmarshal([]byte(set.Annotations[corev1.LastAppliedConfigAnnotation]), &applied) != nil {
		return nil //nolint:nilerr // There is no record to carry.
	}
	undone, err := revision.Restore(&applied, to)
	if err != nil {
		return err
	}
	data, err := json.Marshal(undone)
	restored.Annotations[corev1.LastAppliedConfigAnnotation] = string(data)
	return err
}

func (t *target) warnOfConsequences(set, restored *v1alpha1.YurtAppSet) {
	var lost []string
	for _, pool := range set.Spec.Topology.Pools {
		if !slices.ContainsFunc(restored.Spec.Topology.Pools, func(kept v1alpha1.Pool) bool { return kept.Name == pool.Name }) {
			lost = append(lost, pool.Name)
		}
	}
	if lost != nil {
		fmt.Fprintf(t.ErrOut, "warning: that revision does not list these pools, which leave the set unless they are discovered: %.500s\n", strings.Join(lost, ", "))
	}
	t.warnIfDeployed(set)
}
