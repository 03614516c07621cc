package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	k8sruntime "k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
)

// Path returns the absolute path of a file of this repository.
func Path(elements ...string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", filepath.Join(elements...))
}

// Tool returns the path of a pinned program, which hack/tool installs if need be.
func Tool(ctx context.Context, name string, progress io.Writer) (string, error) {
	cmd := exec.CommandContext(ctx, Path("hack", "tool"), name)
	cmd.Stderr = progress
	path, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("installing %s: %w", name, err)
	}
	return strings.TrimSpace(string(path)), nil
}

// Build builds cmd/<name> into dir, and returns the program's path. It has the race detector if the caller does.
func Build(ctx context.Context, name, dir string) (string, error) {
	path := filepath.Join(dir, name)
	output, err := exec.CommandContext(ctx, "go", "-C", Path(), "build", fmt.Sprint("-race=", HasRaceDetector()), "-o", path, "./cmd/"+name).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", name, err, output)
	}
	return path, nil
}

// HasRaceDetector reports whether this program was built with -race.
func HasRaceDetector() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// NewClient returns an uncached client that knows sets, CRDs and the built-in kinds.
func NewClient(config *rest.Config) (client.Client, error) {
	log.SetLogger(logr.Discard()) // Only the first call counts. With none, the client prints a stack trace.
	scheme := k8sruntime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), apiextensionsv1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	return client.New(config, client.Options{Scheme: scheme})
}

// Kubectl runs the real kubectl against one cluster.
type Kubectl struct {
	Path, Kubeconfig, CacheDir string
}

// Run runs kubectl with the given standard input. It returns what kubectl
// printed on both streams, and includes that in the error if kubectl fails.
func (k Kubectl) Run(ctx context.Context, stdin string, args ...string) (string, error) {
	var output bytes.Buffer
	cmd := exec.CommandContext(ctx, k.Path, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+k.Kubeconfig, "KUBECACHEDIR="+k.CacheDir, "KUBERC=off")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &output, &output
	if err := cmd.Run(); err != nil {
		return output.String(), fmt.Errorf("kubectl %s: %w\n%s", strings.Join(args, " "), err, &output)
	}
	return output.String(), nil
}
