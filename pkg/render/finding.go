package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/poolpatch/poolpatch/pkg/overlay"
	"github.com/poolpatch/poolpatch/pkg/topology"
)

// Source is the part of the set that a finding is about.
type Source string

// The sources that have no name of the user's in them. Others read like "overlay north: patch" or "resource config".
const (
	SourceSpec             Source = "spec"
	SourceRollout          Source = "rollout"
	SourceReplicas         Source = "replicas"
	SourceVariables        Source = "variables"
	SourceDiscovery        Source = topology.SourceDiscovery
	SourceSelector         Source = "selector"
	SourceTemplate         Source = "template"
	SourceTopology         Source = "topology"
	SourceName             Source = "name"
	SourceNodeSelectorTerm Source = "nodeSelectorTerm"
	SourcePatch            Source = "patch"
	SourceJSONPatch        Source = "jsonPatch"
	SourcePlacement        Source = "placement"
	SourceIdentity         Source = "identity"
)

// IsTemplate reports whether the source is the workload's template, or a companion's.
func (s Source) IsTemplate() bool {
	return s == SourceTemplate || strings.HasPrefix(string(s), "resource ")
}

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

// Summarize returns findings as text. One that many pools share, as they do an overlay's, is given once.
func Summarize(all []Finding) []string {
	var order []Finding
	pools := map[Finding][]string{}
	for _, finding := range all {
		pool := finding.Pool
		finding.Pool = ""
		if pools[finding] == nil {
			order = append(order, finding)
		}
		pools[finding] = append(pools[finding], pool)
	}
	var lines []string
	for _, finding := range order {
		sharers := pools[finding]
		if len(sharers) > 3 {
			lines = append(lines, fmt.Sprintf("pools %s and %d more: %s", strings.Join(sharers[:2], ", "), len(sharers)-2, finding))
			continue
		}
		for _, finding.Pool = range sharers {
			lines = append(lines, finding.String())
		}
	}
	return lines
}

// Bounds on one pool's findings. One slip in an overlay is repeated in thousands of pools.
const (
	maxFindings    = 50
	maxFindingText = 1024
)

func bounded(all []Finding) []Finding {
	kept := slices.Clone(all[:min(len(all), maxFindings)])
	for i := range kept {
		for _, text := range []*string{&kept[i].Path, &kept[i].Message} {
			if len(*text) > maxFindingText {
				*text = strings.ToValidUTF8((*text)[:maxFindingText], "") + "..."
			}
		}
	}
	if rest := len(all) - len(kept); rest > 0 {
		next := all[len(kept)]
		kept = append(kept, Finding{next.Pool, next.Source, overlay.Problem{Message: fmt.Sprintf("and %d more, which show once these are mended", rest)}})
	}
	return kept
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

func (f *findings) addProblems(errors, warnings []topology.Problem) {
	for _, problem := range errors {
		f.fail(Source(problem.Source), "", "%s", problem.Message)
	}
	for _, problem := range warnings {
		f.warn(Source(problem.Source), "", "%s", problem.Message)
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
