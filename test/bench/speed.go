package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"time"

	"sigs.k8s.io/yaml"
)

// throughput creates and updates one set's workloads, by turns with the bare client.
func (b *bench) throughput(pools int, mostMiB float64) {
	var ratios, whole, bare [2][]float64
	var peaks []float64
	for range *rounds {
		b.stopOperator()
		control := b.newFleet(b.newNamespace(), "till", pools)
		theirs := [2]timing{control.timed(pools, control.bare(0)), control.timed(pools, control.bare(1))}

		b.last = b.newFleet(b.newNamespace(), "till", pools)
		b.restartOperator(b.last.set.Namespace)
		for i, change := range []func() error{b.last.create, b.last.release(1)} {
			b.profiled(fmt.Sprint([]string{"create-", "update-"}[i], pools), theirs[i].total, func() {
				ours := b.last.timed(pools, change)
				ratios[i], whole[i] = append(ratios[i], (ours.total-ours.stored)/theirs[i].total), append(whole[i], ours.total/theirs[i].total)
				bare[i] = append(bare[i], theirs[i].total)
			})
			b.awaitRest()
		}
		peaks = append(peaks, b.peakMiB())
	}
	for i, what := range []string{"create", "update all"} {
		b.report(fmt.Sprintf("%s, %d pools, to the bare client", what, pools), median(ratios[i]), 1.15, "",
			"%.2f to %.2f; %.2f with the storing of the set; the bare client took %.1f s", slices.Min(ratios[i]), slices.Max(ratios[i]), median(whole[i]), median(bare[i]))
	}
	b.report(fmt.Sprintf("peak memory, %d pools", pools), slices.Max(peaks), mostMiB, " MiB", "the highest of %d; the lowest was %.1f; %.1f of it is the program's file", len(peaks), slices.Min(peaks), must(b.operator.Memory("RssFile")))
}

func (b *bench) writes(namespace, resource string) (times []time.Time) {
	for _, write := range must(b.cluster.Writes(namespace)) {
		if resource == "" || write.ObjectRef.Resource == resource {
			times = append(times, write.At)
		}
	}
	return times
}

func (b *bench) onePoolEdit(pools int) {
	f, edits := b.last, 2**rounds+1
	before := len(b.writes(f.set.Namespace, "deployments"))
	var seen, whole []float64
	b.profiled("one-pool", 2.5*float64(edits), func() {
		for i := range edits {
			took := f.timed(1, func() error { return f.edit(fmt.Sprintf("/spec/topology/pools/%d/patch", pools-1-i), imagePatch(i, 1)) })
			seen, whole = append(seen, took.total-took.stored), append(whole, took.total)
			b.awaitRest()
		}
	})
	b.report("workload writes for a one-pool edit", float64(len(b.writes(f.set.Namespace, "deployments"))-before)/float64(edits), 1, "", "over %d edits", edits)
	b.report(fmt.Sprintf("a one-pool edit is seen, %d pools", pools), median(seen), 0.25, " s", "the slowest took %.2f s; %.2f s with the storing of the set", slices.Max(seen), median(whole))
}

// fairness edits a small set again and again, for as long as a large one is being updated.
func (b *bench) fairness(pools int) {
	large, small := b.last, b.newFleet(b.last.set.Namespace, "small", 3)
	small.timed(3, small.create)
	b.awaitRest()
	var waits []float64
	updated := func() float64 { return b.metric(`poolpatch_writes_total\{action="updated".*set="till"`) }
	before := updated()
	check(large.release(2)())
	for pace := time.Tick(300 * time.Millisecond); updated() < before+float64(pools); <-pace {
		waits = append(waits, small.timed(3, small.release(len(waits)+1)).total)
	}
	b.report(fmt.Sprintf("a small set's edit lands, while %d pools update", pools), slices.Max(waits), 1, " s", "the slowest of %d; the median was %.2f s", len(waits), median(waits))
}

func (b *bench) render() {
	manifest := must(yaml.JSONToYAML(must(json.Marshal(b.newFleet("shop", "till", 2000).set))))
	var times []float64
	for range 2**rounds + 1 {
		cmd := exec.CommandContext(b.ctx, b.pluginProgram, "render", "-f", "-")
		cmd.Stdin = bytes.NewReader(manifest)
		start := time.Now()
		check(cmd.Run())
		times = append(times, time.Since(start).Seconds())
	}
	b.report("kubectl yas render, 2000 pools", median(times), 1, " s", "%.2f to %.2f s, YAML in and out", slices.Min(times), slices.Max(times))
}
