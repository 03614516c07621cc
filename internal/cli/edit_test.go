package cli_test

import (
	"strings"
	"testing"
)

const editable = `apiVersion: apps.openyurt.io/v1alpha1
kind: YurtAppSet
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  workloadTemplate:
    deploymentTemplate: {metadata: {annotations: {given: x}}, spec: {template: {spec: {containers: [{name: app, image: a}]}}}}
  topology:
    pools:
    - {name: plain}
    - {name: own, patch: {metadata: {annotations: {own: "1"}}}}
    - {name: bare, patch: {metadata: {annotations: null}}}
    - {name: pinned, jsonPatch: [{op: add, path: /metadata/annotations/given, value: z}]}
`

func TestEditingAFile(t *testing.T) {
	for args, want := range map[string]string{
		"annotate --pool plain k=a=b empty=":           `{"metadata":{"annotations":{"empty":"","k":"a=b"}}}`,
		"annotate --pool plain given=x":                `{"metadata":{"annotations":{"given":"x"}}}`,
		"annotate --pool plain given=y --overwrite":    `{"metadata":{"annotations":{"given":"y"}}}`,
		"annotate --pool plain given-":                 `{"metadata":{"annotations":{"given":null}}}`,
		"annotate --pool own own-":                     ``,
		"annotate --pool bare k=v":                     `{"metadata":{"annotations":{"$patch":"replace","k":"v"}}}`,
		"label --pool plain --pods k=true":             `{"spec":{"template":{"metadata":{"labels":{"k":"true"}}}}}`,
		`patch --pool own -p {"spec":{"paused":true}}`: `{"metadata":{"annotations":{"own":"1"}},"spec":{"paused":true}}`,
	} {
		fields := strings.Fields(args)
		got, stderr, code := run(t, editable, append(fields, "--local", "-f", "-", "-o", `jsonpath={.spec.topology.pools[?(@.name=="`+fields[2]+`")].patch}`)...)
		if got != want || code != 0 {
			t.Errorf("%s: exit %d, %s%s", args, code, got, stderr)
		}
	}
}

func TestEditsThatAreRefused(t *testing.T) {
	for args, want := range map[string]string{
		"annotate k=v":                                  "give one of --pool",
		"annotate --all --pool plain k=v":               "give one of --pool",
		"annotate --pool plan k=v":                      `did you mean "plain"`,
		"annotate -l a=b k=v":                           "no pool of set web matches",
		"annotate --pool plain":                         "at least one",
		"annotate --pool plain k=v oops":                "neither KEY=VALUE nor KEY-",
		"annotate --pool plain a/b/c=v":                 "cannot be a key",
		"annotate --pool plain poolpatch.dev/hash=1":    "the operator's",
		"annotate --pool plain k=$(pool.vars.x)":        "no such variable",
		"annotate --all given=y":                        "pool plain: given already has the value",
		"annotate --pool pinned given=y --overwrite":    "jsonPatch",
		"annotate --pool plain k=v --dry-run=server":    "--local asks no server",
		"label --pool plain app=other --overwrite":      "the selector needs it",
		"label --pool plain --pods app-":                "the selector needs it",
		"label --pool plain k=a/b":                      "cannot be the value of a label",
		`patch --pool plain -p {"spec":{"replica":1}}`:  `did you mean "replicas"`,
		`patch --pool plain -p [{"op":"remove"}]`:       "must be an object",
		`patch --pool plain -p {"kind":"StatefulSet"}`:  "would not render",
		`patch --pool plain -p {"$patch":"delete"}`:     "would delete the whole Deployment",
		"explain --pool plain --nodes - --output=table": "--output must be json",
	} {
		fields := append(strings.Fields(args), "-f", "-")
		if fields[0] != "explain" {
			fields = append(fields, "--local")
		}
		if stdout, stderr, code := run(t, editable, fields...); code != 1 || stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("%s: exit %d, %s%s", args, code, stdout, stderr)
		}
	}
}

func TestEveryCommandHasAnExample(t *testing.T) {
	for command := range strings.SplitSeq("render,diff,explain,status,annotate,label,patch,import,convert,rollout,rollout status,rollout history,rollout undo,rollout approve", ",") {
		if help, _, _ := run(t, "", append(strings.Fields(command), "--help")...); !strings.Contains(help, "Examples:") || !strings.Contains(help, "--kubeconfig") {
			t.Errorf("%s:\n%s", command, help)
		}
	}
}
