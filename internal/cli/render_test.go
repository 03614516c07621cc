package cli_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"

	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/yaml"

	"github.com/poolpatch/poolpatch/internal/cli"
)

const set = `apiVersion: apps.openyurt.io/v1alpha1
kind: YurtAppSet
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  workloadTemplate:
    deploymentTemplate: {spec: {template: {spec: {containers: [{name: app, image: a}]}}}}
  topology:
    pools:
    - &south {name: south, replicas: 2, patch: {spec: {paused: true}}}
    - {<<: *south, name: north}
`

const configMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: other}}\n"

func run(t *testing.T, stdin string, args ...string) (stdout, stderr string, code int) {
	t.Helper()
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "none"))
	var out, errOut bytes.Buffer
	code = cli.Main(t.Context(), args, genericiooptions.IOStreams{In: strings.NewReader(stdin), Out: &out, ErrOut: &errOut})
	return out.String(), errOut.String(), code
}

func writeFiles(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func workloadNames(stdout string) string {
	return strings.Join(regexp.MustCompile(`web-[a-z]+`).FindAllString(stdout, -1), " ")
}

func TestRenderReadsWhatKubectlReads(t *testing.T) {
	want, stderr, code := run(t, set, "render", "-f", "-")
	if workloadNames(want) != "web-south web-north" || strings.Count(want, "paused: true") != 2 || stderr != "" || code != 0 {
		t.Fatalf("exit %d\n%s%s", code, stderr, want)
	}
	asJSON, err := yaml.YAMLToJSON([]byte(set))
	if err != nil {
		t.Fatal(err)
	}
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(set)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, input := range map[string]string{
		"several documents": "---\n# nothing\n---\n" + "kind: ConfigMap\napiVersion: v1\n---\n" + set + "---\n" + configMap,
		"CRLF":              strings.ReplaceAll(set, "\n", "\r\n"),
		"a byte-order mark": "\ufeff" + set,
		"UTF-16":            string(wide),
		"JSON":              string(asJSON),
		"a List":            `{"apiVersion": "v1", "kind": "List", "items": [` + string(asJSON) + `]}`,
	} {
		dir := writeFiles(t, map[string]string{"set.yaml": input, "notes.txt": "not a manifest"})
		for _, source := range []string{"-", dir, filepath.Join(dir, "set.yaml")} {
			if got, stderr, _ := run(t, input, "render", "-f", source); got != want {
				t.Errorf("%s from %s gave another result:\n%s%s", name, source, stderr, got)
			}
		}
	}
}

func TestRenderOptions(t *testing.T) {
	dir := writeFiles(t, map[string]string{"set.yaml": set, "kustomization.yaml": "resources: [set.yaml]\nnamespace: prod\n"})
	stdout, stderr, _ := run(t, "", "render", "-k", dir, "--pool", "north", "-o", "json")
	var list struct {
		Kind  string
		Items []struct {
			Metadata struct{ Name, Namespace string }
		}
	}
	if err := json.Unmarshal([]byte(stdout), &list); err != nil || list.Kind != "List" || len(list.Items) != 1 ||
		list.Items[0].Metadata.Name != "web-north" || list.Items[0].Metadata.Namespace != "prod" {
		t.Errorf("%v\n%s%s", err, stderr, stdout)
	}
}

func TestRenderDiscoversFromAFileOfNodes(t *testing.T) {
	dir := writeFiles(t, map[string]string{"set.yaml": strings.Replace(set, "  topology:\n", "  topology:\n    discovery: {labelKey: site}\n", 1)})
	nodes := "kind: List\napiVersion: v1\nitems: [{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {site: west}}}]"
	if stdout, stderr, _ := run(t, nodes, "render", "-f", dir, "--nodes", "-"); workloadNames(stdout) != "web-south web-north web-west" || stderr != "" {
		t.Errorf("with nodes:\n%s%s", stderr, stdout)
	}
	if _, stderr, code := run(t, "", "render", "-f", dir); code != 0 || !strings.Contains(stderr, "give --nodes FILE") {
		t.Errorf("without nodes: exit %d\n%s", code, stderr)
	}
	if _, stderr, code := run(t, strings.Replace(nodes, "west", "7", 1), "render", "-f", dir, "--nodes", "-"); code != 1 || !strings.Contains(stderr, "node n1") {
		t.Errorf("with a number for a label: exit %d\n%s", code, stderr)
	}
}

func TestRenderKeepsTextAndIntegers(t *testing.T) {
	input := strings.Replace(set, "paused: true", `template: {spec: {activeDeadlineSeconds: 9007199254740993, hostname: "on", subdomain: "\x85\x7f 1:30"}}`, 1)
	stdout, stderr, _ := run(t, input, "render", "-f", "-", "--pool", "north")
	var got struct {
		Spec struct {
			Template struct{ Spec map[string]json.RawMessage }
		}
	}
	if err := yaml.Unmarshal([]byte(stdout), &got); err != nil {
		t.Fatalf("%v\n%s", err, stderr)
	}
	for field, want := range map[string]string{"activeDeadlineSeconds": "9007199254740993", "hostname": `"on"`, "subdomain": "\"\u0085\x7f 1:30\""} {
		if value := string(got.Spec.Template.Spec[field]); value != want {
			t.Errorf("%s is %q, want %q", field, value, want)
		}
	}
}

func TestRenderReports(t *testing.T) {
	edit := func(old, replacement string) string { return strings.Replace(set, old, replacement, 1) }
	for _, c := range []struct {
		input, flag, stderr, workloads string
		code                           int
	}{
		{input: edit("name: north}", "name: north, patch: {metadata: {name: x}}}"), workloads: "web-south web-north",
			stderr: "warning: standard input: set web: pool north: patch: metadata.name: is ignored"},
		{input: edit("name: north}", "name: north, patch: {spec: {pause: true}}}"), workloads: "web-south", code: 1,
			stderr: `error: standard input: set web: pool north: patch: spec.pause: unknown field; did you mean "paused"?`},
		{input: edit("name: north}", "name: north, patch: {spec: {pause: true}}}"), flag: "--pool=south", workloads: "web-south"},
		{input: edit("patch:", "pach:"), code: 1, stderr: `spec.topology.pools[0].pach: unknown field; did you mean "patch"?`},
		{input: edit("replicas: 2", "replicas: -2"), code: 1, stderr: "spec.topology.pools[0].replicas: Invalid value: -2"},
		{input: edit("    deploymentTemplate:", "    statefulSetTemplate: {}\n    deploymentTemplate:"), code: 1, stderr: "exactly one of"},
		{input: edit("{name: web}", "{name: Web}"), code: 1, stderr: `metadata.name: Invalid value: "Web"`},
		{input: edit("v1alpha1", "v1beta1"), code: 1, stderr: "poolpatch serves apps.openyurt.io/v1alpha1"},
		{input: edit("{name: web}", "{name: web, namespace: a}"), flag: "-n=b", code: 1, stderr: "is a, but --namespace is b"},
		{input: edit("  topology:", "\ttopology:"), code: 1, stderr: "line 8"},
		{input: configMap, code: 1, stderr: "the input has no YurtAppSet"},
		{input: set, flag: "--pool=nort", code: 1, stderr: `no set in the input has a pool named "nort"; did you mean "north"?`},
		{input: set, flag: "-o=xml", code: 1, stderr: "--output must be yaml or json"},
		{input: set, flag: "-f=missing.yaml", code: 1, stderr: `"missing.yaml" does not exist`},
		{input: set + "---\n" + edit("YurtAppSet", "YurtAppset"), code: 1, stderr: `kind: is "YurtAppset", not YurtAppSet`, workloads: "web-south web-north"},
		{input: edit(" {name: web}", ""), code: 1, stderr: "metadata.name: Required value"},
	} {
		stdout, stderr, code := run(t, c.input, append([]string{"render", "-f", "-"}, strings.Fields(c.flag)...)...)
		if code != c.code || workloadNames(stdout) != c.workloads || !strings.Contains(stderr, c.stderr) || (c.stderr == "") != (stderr == "") {
			t.Errorf("want exit %d, %q and %q; got exit %d, %q and:\n%s", c.code, c.workloads, c.stderr, code, workloadNames(stdout), stderr)
		}
	}
}
