package cli

import (
	"bufio"
	"bytes"
	"fmt"

	"go.yaml.in/yaml/v3"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

// maxAliasedBytes is how much YAML aliases may add to a file. It is many times the largest set.
const maxAliasedBytes = 16 << 20

// checkAliases refuses YAML whose aliases explode. The library's own guard counts
// nodes, and so lets one long string be repeated until memory runs out.
func checkAliases(data []byte) error {
	if !bytes.ContainsRune(data, '*') || !bytes.ContainsRune(data, '&') {
		return nil
	}
	limit, sizes := 8*len(data)+maxAliasedBytes, map[*yaml.Node]int{}
	var size func(node *yaml.Node) int
	size = func(node *yaml.Node) int {
		if node.Alias != nil {
			return sizes[node.Alias] // An anchor comes before its aliases.
		}
		total := len(node.Value) + 4
		for _, child := range node.Content {
			total = min(total+size(child), limit)
		}
		if node.Anchor != "" {
			sizes[node] = total
		}
		return total
	}
	// Split as kubectl does, which goes on past a document that it cannot parse, and reports it.
	total, documents := 0, utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(data)))
	for document, err := documents.Read(); err == nil; document, err = documents.Read() {
		var root yaml.Node
		if yaml.Unmarshal(document, &root) != nil {
			continue
		}
		if total += size(&root); total >= limit {
			return fmt.Errorf("its YAML aliases expand past the limit of %d MiB", maxAliasedBytes>>20)
		}
	}
	return nil
}
