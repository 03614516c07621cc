package overlay_test

import (
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/yaml"

	"github.com/poolpatch/poolpatch/pkg/overlay"
	"github.com/poolpatch/poolpatch/pkg/schema"
)

var deployments = overlay.Merger{Type: schema.Of(&appsv1.Deployment{})}

func parse(t testing.TB, text string) overlay.Object {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(strings.ReplaceAll(text, "\t", " ")))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	object, err := overlay.Decode(data)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return object
}

func spec(fields string) string { return "{spec: {" + fields + "}}" }
func pod(fields string) string  { return spec("template: {spec: {" + fields + "}}") }
func app(fields string) string  { return pod("containers: [{name: app, " + fields + "}]") }

// short writes problems without the long way to the pod.
func short(problems []overlay.Problem) []string {
	var lines []string
	for _, problem := range problems {
		lines = append(lines, strings.TrimPrefix(problem.String(), "spec.template.spec."))
	}
	return lines
}
