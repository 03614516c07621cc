package overlay

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nothing that we suggest is this long, and comparing costs time by length.
const longestName = 256

// DidYouMean returns `; did you mean "x"?` if one of the candidates is close to name, and "" otherwise.
func DidYouMean(name string, candidates []string) string {
	best, distance := nearest(name, candidates)
	if best == "" || distance > max(2, len(name)/3) && !strings.HasPrefix(name, best) && !strings.HasPrefix(best, name) {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}

// nearest returns the candidate that is the fewest edits from name, whatever their order.
func nearest(name string, candidates []string) (best string, distance int) {
	fold := func(text string) string { return strings.ToLower(text[:min(len(text), longestName)]) }
	for _, candidate := range candidates {
		d := levenshtein.ComputeDistance(fold(name), fold(candidate))
		if best == "" || d < distance || d == distance && candidate < best {
			best, distance = candidate, d
		}
	}
	return best, distance
}
