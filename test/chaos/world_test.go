package chaos

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/poolpatch/poolpatch/test/cluster"
)

// world has three sets:
//
//   - gated goes through waves, one of which needs approval.
//   - listed gains and loses pools and companions, and has an adopted workload.
//   - found discovers its pools, and shares a total among them.
type world struct {
	*testing.T
	ctx     context.Context
	local   *cluster.Cluster
	random  *rand.Rand
	tally   *tally
	referee *referee

	// release is gated's. A broken one never turns Ready.
	release int
	broken  bool
	// away is a pool of gated that has left, and is within its grace period.
	away  string
	grace string
	// patches are those of listed's pools, and companion is its second resource.
	patches   map[string]string
	companion string
	total     int
	// site is the value of found's label on its one roaming node, and offline is a node that is cut off.
	site    string
	offline string
	serial  int
}

var waves = map[string]string{"c1": "canary", "e1": "east", "e2": "east", "r1": "rest", "r2": "rest", "r3": "rest"}

func (w *world) newName(prefix string) string {
	w.serial++
	return fmt.Sprint(prefix, w.serial)
}

func pick[T any](w *world, from []T) T { return from[w.random.IntN(len(from))] }

func (w *world) kubectl(stdin string, args ...string) {
	must(w.local.Kubectl().Run(w.ctx, strings.ReplaceAll(stdin, "\t", " "), args...))
}

func (w *world) populate() {
	w.patches, w.companion, w.total, w.site, w.grace = map[string]string{"adopted": "{}", "first": "{}"}, "extra0", 4, "roaming0", "1h"
	nodes := []cluster.Node{{Name: "roamer", Labels: map[string]string{"shop": w.site}}}
	for _, pool := range slices.Sorted(maps.Keys(waves)) {
		nodes = append(nodes, cluster.Node{Name: pool, Labels: map[string]string{"site": pool, "shop": waves[pool]}})
	}
	check(w.local.AddNodes(w.ctx, nodes...))
	w.kubectl(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: hand-made, annotations: {poolpatch.dev/adopt-by: listed/adopted}},
		spec: {selector: {matchLabels: {run: it}}, template: {metadata: {labels: {run: it}}, spec: {containers: [{name: app, image: "app:0"}]}}}}`, "create", "-f", "-")
	w.applyGated()
	w.applyListed()
	w.applyFound()
}

func (w *world) applySet(name, container, spec string) {
	w.kubectl(fmt.Sprintf(`{apiVersion: apps.openyurt.io/v1alpha1, kind: YurtAppSet, metadata: {name: %s}, spec: {selector: {matchLabels: {app: %[1]s}},
		workloadTemplate: {deploymentTemplate: {spec: {template: {spec: {containers: [{name: app, %s}]}}}}}, %s}}`, name, container, spec),
		"apply", "--server-side", "--force-conflicts", "--validate=false", "-f", "-")
}

func (w *world) applyGated() {
	var pools []string
	for _, pool := range slices.Sorted(maps.Keys(waves)) {
		if pool != w.away {
			pools = append(pools, fmt.Sprintf("{name: %s, replicas: 1, labels: {wave: %s}, nodeSelectorTerm: {matchExpressions: [{key: site, operator: In, values: [%[1]s]}]}}", pool, waves[pool]))
		}
	}
	tag := "good"
	if w.broken {
		tag = "broken"
	}
	w.applySet("gated", fmt.Sprintf(`image: "release-%d:%s"`, w.release, tag), fmt.Sprintf(`topology: {pools: [%s]}, poolRemoval: {gracePeriod: %s}, revisionHistoryLimit: 1,
		rollout: {maxConcurrent: 2, waves: [{name: canary, poolSelector: {matchLabels: {wave: canary}}}, {name: east, approval: Manual, poolSelector: {matchLabels: {wave: east}}}]}`,
		strings.Join(pools, ", "), w.grace))
}

func (w *world) applyListed() {
	var pools []string
	for _, pool := range slices.Sorted(maps.Keys(w.patches)) {
		pools = append(pools, fmt.Sprintf("{name: %s, replicas: 1, patch: %s}", pool, w.patches[pool]))
	}
	w.applySet("listed", `image: "app:0", envFrom: [{configMapRef: {name: "$(resources.config.name)"}}]`, fmt.Sprintf(`topology: {pools: [%s]}, poolRemoval: {gracePeriod: 0s},
		resources: [{name: config, template: {apiVersion: v1, kind: ConfigMap, data: {companion: %s}}}, {name: %[2]s, template: {apiVersion: v1, kind: ServiceAccount}}]`,
		strings.Join(pools, ", "), w.companion))
}

func (w *world) applyFound() {
	w.applySet("found", `image: "app:0"`, fmt.Sprintf("replicas: %d, topology: {discovery: {labelKey: shop}}, poolRemoval: {gracePeriod: 0s}", w.total))
}

// finish leaves a world that can converge.
func (w *world) finish() {
	if w.offline != "" {
		check(w.local.SetOffline(w.ctx, w.offline, false))
	}
	w.referee.retire("gated-" + w.away)
	w.release, w.broken, w.grace = w.release+1, false, "0s"
	w.applyGated()
}
