package cli

import (
	"bufio"
	"encoding/json"
	"io"

	"go.yaml.in/yaml/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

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
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "    ")
	return encoder.Encode(list)
}
