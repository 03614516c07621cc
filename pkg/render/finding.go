package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/poolpatch/poolpatch/pkg/overlay"
)

// Source is the part of the set that a finding is about.
type Source string

// The sources. Each is spelled as the field is.
const (
	SourceSelector         Source = "selector"
	SourceTemplate         Source = "template"
	SourceTopology         Source = "topology"
	SourceName             Source = "name"
	SourceNodeSelectorTerm Source = "nodeSelectorTerm"
	SourcePatch            Source = "patch"
	SourceJSONPatch        Source = "jsonPatch"
)

// Finding is an error or a warning, with the place that it came from.
type Finding struct {
	// Pool is empty for a finding about the whole set.
	Pool   string
	Source Source
	overlay.Problem
}

// String reads like `pool beijing: patch: spec.replica: unknown field; did you mean "replicas"?`.
func (f Finding) String() string {
	text := fmt.Sprintf("%s: %s", f.Source, f.Problem)
	if f.Pool == "" {
		return text
	}
	return fmt.Sprintf("pool %s: %s", f.Pool, text)
}

// findings collects the findings of one pool, or of the set.
type findings struct {
	pool             string
	errors, warnings []Finding
}

func (f *findings) fail(source Source, path, format string, args ...any) {
	f.errors = append(f.errors, Finding{f.pool, source, overlay.Problem{Path: path, Message: fmt.Sprintf(format, args...)}})
}

func (f *findings) warn(source Source, path, format string, args ...any) {
	f.warnings = append(f.warnings, Finding{f.pool, source, overlay.Problem{Path: path, Message: fmt.Sprintf(format, args...)}})
}

func (f *findings) add(source Source, report overlay.Report) {
	for _, problem := range report.Errors {
		f.errors = append(f.errors, Finding{f.pool, source, problem})
	}
	for _, problem := range report.Warnings {
		f.warnings = append(f.warnings, Finding{f.pool, source, problem})
	}
}

// explains reports whether a flaw at path may be no more than the absence of a
// value that was reported and left out: an entry of that list, or its image.
func (f *findings) explains(path string) bool {
	return slices.ContainsFunc(f.errors, func(finding Finding) bool {
		rest, within := strings.CutPrefix(finding.Path, path)
		return within && (rest == "" || rest == ".image" || rest[0] == '[')
	})
}
