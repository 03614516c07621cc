package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/poolpatch/poolpatch/internal/revision"
	"github.com/poolpatch/poolpatch/pkg/overlay"
)

type historyOptions struct{ number int64 }

func newHistoryCommand(connection *connection, streams genericiooptions.IOStreams) *cobra.Command {
	o := &historyOptions{}
	cmd := &cobra.Command{
		Use: "history NAME", Short: "List a set's revisions, and how many pools are on each",
		Example: "  kubectl yas rollout history till\n  kubectl yas rollout history till --revision=3",
	}
	cmd.Flags().Int64Var(&o.number, "revision", 0, "Print the content of this revision")
	return onSet(cmd, connection, streams, o.run)
}

func (o *historyOptions) run(ctx context.Context, t *target, _ []string) error {
	set, err := t.get(ctx)
	if err != nil {
		return err
	}
	history, err := revision.List(ctx, t.client, set)
	if err != nil {
		return err
	}
	if o.number != 0 {
		found, err := numbered(history, o.number)
		if err != nil {
			return err
		}
		content, err := overlay.Decode(found.Data.Raw)
		if err != nil {
			return err
		}
		return (&outputFlag{"yaml"}).printSets(t.Out, &unstructured.Unstructured{Object: content})
	}

	pools := map[string]int{}
	for _, pool := range set.Status.Pools {
		pools[pool.Revision]++
	}
	table := printers.GetNewTabWriter(t.Out)
	fmt.Fprintln(table, "REVISION\tNAME\tPOOLS\tAGE\tCHANGE-CAUSE")
	for _, r := range slices.Backward(history) {
		cause := printers.EscapeTerminal(strings.Join(strings.Fields(r.Annotations[revision.ChangeCauseAnnotation]), " "))
		fmt.Fprintf(table, "%d\t%s\t%d\t%s\t%s\n", r.Revision, r.Name, pools[r.Name], duration.HumanDuration(time.Since(r.CreationTimestamp.Time)), cmp.Or(cause, "<none>"))
	}
	return table.Flush()
}

func numbered(history revision.History, number int64) (*appsv1.ControllerRevision, error) {
	var kept []int64
	for i := range history {
		if history[i].Revision == number {
			return &history[i], nil
		}
		kept = append(kept, history[i].Revision)
	}
	return nil, fmt.Errorf("there is no revision %d; those kept are %v", number, kept)
}
