package overlay_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

const twins = "ports: [{containerPort: 53, name: t}, {containerPort: 53, protocol: UDP, name: u}]"

func TestMerge(t *testing.T) {
	for _, c := range []struct {
		name, base, patch, want string
		warnings                []string
	}{
		{name: "containers merge by name", base: app("image: a, args: [x]"), patch: app("image: b"), want: app("image: b, args: [x]")},
		{name: "null removes a field", base: app("image: a, args: [x]"), patch: app("args: null"), want: app("image: a")},
		{name: "a list of strings is replaced, with no warning", base: app("args: [x, z]"), patch: app("args: [w]"), want: app("args: [w]")},
		{name: "64-bit integers survive", base: pod(""), patch: pod("activeDeadlineSeconds: 9007199254740993"), want: pod("activeDeadlineSeconds: 9007199254740993")},

		{name: "valueFrom wins over value", base: app("env: [{name: A, value: x}]"),
			patch: app("env: [{name: A, valueFrom: {fieldRef: {fieldPath: p}}}]"), want: app("env: [{name: A, valueFrom: {fieldRef: {fieldPath: p}}}]")},
		{name: "an empty value wins over valueFrom", base: app("env: [{name: A, valueFrom: {fieldRef: {fieldPath: p}}}]"),
			patch: app(`env: [{name: A, value: ""}]`), want: app(`env: [{name: A, value: ""}]`)},
		{name: "a secret wins over a config map", base: app("env: [{name: A, valueFrom: {configMapKeyRef: {key: k}}}]"),
			patch: app("env: [{name: A, valueFrom: {secretKeyRef: {key: k}}}]"), want: app("env: [{name: A, valueFrom: {secretKeyRef: {key: k}}}]")},
		{name: "a probe handler wins, and the timings stay", base: app("livenessProbe: {httpGet: {port: 1}, periodSeconds: 2}"),
			patch: app("livenessProbe: {exec: {command: [x]}}"), want: app("livenessProbe: {exec: {command: [x]}, periodSeconds: 2}")},
		{name: "a patch of timings keeps the handler", base: app("livenessProbe: {httpGet: {port: 1}}"),
			patch: app("livenessProbe: {periodSeconds: 2}"), want: app("livenessProbe: {httpGet: {port: 1}, periodSeconds: 2}")},
		{name: "a hook handler wins", base: app("lifecycle: {preStop: {exec: {}}}"),
			patch: app("lifecycle: {preStop: {sleep: {seconds: 1}}}"), want: app("lifecycle: {preStop: {sleep: {seconds: 1}}}")},
		{name: "a volume source wins", base: pod("volumes: [{name: v, emptyDir: {}}]"),
			patch: pod("volumes: [{name: v, hostPath: {path: /x}}]"), want: pod("volumes: [{name: v, hostPath: {path: /x}}]")},
		{name: "Recreate wins over rollingUpdate", base: spec("strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1}}"),
			patch: spec("strategy: {type: Recreate}"), want: spec("strategy: {type: Recreate}")},
		{name: "rollingUpdate wins over Recreate", base: spec("strategy: {type: Recreate}"),
			patch: spec("strategy: {rollingUpdate: {maxSurge: 1}}"), want: spec("strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1}}")},

		{name: "a port is matched on number and protocol", base: app(twins), patch: app("ports: [{containerPort: 53, protocol: UDP, name: x}]"),
			want: app("ports: [{containerPort: 53, name: t}, {containerPort: 53, protocol: UDP, name: x}]")},
		{name: "no protocol means TCP, even listed second", base: app("ports: [{containerPort: 53, protocol: UDP}, {containerPort: 53, protocol: TCP}]"),
			patch: app("ports: [{containerPort: 53, name: x}]"), want: app("ports: [{containerPort: 53, protocol: UDP}, {containerPort: 53, protocol: TCP, name: x}]")},
		{name: "one twin can be deleted", base: app(twins), patch: app("ports: [{containerPort: 53, protocol: UDP, $patch: delete}]"),
			want: app("ports: [{containerPort: 53, name: t}]")},
		{name: "a patch can add twins", base: app("ports: [{containerPort: 80}]"), patch: app(twins),
			want: app("ports: [{containerPort: 53, name: t}, {containerPort: 53, protocol: UDP, name: u}, {containerPort: 80}]")},
		{name: "twins are ordered together", base: app("ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}, {containerPort: 80}]"),
			patch: app("$setElementOrder/ports: [{containerPort: 80}, {containerPort: 53}, {containerPort: 53}]"),
			want:  app("ports: [{containerPort: 80}, {containerPort: 53}, {containerPort: 53, protocol: UDP}]")},
		{name: "a lone port is matched on its number", base: app("ports: [{containerPort: 53, protocol: UDP}]"),
			patch: app("ports: [{containerPort: 53, name: x}]"), want: app("ports: [{containerPort: 53, protocol: UDP, name: x}]")},
		{name: "changing a lone port's protocol warns", base: app("ports: [{containerPort: 53}]"),
			patch: app("ports: [{containerPort: 53, protocol: UDP}]"), want: app("ports: [{containerPort: 53, protocol: UDP}]"),
			warnings: []string{"containers[app].ports[53/UDP]: changes the protocol of 53/TCP; to have both, list both in the patch"}},

		{name: "$patch: delete removes a map's key", base: app("resources: {limits: {cpu: 1}}"), patch: app("resources: {$patch: delete}"), want: app("")},
		{name: "$patch: delete of nothing warns", base: app("env: [{name: A}]"), patch: app("resources: {$patch: delete}, env: [{name: B, $patch: delete}]"),
			want:     app("env: [{name: A}]"),
			warnings: []string{`containers[app].env[B]: "$patch: delete" matches nothing`, `containers[app].resources: "$patch: delete" matches nothing`}},
		{name: "$patch: replace of nothing still adds", base: app(""), patch: app("resources: {$patch: replace, limits: {cpu: 1}}"), want: app("resources: {limits: {cpu: 1}}")},
		{name: "a new entry keeps no directive or null", base: pod("volumes: [{name: a}]"),
			patch: pod("volumes: [{name: b, $retainKeys: [name, secret], secret: {}, emptyDir: null}]"), want: pod("volumes: [{name: b, secret: {}}, {name: a}]")},
		{name: "deleting and adding an entry replaces it", base: app("env: [{name: A, valueFrom: {}}]"),
			patch: app("env: [{name: A, $patch: delete}, {name: A, value: x}]"), want: app("env: [{name: A, value: x}]")},
		{name: "deleting from a list of strings comes before merging into it", base: "{metadata: {finalizers: [a, b]}}",
			patch: "{metadata: {$deleteFromPrimitiveList/finalizers: [a, c], finalizers: [c]}}", want: "{metadata: {finalizers: [c, b]}}"},
		{name: "an empty list that changes nothing warns", base: app("env: [{name: A}]"), patch: app("env: []"), want: app("env: [{name: A}]"),
			warnings: []string{"containers[app].env: an empty list changes nothing, since this list merges; write null to remove it"}},

		{name: "a new env var goes first", base: app("env: [{name: A}]"), patch: app("env: [{name: B}]"), want: app("env: [{name: B}, {name: A}]")},
		{name: "a new env var goes after the one that it refers to", base: app("env: [{name: A}, {name: B}, {name: C}]"),
			patch: app(`env: [{name: X, value: "$(B)/$(A)"}, {name: Z, value: "$(X)"}, {name: W}]`),
			want:  app(`env: [{name: W}, {name: A}, {name: B}, {name: X, value: "$(B)/$(A)"}, {name: Z, value: "$(X)"}, {name: C}]`)},
		{name: "an edited env var takes along those that refer to it", base: app(`env: [{name: A}, {name: B, value: "$(A)"}, {name: C}]`),
			patch: app(`env: [{name: A, value: "$(C)"}]`), want: app(`env: [{name: C}, {name: A, value: "$(C)"}, {name: B, value: "$(A)"}]`)},
		{name: "an escaped reference moves nothing", base: app("env: [{name: A}]"),
			patch: app(`env: [{name: X, value: "$$(A)"}]`), want: app(`env: [{name: X, value: "$$(A)"}, {name: A}]`)},
		{name: "references in a circle move nothing", base: app(`env: [{name: A}, {name: B, value: "$(A)"}]`),
			patch: app(`env: [{name: A, value: "$(B)"}]`), want: app(`env: [{name: A, value: "$(B)"}, {name: B, value: "$(A)"}]`)},
		{name: "an explicit order is kept", base: app("env: [{name: A}]"),
			patch: app(`$setElementOrder/env: [{name: X}, {name: A}], env: [{name: X, value: "$(A)"}]`), want: app(`env: [{name: X, value: "$(A)"}, {name: A}]`)},

		{name: "dropping entries of an atomic list warns, with a pointer into the result",
			base:  pod("containers: [{name: first}, {name: app, envFrom: [{secretRef: {name: s}}]}]"),
			patch: app("envFrom: [{configMapRef: {name: c}}]"), want: pod("containers: [{name: first}, {name: app, envFrom: [{configMapRef: {name: c}}]}]"),
			warnings: []string{`containers[app].envFrom: this list is replaced whole, which drops {"secretRef":{"name":"s"}}; ` +
				`to append instead, use jsonPatch: [{op: add, path: /spec/template/spec/containers/1/envFrom/-, value: ...}]`}},
		{name: "editing an entry of an atomic list does not warn", base: pod("tolerations: [{key: a}]"),
			patch: pod("tolerations: [{key: a, value: x}, {key: b}]"), want: pod("tolerations: [{key: a, value: x}, {key: b}]")},
		{name: "an explicit replace does not warn", base: pod("tolerations: [{key: a}]"),
			patch: pod("tolerations: [{$patch: replace}, {key: b}]"), want: pod("tolerations: [{key: b}]")},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, report := deployments.Merge(parse(t, c.base), parse(t, c.patch))
			if report.Errors != nil {
				t.Fatalf("errors: %q", report.Errors)
			}
			if diff := cmp.Diff(parse(t, c.want), got); diff != "" {
				t.Errorf("result (-want +got):\n%s", diff)
			}
			if diff := cmp.Diff(c.warnings, short(report.Warnings)); diff != "" {
				t.Errorf("warnings (-want +got):\n%s", diff)
			}
		})
	}
}
