// Package names makes the names, label values and hashes that end up on users'
// objects. Each is a stored format: changing one replaces or rewrites workloads.
package names

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
)

const (
	maxName = 63
	// A StatefulSet's name, with 11 more characters, becomes a label on its pods.
	maxStatefulSetName = 52
	suffixLength       = 8
)

// Workload returns the name of a pool's workload: <set>-<pool>, if that is a
// valid name for the kind.
func Workload(kind v1alpha1.TemplateType, set, pool string) string {
	name := set + "-" + pool
	limit, validate := maxName, validation.IsDNS1123Subdomain
	if kind == v1alpha1.StatefulSetTemplateType {
		limit, validate = maxStatefulSetName, validation.IsDNS1123Label
	}
	if len(name) <= limit && len(validate(name)) == 0 {
		return name
	}
	return shorten(limit, set, pool)
}

// Companion returns the name of one of a pool's companions: <set>-<resource>-<pool>,
// if that is a valid name for the kind.
func Companion(kind, set, resource, pool string) string {
	name, validate := set+"-"+resource+"-"+pool, validation.IsDNS1123Subdomain
	if kind == "Service" {
		validate = validation.IsDNS1035Label
		if name[0] < 'a' { // A Service's name cannot start with a digit.
			return shorten(maxName, "s", set, resource, pool)
		}
	}
	if len(name) <= maxName && len(validate(name)) == 0 {
		return name
	}
	return shorten(maxName, set, resource, pool)
}

// Pool returns the name of the pool for a value of the discovery label: the value, if it is a DNS label.
func Pool(value string) string {
	if len(validation.IsDNS1123Label(value)) == 0 {
		return value
	}
	return shorten(maxName, value)
}

// Revision returns the name of a set's ControllerRevision with the given content.
// It is kept short, since the status has it once for each pool.
func Revision(set string, content []byte) string {
	const longestSet = 24
	return strings.TrimRight(set[:min(len(set), longestSet)], ".-") + "-" + digest(content)[:10]
}

// RolloutID returns an id that reads like g7-3fa2c1, and differs for each seed.
func RolloutID(generation int64, seed string) string {
	return fmt.Sprintf("g%d-%s", generation, digest([]byte(seed))[:6])
}

// LabelValue returns text if it is a valid label value, and a stand-in for it otherwise.
func LabelValue(text string) string {
	if len(validation.IsValidLabelValue(text)) == 0 {
		return text
	}
	return shorten(maxName, text)
}

// shorten makes a DNS label of the parts. It ends in a hash of the parts as
// they were, so inputs that differ only in what is cut or cleaned stay apart.
func shorten(limit int, parts ...string) string {
	suffix := digest([]byte(strings.Join(parts, "\x00")))[:suffixLength]
	clean := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '-'
	}, strings.ToLower(strings.Join(parts, "-")))
	clean = strings.TrimLeft(clean, "-")
	clean = strings.TrimRight(clean[:min(len(clean), limit-suffixLength-1)], "-")
	if clean == "" {
		return suffix
	}
	return clean + "-" + suffix
}

// Hash returns the value of HashAnnotation for a pool's objects, given as
// canonical JSON. It starts with its version, so that a later release can tell
// another way of hashing from another spec.
func Hash(content []byte) string { return "v1-" + digest(content)[:20] }

func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// List names things in a message. Past the most that it names, it reads like "a, b, c and 7 more".
func List(items []string, most int) string {
	if len(items) <= most {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
}
