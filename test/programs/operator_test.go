// Package programs tests how the built programs start, refuse to start, and stop.
package programs

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/poolpatch/poolpatch/config/crd"
	"github.com/poolpatch/poolpatch/test/cluster"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestOperatorStart(t *testing.T) {
	program := must(cluster.Build(t.Context(), "poolpatch", t.TempDir()))
	local := must(cluster.Start(t.Context(), os.Stderr))
	t.Cleanup(func() {
		if err := local.Stop(); err != nil {
			t.Error(err)
		}
	})
	run := func(kubeconfig string, args ...string) (string, error) {
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Env = []string{"HOME=" + t.TempDir(), "KUBECONFIG=" + kubeconfig}
		output, err := cmd.CombinedOutput()
		return string(output), err
	}
	refuses := func(when, kubeconfig string, words ...string) {
		t.Helper()
		output, err := run(kubeconfig, "--health-probe-bind-address=0")
		for _, word := range words {
			if err == nil || !strings.Contains(output, word) {
				t.Errorf("%s: want a failure that says %q, got %v:\n%s", when, word, err, output)
			}
		}
	}
	install := func(definition string) {
		must(local.Kubectl().Run(t.Context(), definition, "apply", "--server-side", "--force-conflicts", "-f", "-"))
	}

	if output := must(run("", "--version")); !strings.HasPrefix(output, "poolpatch ") {
		t.Errorf("--version printed %q", output)
	}
	printed := must(run("", "crd"))
	if printed != string(must(os.ReadFile(cluster.Path("config/crd/bases/apps.openyurt.io_yurtappsets.yaml")))) {
		t.Error("poolpatch crd is not the generated CRD")
	}
	refuses("with no kubeconfig", "", "set KUBECONFIG")
	refuses("with no CRD", local.Kubeconfig, "lacks the CRD", "poolpatch crd | kubectl apply")

	install(strings.ReplaceAll(crd.YAML, "name: v1alpha1", "name: v1beta1"))
	refuses("with current OpenYurt's CRD", local.Kubeconfig, "stores version v1beta1", "Do not overwrite it")
	must(local.Kubectl().Run(t.Context(), crd.YAML, "delete", "-f", "-"))

	install(strings.ReplaceAll(crd.YAML, "type: object\n                          x-kubernetes-preserve-unknown-fields: true", "type: object"))
	refuses("with a CRD that prunes patches", local.Kubeconfig, "would silently prune", "spec.topology.pools[].patch", "poolpatch crd | kubectl apply")

	install(printed)
	if err := local.Install(t.Context()); err != nil {
		t.Fatal(err)
	}
	if code := must(local.StartOperator(t.Context(), program)).Terminate(); code != 0 {
		t.Errorf("SIGTERM gave exit code %d", code)
	}
}
