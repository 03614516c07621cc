// Package board draws a set's status for a terminal.
package board

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/names"
)

const (
	barWidth = 30
	// A set with more pools than this has like ones folded into one row.
	foldAbove = 20
	// rowsPerPhase is how many of a wave's pools in one unhealthy phase are shown before folding.
	rowsPerPhase = 5
)

// Options say how to draw.
type Options struct {
	// All turns folding off.
	All, Colour bool
}

// Draw returns a heading, a progress bar, what is awaited, and a table of the pools by wave.
func Draw(set *v1alpha1.YurtAppSet, options Options) string {
	var out strings.Builder
	status := set.Status
	fmt.Fprintf(&out, "%s/%s  %s  %s\n", set.Namespace, set.Name, status.TemplateType, status.UpdateRevision)

	done, wanted := 0, 0
	for _, pool := range status.Pools {
		if pool.Phase != v1alpha1.PoolRemoving {
			wanted++
		}
		if pool.Phase == v1alpha1.PoolReady {
			done++
		}
	}
	filled := barWidth * done / max(wanted, 1)
	fmt.Fprintf(&out, "[%s%s] %d/%d pools updated and ready\n", options.paint("Ready", strings.Repeat("#", filled)), strings.Repeat(".", barWidth-filled), done, wanted)
	word, message := Summary(set)
	fmt.Fprintf(&out, "%s: %s\n", options.paint(word, word), printers.EscapeTerminal(message))

	if names.IsPaused(set.Annotations) && word != string(v1alpha1.RolloutPaused) {
		fmt.Fprintf(&out, "%s: no further pool starts until the set is resumed\n", options.paint("Paused", "Paused"))
	}
	if len(status.Pools) > 0 {
		out.WriteString("\n")
		options.table(&out, rows(set, options.All || len(status.Pools) <= foldAbove))
	}
	for _, warning := range status.Warnings {
		fmt.Fprintf(&out, "%s: %s\n", options.paint("Waiting", "warning"), printers.EscapeTerminal(warning))
	}
	return out.String()
}

// Summary says how a set stands: a word, and what it is waiting for.
func Summary(set *v1alpha1.YurtAppSet) (word, message string) {
	ready := meta.FindStatusCondition(set.Status.Conditions, v1alpha1.ConditionReady)
	switch rollout := set.Status.Rollout; {
	case set.Status.ObservedGeneration != set.Generation || ready == nil:
		return "Pending", "the operator has not seen the latest spec yet"
	case rollout != nil && rollout.Phase != v1alpha1.RolloutComplete && ready.Reason != v1alpha1.ReasonInvalidTemplate:
		return string(rollout.Phase), rollout.Message
	}
	return ready.Reason, ready.Message
}

type row struct{ wave, pool, phase, pods, revision, message string }

// phaseOrder puts what needs attention first.
var phaseOrder = []v1alpha1.PoolPhase{
	v1alpha1.PoolFailed, v1alpha1.PoolProgressing, v1alpha1.PoolOffline, v1alpha1.PoolPaused, v1alpha1.PoolRemoving, v1alpha1.PoolWaiting, v1alpha1.PoolReady,
}

func rows(set *v1alpha1.YurtAppSet, all bool) []row {
	var waves []string
	if set.Spec.Rollout != nil {
		for _, wave := range set.Spec.Rollout.Waves {
			waves = append(waves, wave.Name)
		}
	}
	waves = append(waves, v1alpha1.LastWave, "")
	order := func(a, b v1alpha1.PoolStatus) int {
		return cmp.Or(slices.Index(waves, a.Wave)-slices.Index(waves, b.Wave), slices.Index(phaseOrder, a.Phase)-slices.Index(phaseOrder, b.Phase))
	}
	pools := slices.SortedStableFunc(slices.Values(set.Status.Pools), order)

	var rows []row
	for len(pools) > 0 {
		size := 1
		for size < len(pools) && order(pools[0], pools[size]) == 0 {
			size++
		}
		shown := rowsPerPhase
		if phase := pools[0].Phase; phase == v1alpha1.PoolReady || phase == v1alpha1.PoolWaiting {
			shown = 0
		}
		if all || size <= shown+1 {
			shown = size
		}
		for i := range shown {
			rows = append(rows, rowOf(pools[i].Name, pools[i:i+1]))
		}
		if folded := pools[shown:size]; len(folded) > 0 {
			rows = append(rows, rowOf(fmt.Sprintf("(%d pools)", len(folded)), folded))
		}
		pools = pools[size:]
	}
	return rows
}

// rowOf sums up pools of one wave and phase.
func rowOf(label string, pools []v1alpha1.PoolStatus) row {
	first := pools[0]
	r := row{wave: cmp.Or(first.Wave, "-"), pool: label, phase: string(first.Phase), revision: cmp.Or(first.Revision, "-")}
	var ready, wanted int32
	for _, pool := range pools {
		ready, wanted = ready+pool.ReadyReplicas, wanted+pool.Replicas
		if pool.Revision != first.Revision {
			r.revision = "(several)"
		}
	}
	r.pods = fmt.Sprintf("%d/%d", ready, wanted)
	if len(pools) == 1 || first.Phase == v1alpha1.PoolWaiting {
		r.message = cmp.Or(strings.TrimPrefix(first.Message, "pool "+first.Name+": "), first.Reason)
	}
	return r
}

// table pads by itself: a tabwriter would count the colour codes as text.
func (o Options) table(out *strings.Builder, rows []row) {
	rows = slices.Insert(rows, 0, row{"WAVE", "POOL", "PHASE", "READY", "REVISION", "MESSAGE"})
	cells := func(r row) [5]string { return [5]string{r.wave, r.pool, r.phase, r.pods, r.revision} }
	var widths [5]int
	for _, r := range rows {
		for i, cell := range cells(r) {
			widths[i] = max(widths[i], len(cell))
		}
	}
	for _, r := range rows {
		var line string
		for i, cell := range cells(r) {
			padding := strings.Repeat(" ", widths[i]-len(cell)+2)
			if i == 2 {
				cell = o.paint(cell, cell)
			}
			line += cell + padding
		}
		out.WriteString(strings.TrimRight(line+printers.EscapeTerminal(strings.ReplaceAll(r.message, "\n", " ")), " ") + "\n")
	}
}

// paint colours text by a phase or a reason. Whatever is not known to be fine, or on its way, is red.
func (o Options) paint(word, text string) string {
	if !o.Colour || word == "PHASE" {
		return text
	}
	colour := 31
	switch word {
	case "Ready":
		colour = 32
	case "Progressing", "Soaking", "Pending":
		colour = 36
	case "Waiting", "AwaitingApproval", "Paused", "Offline", "Removing":
		colour = 33
	}
	return fmt.Sprintf("\x1b[%dm%s\x1b[0m", colour, text)
}
