// Package docs holds the manual to the product.
package docs

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/poolpatch/poolpatch/test/cluster"
)

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func pages(t *testing.T) []string {
	t.Helper()
	found, err := filepath.Glob(cluster.Path("docs", "*.md"))
	if err != nil || len(found) == 0 {
		t.Fatal("no pages: ", err)
	}
	return append(found, cluster.Path("README.md"), cluster.Path("SECURITY.md"), cluster.Path("CONTRIBUTING.md"))
}

// Each YAML block names the file that it quotes, in a comment above it. Other tests apply those files.
func TestExamplesQuoteRealFiles(t *testing.T) {
	block := regexp.MustCompile("(?s)(?:<!-- (\\S+) -->\n)?```yaml\n(.*?)```")
	for _, page := range pages(t) {
		for _, match := range block.FindAllStringSubmatch(read(t, page), -1) {
			if source, example := match[1], match[2]; source == "" {
				t.Errorf("%s: this example names no file:\n%s", page, example)
			} else if !quotes(read(t, cluster.Path(source)), example) {
				t.Errorf("%s: this is not in %s:\n%s", page, source, example)
			}
		}
	}
}

// quotes reports whether example is in file, at any indentation.
func quotes(file, example string) bool {
	for width := range 20 {
		if strings.Contains(file, regexp.MustCompile(`(?m)^(.)`).ReplaceAllString(example, strings.Repeat(" ", width)+"$1")) {
			return true
		}
	}
	return false
}

func TestLinksLeadSomewhere(t *testing.T) {
	link, code := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`), regexp.MustCompile("`[^`\n]*`")
	for _, page := range pages(t) {
		for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(read(t, page), ""), -1) {
			target := page
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if heading := regexp.MustCompile(`(?mi)^#+ ` + strings.ReplaceAll(match[2], "-", ",?[ -]") + `$`); match[2] != "" && !heading.MatchString(read(t, target)) {
				t.Errorf("%s: %s has no heading %s", page, target, match[2])
			}
		}
	}
}

// A library upgrade that changes how a list merges changes what users' patches mean.
func TestMergeRulesArePinned(t *testing.T) {
	current, err := exec.CommandContext(t.Context(), "go", "-C", cluster.Path(), "run", "./hack/mergekeys").Output()
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(read(t, cluster.Path("docs", "lists.md")), string(current)); diff != "" {
		t.Errorf("the rules have changed; if no stored patch changes its meaning, run make generate (-pinned +now):\n%s", diff)
	}
}
