package cli

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v2"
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
	return printObjects(out, f.format, sets)
}

func toUnstructured(set *v1alpha1.YurtAppSet) (*unstructured.Unstructured, error) {
	data, err := json.Marshal(set)
	if err != nil {
		return nil, err
	}
	object := &unstructured.Unstructured{}
	return object, object.UnmarshalJSON(data)
}

// printObjects prints a YAML stream, or one JSON List.
func printObjects(out io.Writer, format string, objects []*unstructured.Unstructured) error {
	buffered := bufio.NewWriter(out)
	printer := printYAML
	if format == "json" {
		printer = printJSON
	}
	if err := printer(buffered, objects); err != nil {
		return err
	}
	return buffered.Flush()
}

// printYAML encodes the objects directly. kubectl's printer goes by way of JSON
// that it parses as YAML, which refuses or alters some control characters.
func printYAML(out io.Writer, objects []*unstructured.Unstructured) error {
	if len(objects) == 0 {
		return nil
	}
	encoder := yaml.NewEncoder(out)
	for _, object := range objects {
		if err := encoder.Encode(object.Object); err != nil {
			return err
		}
	}
	return encoder.Close()
}

func printJSON(out io.Writer, objects []*unstructured.Unstructured) error {
	list := struct {
		APIVersion string           `json:"apiVersion"`
		Kind       string           `json:"kind"`
		Items      []map[string]any `json:"items"`
	}{"v1", "List", make([]map[string]any, len(objects))}
	for i, object := range objects {
		list.Items[i] = object.Object
	}
	return printIndented(out, list)
}

func printIndented(out io.Writer, value any) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "    ")
	return encoder.Encode(value)
}
