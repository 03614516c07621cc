// Package limits tries each limit, just under and just over, on the plugin, the
// operator and the webhook. The caps are far above what is needed: they catch a
// blow-up, and say nothing of speed.
package limits

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/test/cluster"
)

var (
	timeCap = 2 * time.Minute
	mibCap  = 1024.0
)

func TestMain(m *testing.M) {
	if cluster.HasRaceDetector() {
		timeCap, mibCap = 5*timeCap, 5*mibCap
	}
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestPlugin(t *testing.T) {
	program := must(cluster.Build(t.Context(), "kubectl-yas", t.TempDir()))
	render := func(t *testing.T, manifest string) (string, error) {
		ctx, cancel := context.WithTimeout(t.Context(), timeCap)
		defer cancel()
		var stderr strings.Builder
		cmd := exec.CommandContext(ctx, program, "render", "-f", "-", "-o", "json")
		cmd.Stdin, cmd.Stderr, cmd.Env = strings.NewReader(manifest), &stderr, []string{"HOME=" + t.TempDir()}
		start, err := time.Now(), cmd.Run()
		mib := float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss >> 10)
		if t.Logf("%.1f s, %.0f MiB", time.Since(start).Seconds(), mib); mib > mibCap || ctx.Err() != nil {
			t.Error("that is past a cap")
		}
		return stderr.String(), err
	}
	refuses := func(t *testing.T, manifest, refusal string) {
		if stderr, err := render(t, manifest); err == nil || !strings.Contains(stderr, refusal) {
			t.Errorf("over: %v: %.500s", err, stderr)
		}
	}
	for _, limit := range limits {
		t.Run(limit.name, func(t *testing.T) {
			if stderr, err := render(t, limit.under.manifest("a")); err != nil {
				t.Errorf("under: %v: %.500s", err, stderr)
			}
			refuses(t, limit.over.manifest("a"), limit.refusal)
		})
	}
	t.Run("aliases", func(t *testing.T) {
		for _, seed := range []string{"x", text(200 << 10)} {
			bomb := "kind: YurtAppSet\nl0: &l0 " + seed + "\n"
			for level := 1; level <= 9; level++ {
				bomb += fmt.Sprintf("l%d: &l%[1]d [%s]\n", level, each(9, fmt.Sprint("*l", level-1)))
			}
			refuses(t, bomb, "aliases expand past the limit")
		}
		refuses(t, "kind: YurtAppSet\none: &one "+text(200<<10)+"\nmany: ["+each(50000, "*one")+"]\n", "aliases expand past the limit")
	})
}

type rig struct {
	*WithT
	ctx      context.Context
	local    *cluster.Cluster
	operator *cluster.Operator
}

func start(t *testing.T) *rig {
	b := &rig{WithT: NewWithT(t), ctx: t.Context(), local: must(cluster.StartAPIServer(t.Context(), os.Stderr))}
	t.Cleanup(func() { b.Expect(b.local.Stop()).To(Succeed()) })
	b.SetDefaultEventuallyTimeout(timeCap)
	b.SetDefaultEventuallyPollingInterval(250 * time.Millisecond)
	b.Expect(b.local.Install(b.ctx)).To(Succeed())
	return b
}

func (b *rig) create(manifest string, flags ...string) error {
	_, err := b.local.Kubectl().Run(b.ctx, manifest, append([]string{"apply", "--server-side", "-f", "-"}, flags...)...)
	return err
}

// status waits for that of the latest spec.
func (b *rig) status(name string) v1alpha1.YurtAppSetStatus {
	var stored v1alpha1.YurtAppSet
	b.Eventually(func() bool {
		stored = v1alpha1.YurtAppSet{}
		return b.local.Client.Get(b.ctx, client.ObjectKey{Namespace: "default", Name: name}, &stored) == nil && stored.Status.ObservedGeneration == stored.Generation
	}).Should(BeTrue(), "the status of %s", name)
	return stored.Status
}

func (b *rig) stalled(name string) metav1.Condition {
	return *meta.FindStatusCondition(b.status(name).Conditions, v1alpha1.ConditionStalled)
}

func (b *rig) expectWithinCap(t *testing.T) {
	mib := must(b.operator.Memory("VmHWM"))
	if t.Logf("the operator peaked at %.0f MiB", mib); mib > mibCap {
		t.Error("that is past the cap")
	}
}

func TestOperatorAndWebhook(t *testing.T) {
	b, program := start(t), must(cluster.Build(t.Context(), "poolpatch", t.TempDir()))
	b.operator = must(b.local.StartOperator(b.ctx, program))
	for _, limit := range limits {
		b.Expect(b.create(limit.under.manifest(limit.name))).To(Succeed())
		b.Expect(b.stalled(limit.name)).To(HaveField("Status", metav1.ConditionFalse), limit.name)
		if err := b.create(limit.over.manifest(limit.name)); limit.inCRD {
			b.Expect(err).To(MatchError(ContainSubstring(limit.refusal)))
		} else {
			b.Expect(err).To(Succeed())
			b.Expect(b.stalled(limit.name)).To(HaveField("Message", ContainSubstring(limit.refusal)), limit.name)
		}
		must(b.local.Kubectl().Run(b.ctx, "", "delete", "yas", limit.name))
	}
	b.expectWithinCap(t)

	b.operator.Kill()
	b.operator = must(b.local.StartOperator(b.ctx, program, must(b.local.InstallWebhook(b.ctx))))
	// Failing closed, a judgement that ran out of time cannot pass for a good one.
	must(b.local.Kubectl().Run(b.ctx, "", "patch", "validatingwebhookconfiguration/poolpatch-webhook", "--type=json", "-p",
		`[{"op": "add", "path": "/webhooks/0/failurePolicy", "value": "Fail"}, {"op": "add", "path": "/webhooks/0/timeoutSeconds", "value": 30}]`))
	b.Eventually(b.create).WithArguments(nested(65).manifest("probe"), "--dry-run=server").Should(MatchError(ContainSubstring("levels deep")))
	for _, limit := range limits {
		b.Expect(b.create(limit.under.manifest(limit.name), "--dry-run=server")).To(Succeed(), limit.name)
		b.Expect(b.create(limit.over.manifest(limit.name), "--dry-run=server")).To(MatchError(ContainSubstring(limit.refusal)), limit.name)
	}
	b.expectWithinCap(t)
}

func TestASetAtEveryLimitStoresItsStatusWhenEveryPoolFails(t *testing.T) {
	b := start(t)
	b.operator = must(b.local.StartOperator(b.ctx, must(cluster.Build(t.Context(), "poolpatch", t.TempDir()))))
	name, long := strings.Repeat("s", 253), strings.Repeat("n", 58)
	// The API server refuses each workload, with a long message that JSON must escape. A rollout adds a move to each pool.
	release := func(fields string) string {
		return set{pools: each(2000, `{"name":"p#`+long+`"}`), topology: `"vars":{"a":` + text(256<<10) + `,"b":` + text(256<<10) + `,"c":` + text(84<<10) + `}`,
			container: fields, more: `"rollout":{"maxFailed":"100%","waves":[{"name":"w` + long + `"}]}`}.manifest(name)
	}
	b.Expect(len(release(""))).To(BeNumerically(">", 740<<10))
	b.Expect(b.create(release(""))).To(Succeed())
	b.Expect(b.status(name).Pools).To(HaveLen(2000))
	b.Expect(b.create(release(`"workingDir":"/","imagePullPolicy":"` + strings.Repeat("<", 400) + `"`))).To(Succeed())
	b.Eventually(func() int {
		return len(slices.DeleteFunc(b.status(name).Pools, func(pool v1alpha1.PoolStatus) bool {
			return pool.Reason != v1alpha1.ReasonApplyFailed || pool.Move == nil
		}))
	}).Should(Equal(2000))
	b.Expect(b.status(name).Warnings).To(ContainElement(ContainSubstring("too large to store whole")))
	b.Expect(b.create(release(`"workingDir":"/mended"`))).To(Succeed(), "the status leaves room to mend the set")
	b.expectWithinCap(t)
}
