package e2e

import (
	"bytes"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/poolpatch/poolpatch/test/cluster"
)

var pluginProgram = sync.OnceValues(func() (string, error) { return cluster.Build(ctx, "kubectl-yas", programs) })

func yasCommand(args ...string) *exec.Cmd {
	cmd := exec.Command(must(pluginProgram()), append(args, "-n", namespace)...)
	cmd.Env = []string{"KUBECONFIG=" + kubectlAt.Kubeconfig, "HOME=" + programs}
	return cmd
}

// yas runs the built plugin.
func yas(args ...string) (string, error) {
	output, err := yasCommand(args...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return string(output), nil
}

// outcome is what a run of the plugin gave.
type outcome struct {
	Code     int
	Out, Err string
}

// yasOn runs the plugin with a manifest on its standard input.
func yasOn(stdin any, args ...string) outcome {
	GinkgoHelper()
	var out, errOut bytes.Buffer
	cmd := yasCommand(args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(strings.ReplaceAll(fmt.Sprint(stdin), "\t", " ")), &out, &errOut
	Expect(cmd.Run()).To(Or(Succeed(), BeAssignableToTypeOf(&exec.ExitError{})))
	GinkgoWriter.Printf("$ kubectl yas %s\n%s%s", strings.Join(args, " "), &out, &errOut)
	return outcome{cmd.ProcessState.ExitCode(), out.String(), errOut.String()}
}

func diff(manifest any) outcome {
	GinkgoHelper()
	return yasOn(manifest, "diff", "-f", "-")
}

// exitWith matches an outcome by its code, and by text on either stream. A run of spaces matches any other.
func exitWith(code int, texts ...string) types.GomegaMatcher {
	matchers := []types.GomegaMatcher{HaveField("Code", code)}
	for _, text := range texts {
		pattern := MatchRegexp("%s", regexp.MustCompile(` +`).ReplaceAllString(regexp.QuoteMeta(text), " +"))
		matchers = append(matchers, Or(HaveField("Out", pattern), HaveField("Err", pattern)))
	}
	return And(matchers...)
}
