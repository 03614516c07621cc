package chaos

import (
	"slices"
	"strings"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/test/cluster"
)

// fullCycle is the number of steps in which each fault of a process comes at least once.
const fullCycle = 120

// operators are two replicas with leader election.
type operators struct {
	*world
	program, kubeconfig string
	running, all        []*cluster.Process
}

// disturb strikes by the count of steps, so that even a short run has every kind.
func (o *operators) disturb(step int) {
	leader := slices.IndexFunc(o.running, func(p *cluster.Process) bool {
		return strings.Contains(strings.ToLower(p.Log()), "successfully acquired lease")
	})
	switch {
	case step%fullCycle == fullCycle/2:
		check(o.local.RestartAPIServer(o.ctx))
		o.tally.fault("API server restart")
	case leader < 0:
	case step%40 == 10:
		o.running[leader].Kill()
		o.tally.fault("kill -9")
		// The leader is dead, so there is no need to sit out its lease.
		lease := &coordinationv1.Lease{}
		lease.Namespace, lease.Name = "poolpatch-system", "poolpatch"
		check(o.local.Client.Patch(o.ctx, lease, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"holderIdentity":""}}`))))
	case step%fullCycle == 110:
		o.running[leader].Terminate()
		o.tally.fault("leader change")
	}
	o.revive()
}

// revive does what a kubelet would. An operator ends by itself if it loses its lease, or cannot start.
func (o *operators) revive() {
	o.running = slices.DeleteFunc(o.running, func(p *cluster.Process) bool { return p.Ended() })
	for len(o.running) < 2 {
		process := must(o.local.StartUnwatched(o.program, o.kubeconfig, "--leader-elect", "--health-probe-bind-address=0"))
		o.running, o.all = append(o.running, process), append(o.all, process)
	}
}

func (o *operators) showLogsIfFailed() {
	for _, process := range o.all {
		if log := process.Log(); strings.Contains(log, "panic") || strings.Contains(log, "DATA RACE") {
			o.Errorf("an operator crashed:\n%s", log)
		}
	}
	for _, process := range o.running {
		if log := process.Log(); o.Failed() {
			o.Log(log[max(0, len(log)-6000):])
		}
	}
}
