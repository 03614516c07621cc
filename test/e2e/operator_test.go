package e2e

import (
	"crypto/rand"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
)

func startOperator(flags ...string) {
	GinkgoHelper()
	operator = must(local.StartOperator(ctx, operatorProgram, flags...))
}

// restartOperator kills the operator, and starts another. The next spec gets one with no flags.
func restartOperator(flags ...string) {
	GinkgoHelper()
	operator.Kill()
	if len(flags) > 0 {
		DeferCleanup(func() { restartOperator() })
	}
	startOperator(flags...)
}

// metric sums the samples whose name and labels match a pattern.
func metric(pattern string) float64 {
	GinkgoHelper()
	return must(operator.Metric(ctx, pattern))
}

// passes counts the passes over a set, in the log of an operator that runs with --zap-log-level=5.
func passes(name string) int {
	return len(regexp.MustCompile(`"msg":"Reconciling".*"namespace":"`+namespace+`","name":"`+name+`"`).FindAllString(operator.Log(), -1))
}

// settle makes the operator pass over a set three times, and waits for each
// pass. Whatever it was going to write, it has by then: this is how specs show
// that nothing happens, with no guess at how long to wait.
func settle(name string) {
	GinkgoHelper()
	for range 3 {
		before := metric("controller_runtime_reconcile_total")
		poke := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"annotations":{"example.com/poke":"`+rand.Text()+`"}}}`))
		Expect(k8s.Patch(ctx, must(object[v1alpha1.YurtAppSet](name)()), poke)).To(Succeed())
		Eventually(func(g Gomega) {
			g.Expect(metric("controller_runtime_reconcile_total")).To(BeNumerically(">", before))
			g.Expect(metric("(workqueue_depth|controller_runtime_active_workers)")).To(BeZero())
		}).Should(Succeed())
	}
}

// recordWrites returns a function that lists the operator's writes from now on,
// from the API server's audit log. Events are left out: they are sent late.
func recordWrites() func() []string {
	all := func() []string {
		var lines []string
		for _, write := range must(local.Writes(namespace)) {
			if write.ObjectRef.Resource != "events" {
				lines = append(lines, write.String())
			}
		}
		return lines
	}
	start := len(all())
	return func() []string { return all()[start:] }
}

// recordObjectWrites is recordWrites without the set's status and history.
func recordObjectWrites() func() []string {
	writes := recordWrites()
	return func() []string {
		return slices.DeleteFunc(writes(), func(line string) bool {
			return strings.HasSuffix(line, "/status") || strings.Contains(line, "controllerrevisions")
		})
	}
}

// expectNoWrites checks that the operator leaves a set at rest, and does so after a restart too.
func expectNoWrites(name string) {
	GinkgoHelper()
	settle(name)
	objectWrites := recordObjectWrites()
	settle(name)
	// A status may be held back for a second. A new operator holds nothing back.
	restartOperator()
	settle(name)
	writes := recordWrites()
	settle(name)
	Expect(writes()).To(BeEmpty(), "at rest")
	restartOperator()
	settle(name)
	Expect(append(objectWrites(), writes()...)).To(BeEmpty(), "after a restart")
}
