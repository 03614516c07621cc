package programs

import (
	"bufio"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/poolpatch/poolpatch/test/cluster"
)

// makeDemo returns "make demo", with a folder of its own for the cluster and a kubeconfig that must stay unused.
func makeDemo(t *testing.T) (cmd *exec.Cmd, scratch string) {
	scratch = t.TempDir()
	cmd = exec.CommandContext(t.Context(), "make", "-C", cluster.Path(), "demo")
	cmd.Env = append(os.Environ(), "TMPDIR="+scratch, "KUBECONFIG="+filepath.Join(scratch, "users-kubeconfig"))
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd, scratch
}

func expectNothingLeft(t *testing.T, scratch string) {
	t.Helper()
	if files := must(os.ReadDir(scratch)); len(files) > 0 {
		t.Errorf("files were left: %v", files)
	}
	for _, path := range must(filepath.Glob("/proc/[0-9]*/environ")) {
		if environment, _ := os.ReadFile(path); bytes.Contains(environment, []byte("HOME="+scratch)) {
			t.Errorf("a process was left: %s", filepath.Dir(path))
		}
	}
}

func TestDemo(t *testing.T) {
	cmd, scratch := makeDemo(t)
	output, err := cmd.CombinedOutput()
	if err != nil || !regexp.MustCompile(`shop-012 +till-shop-012 +1/1 +1Gi +node-012 +south.mirror.example/till:1.0\n`).Match(output) {
		t.Errorf("%v\n%s", err, output)
	}
	expectNothingLeft(t, scratch)
}

func TestDemoCleansUpOnCtrlC(t *testing.T) {
	cmd, scratch := makeDemo(t)
	lines := bufio.NewScanner(must(cmd.StdoutPipe()))
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	interrupted := false
	for lines.Scan() {
		if strings.HasPrefix(lines.Text(), "Starting the operator") {
			interrupted = syscall.Kill(-cmd.Process.Pid, syscall.SIGINT) == nil
		}
	}
	if err := cmd.Wait(); err == nil || !interrupted {
		t.Errorf("the demo was not interrupted: %v", err)
	}
	expectNothingLeft(t, scratch)
}
