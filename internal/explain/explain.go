// Package explain says which layer of a set gave each field of a pool's objects its value.
package explain

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/poolpatch/poolpatch/internal/apply"
	"github.com/poolpatch/poolpatch/pkg/overlay"
	"github.com/poolpatch/poolpatch/pkg/render"
	"github.com/poolpatch/poolpatch/pkg/schema"
)

// Field is one value, and who set it.
type Field struct {
	Path  string `json:"path"`
	Value string `json:"value"`
	// From is a layer of the set, or for a live field, its managers.
	From string `json:"from"`
}

// Object is the account of one object.
type Object struct {
	Kind   string  `json:"kind"`
	Name   string  `json:"name"`
	Fields []Field `json:"fields"`
	// Removed are values that an earlier layer gave, and a later one took out.
	Removed []Field `json:"removed,omitempty"`
	// Foreign are the live fields that another manager owns.
	Foreign []Field `json:"foreign,omitempty"`
}

// Objects gives the account of each object of a pool that has rendered, the workload first.
func Objects(trace *render.Trace) []Object {
	var resources []string
	layers := map[string][]render.Layer{}
	for _, layer := range trace.Layers {
		if layers[layer.Resource] = append(layers[layer.Resource], layer); len(layers[layer.Resource]) == 1 {
			resources = append(resources, layer.Resource)
		}
	}
	objects := make([]Object, len(resources))
	for i, resource := range resources {
		objects[i] = account(layers[resource])
	}
	return objects
}

func account(layers []render.Layer) Object {
	final := unstructured.Unstructured{Object: layers[len(layers)-1].Object}
	object, t := Object{Kind: final.GetKind(), Name: final.GetName()}, typeOf(final.GetKind())
	for _, layer := range layers {
		// A patch that repeats a value pins it, so it is the one that set it.
		stated := map[string]bool{}
		for _, leaf := range t.Leaves(layer.Patch) {
			stated[leaf.Path.String()] = true
		}
		earlier := make(map[string]Field, len(object.Fields))
		for _, field := range object.Fields {
			earlier[field.Path] = field
		}
		var fields []Field
		for _, leaf := range t.Leaves(layer.Object) {
			field := Field{leaf.Path.String(), leaf.Text(), string(layer.Source)}
			switch old, had := earlier[field.Path]; {
			case strings.HasPrefix(field.Path, "spec.selector.") && layer.Resource == "":
				field.From = string(render.SourceIdentity)
			case had && old.Value == field.Value && !stated[field.Path]:
				field.From = old.From
			case had && layer.Source == render.SourceVariables:
				field.From = fmt.Sprintf("%s, as %s", old.From, old.Value)
			}
			fields = append(fields, field)
			delete(earlier, field.Path)
		}
		for _, old := range object.Fields {
			// An empty object, or an entry that was only its key, stops being a leaf when it is filled.
			if _, gone := earlier[old.Path]; gone && !survives(old.Path, fields) {
				object.Removed = append(object.Removed, Field{old.Path, old.Value, string(layer.Source)})
			}
		}
		object.Fields = fields
	}
	return object
}

func survives(path string, fields []Field) bool {
	entry := strings.TrimSuffix(path, ".name")
	return slices.ContainsFunc(fields, func(field Field) bool {
		return strings.HasPrefix(field.Path, path+".") || strings.HasPrefix(field.Path, path+"[") || strings.HasSuffix(entry, "]") && strings.HasPrefix(field.Path, entry+".")
	})
}

// Foreign lists the fields of a live object that someone other than the operator manages.
func Foreign(live *unstructured.Unstructured) []Field {
	content := overlay.Clone(live.Object)
	delete(content, "status")
	delete(overlay.Lookup(content, "metadata"), "managedFields")
	var fields []Field
	for _, leaf := range typeOf(live.GetKind()).Leaves(content) {
		if managers := apply.OtherManagers(live, leaf.Path); len(managers) > 0 {
			fields = append(fields, Field{leaf.Path.String(), leaf.Text(), strings.Join(managers, ", ")})
		}
	}
	return fields
}

func typeOf(name string) *schema.Type {
	kind, _ := render.KindNamed(name)
	return schema.Of(kind.Empty)
}
