package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"runtime"
	"slices"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v2"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
)

// outputFlag is the -o of a command that prints manifests.
type outputFlag struct{ format string }

func (f *outputFlag) bind(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&f.format, "output", "o", "yaml", "yaml or json")
}

func (f *outputFlag) validate() error {
	if f.format != "yaml" && f.format != "json" {
		return fmt.Errorf("--output must be yaml or json, not %q", f.format)
	}
	return nil
}

// printSets is printObjects, but for one set in JSON, which needs no List around it.
func (f *outputFlag) printSets(out io.Writer, sets ...*unstructured.Unstructured) error {
	if f.format == "json" && len(sets) == 1 {
		return printIndented(out, sets[0].Object)
	}
	objects := make([]printable, len(sets))
	for i, set := range sets {
		objects[i] = func() *unstructured.Unstructured { return set }
	}
	return printObjects(out, f.format, objects)
}

func toUnstructured(set *v1alpha1.YurtAppSet) (*unstructured.Unstructured, error) {
	data, err := json.Marshal(set)
	if err != nil {
		return nil, err
	}
	object := &unstructured.Unstructured{}
	return object, object.UnmarshalJSON(data)
}

// printable gives an object when its turn comes. Decoded all at once, a large set's would fill the memory.
type printable func() *unstructured.Unstructured

// printObjects prints a YAML stream, or one JSON List.
func printObjects(out io.Writer, format string, objects []printable) error {
	// YAML is encoded directly. kubectl's printer goes by way of JSON that it
	// parses as YAML, which refuses or alters some control characters.
	encode, start, between, end := yaml.Marshal, "", "---\n", ""
	if format == "json" {
		encode, start, between, end = encodeListItem, "{\n    \"apiVersion\": \"v1\",\n    \"kind\": \"List\",\n    \"items\": [", ",", "\n    ]\n}\n"
	}
	buffered, separator := bufio.NewWriter(out), ""
	fmt.Fprint(buffered, start)
	for batch := range slices.Chunk(objects, 64) {
		var group errgroup.Group
		group.SetLimit(runtime.GOMAXPROCS(0))
		texts := make([][]byte, len(batch))
		for i, object := range batch {
			group.Go(func() (err error) {
				texts[i], err = encode(object().Object)
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		for _, text := range texts {
			fmt.Fprintf(buffered, "%s%s", separator, text)
			separator = between
		}
	}
	fmt.Fprint(buffered, end)
	return buffered.Flush()
}

func encodeListItem(object any) ([]byte, error) {
	const indent = "        "
	out := bytes.NewBufferString("\n" + indent)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(indent, "    ")
	err := encoder.Encode(object)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), err
}

func printIndented(out io.Writer, value any) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "    ")
	return encoder.Encode(value)
}
