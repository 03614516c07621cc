package limits

import (
	"fmt"
	"strings"
)

// set is a manifest in JSON, which is quick to read at any size. Each part is the inside of an object or a list.
type set struct{ annotations, container, pools, topology, more string }

func (s set) manifest(name string) string {
	join := func(parts ...string) string {
		return strings.Join(strings.FieldsFunc(strings.Join(parts, "\x00"), func(r rune) bool { return r == 0 }), ",")
	}
	if s.pools == "" {
		s.pools = pools(1, "")
	}
	return fmt.Sprintf(`{"apiVersion":"apps.openyurt.io/v1alpha1","kind":"YurtAppSet","metadata":{"name":%q,"annotations":{%s}},"spec":{%s}}`, name, s.annotations, join(
		`"selector":{"matchLabels":{"app":"a"}}`,
		`"workloadTemplate":{"deploymentTemplate":{"spec":{"template":{"spec":{"containers":[{`+join(`"name":"a","image":"a"`, s.container)+`}]}}}}}`,
		`"topology":{`+join(`"pools":[`+s.pools+`]`, s.topology)+`}`, s.more))
}

// each repeats a text, with the index in place of each #.
func each(count int, text string) string {
	parts := make([]string, count)
	for i := range parts {
		parts[i] = strings.ReplaceAll(text, "#", fmt.Sprint(i))
	}
	return strings.Join(parts, ",")
}

// pools are paused: a pool is rendered all the same, and the API server is spared thousands of large objects.
func pools(count int, fields string) string {
	return each(count, `{"name":"p#","paused":true`+fields+`}`)
}

func text(bytes int) string { return `"` + strings.Repeat("x", bytes) + `"` }

func overlays(count int) string {
	return `"overlays":[` + each(count, `{"name":"o#","patch":{"metadata":{"annotations":{"k#":"v"}}}}`) + `]`
}

func companions(count int) string {
	return `"resources":[` + each(count, `{"name":"r#","template":{"apiVersion":"v1","kind":"ConfigMap"}}`) + `]`
}

// nested has so many levels, the template's own six included.
func nested(levels int) set {
	return set{annotations: `"poolpatch.dev/allow-unknown-fields":"true"`, container: `"x":` + strings.Repeat("[", levels-6) + strings.Repeat("]", levels-6)}
}

// multiplied gives each pool an object of about so many KiB, by a variable of 16 KiB.
func multiplied(poolCount, kib int) set {
	return set{topology: `"vars":{"v":` + text(16<<10) + `}`, container: `"args":[` + each(kib/16, `"$(pool.vars.v)"`) + `]`, pools: pools(poolCount, "")}
}

// copies doubles a list of 1 KiB so many times.
func copies(times int) set {
	const list = "/spec/template/spec/containers/0/x"
	return set{annotations: `"poolpatch.dev/allow-unknown-fields":"true"`, container: `"x":[` + text(1<<10) + `]`, pools: pools(100, ""),
		more: `"overlays":[{"name":"o","jsonPatch":[` + each(times, `{"op":"copy","from":"`+list+`","path":"`+list+`/-"}`) + `]}]`}
}

var limits = []struct {
	name        string
	under, over set
	// refusal is in the error for the one that is over. inCRD is whether the API server gives it by itself.
	refusal string
	inCRD   bool
}{
	{"pools", set{pools: pools(2000, "")}, set{pools: pools(2001, "")}, "at most 2000 items", true},
	{"overlays", set{pools: pools(2000, ""), more: overlays(256)}, set{more: overlays(257)}, "at most 256 items", true},
	{"companions", set{pools: pools(2000, ""), more: companions(16)}, set{more: companions(17)}, "at most 16 items", true},
	{"spec", set{container: `"args":[` + text(749<<10) + `]`}, set{container: `"args":[` + text(751<<10) + `]`}, "over the limit of 750 KiB", false},
	{"nesting", nested(64), nested(65), "more than 64 levels deep", false},
	{"object", multiplied(1, 1008), multiplied(1, 1024), "limit of 1 MiB", false},
	{"all-objects", multiplied(2000, 48), multiplied(2000, 1008), "limit of 128 MiB", false},
	{"copies", copies(9), copies(256), "limit of 1 MiB", false},
	{"errors", set{}, set{pools: pools(2000, ""), more: `"overlays":[{"name":"o","patch":{"spec":{` + each(5000, `"unknown#":1`) + `}}}]`}, "unknown field", false},
}
