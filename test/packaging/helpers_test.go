// Package packaging tests what users install and build on: the manifests, the
// chart, the kustomize Component and the release files.
package packaging

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/poolpatch/poolpatch/test/cluster"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func tool(t *testing.T, name string) string { return must(cluster.Tool(t.Context(), name, os.Stderr)) }

// run returns the standard output of a command that must succeed.
func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s%s", program, strings.Join(args, " "), err, output, &stderr)
	}
	return string(output)
}

// manifests are objects by "Kind/name".
type manifests map[string]*unstructured.Unstructured

func parse(t *testing.T, text string) manifests {
	t.Helper()
	all := manifests{}
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(text)); ; {
		var object *unstructured.Unstructured
		if err := decoder.Decode(&object); errors.Is(err, io.EOF) {
			return all
		} else if err != nil {
			t.Fatalf("%v\n%s", err, text)
		}
		if object != nil {
			all[object.GetKind()+"/"+object.GetName()] = object
		}
	}
}

func typed[T any](t *testing.T, all manifests, key string) *T {
	t.Helper()
	var object T
	if all[key] == nil {
		t.Fatalf("there is no %s", key)
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(all[key].Object, &object); err != nil {
		t.Fatal(err)
	}
	return &object
}

func kustomize(t *testing.T, dir string) string {
	t.Helper()
	return run(t, cluster.Path(), tool(t, "kustomize"), "build", dir)
}

func writeFiles(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(strings.ReplaceAll(content, "\t", " ")), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}
