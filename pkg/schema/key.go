package schema

import (
	"fmt"
	"reflect"

	corev1 "k8s.io/api/core/v1"
)

// Key says what identifies an entry of a merged list.
type Key struct {
	// Name is the field that a strategic merge patch matches on.
	Name string
	// Second is a field that the API server also counts, so that two entries may
	// share the first. SecondDefault is its value where it is left out.
	Second, SecondDefault string
}

var secondKeys = map[reflect.Type]Key{
	reflect.TypeFor[corev1.ContainerPort]():            {Second: "protocol", SecondDefault: "TCP"},
	reflect.TypeFor[corev1.ServicePort]():              {Second: "protocol", SecondDefault: "TCP"},
	reflect.TypeFor[corev1.TopologySpreadConstraint](): {Second: "whenUnsatisfiable"},
}

// ID is the identity of one entry. IDs are comparable.
type ID struct {
	// Value is a string or an int64, or nil if the entry has no usable key.
	Value  any
	Second string
}

// Of returns the identity of an entry.
func (k Key) Of(entry any) ID {
	object, _ := entry.(map[string]any)
	var id ID
	switch value := object[k.Name].(type) {
	case string, int64:
		id.Value = value
	}
	if k.Second != "" {
		if id.Second, _ = object[k.Second].(string); id.Second == "" {
			id.Second = k.SecondDefault
		}
	}
	return id
}

// Find returns the entry of list that has the given identity, or nil.
func (k Key) Find(list []any, id ID) map[string]any {
	for _, entry := range list {
		if object, ok := entry.(map[string]any); ok && k.Of(object) == id {
			return object
		}
	}
	return nil
}

// String reads like "nginx" or "53/UDP".
func (id ID) String() string {
	if id.Second == "" {
		return fmt.Sprint(id.Value)
	}
	return fmt.Sprintf("%v/%s", id.Value, id.Second)
}
