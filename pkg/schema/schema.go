// Package schema describes the Kubernetes types to code that walks their JSON:
// which fields exist, how lists merge, and which fields exclude each other.
//
// It is read from the Go types and their tags, as strategicpatch reads it.
package schema

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// Kind is the shape of a JSON value.
type Kind int

// The shapes that the Kubernetes types use.
const (
	Any    Kind = iota // nothing is known
	Struct             // an object with known fields
	Map                // an object with keys of the user's choosing
	List
	String
	Bytes // a string in base64
	Bool
	Int32
	Int64
	IntOrString
	Quantity
	Time
)

// Type describes a JSON value. Types are shared: never change one.
type Type struct {
	Kind Kind
	// Go is the Go type that a Struct was read from.
	Go reflect.Type
	// Fields are a Struct's, by their JSON names.
	Fields map[string]*Type
	// Replaced is whether a patch replaces this Struct, and does not merge into it.
	Replaced bool
	// OneOf names the fields of a Struct that exclude each other, if any do.
	OneOf *OneOf
	// Elem describes a List's entries or a Map's values.
	Elem *Type
	// Merged is whether a patch merges into this List, and does not replace it.
	Merged bool
	// Key identifies the entries of a merged List of objects.
	Key Key
}

var unknown = &Type{}

// Field returns the type of a Struct's field or a Map's value. For anything
// else it returns a type of kind Any.
func (t *Type) Field(name string) *Type {
	if t.Kind == Map {
		return t.Elem
	}
	if field, ok := t.Fields[name]; ok {
		return field
	}
	return unknown
}

// Entry returns the type of a List's entries, or a type of kind Any.
func (t *Type) Entry() *Type {
	if t.Kind == List {
		return t.Elem
	}
	return unknown
}

// Is reports whether t describes the Go struct T.
func Is[T any](t *Type) bool { return t.Go == reflect.TypeFor[T]() }

var (
	structsMu sync.Mutex
	structs   = map[reflect.Type]*Type{}
)

// Of describes the Go type of a Kubernetes object, such as &appsv1.Deployment{}.
func Of(object any) *Type {
	structsMu.Lock()
	defer structsMu.Unlock()
	return describe(reflect.TypeOf(object), "")
}

var scalars = map[reflect.Type]Kind{
	reflect.TypeFor[resource.Quantity]():  Quantity,
	reflect.TypeFor[intstr.IntOrString](): IntOrString,
	reflect.TypeFor[metav1.Time]():        Time,
	reflect.TypeFor[[]byte]():             Bytes,
}

var primitives = map[reflect.Kind]Kind{reflect.String: String, reflect.Bool: Bool, reflect.Int32: Int32, reflect.Int64: Int64}

func describe(t reflect.Type, tag reflect.StructTag) *Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if kind, ok := scalars[t]; ok {
		return &Type{Kind: kind}
	}
	if reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return unknown
	}
	switch t.Kind() {
	case reflect.Struct:
		described := describeStruct(t)
		if tag.Get("patchStrategy") == "replace" {
			described = new(*described)
			described.Replaced = true
		}
		return described
	case reflect.Map:
		return &Type{Kind: Map, Elem: describe(t.Elem(), "")}
	case reflect.Slice:
		list := &Type{Kind: List, Elem: describe(t.Elem(), "")}
		if list.Merged = slices.Contains(strings.Split(tag.Get("patchStrategy"), ","), "merge"); list.Merged {
			list.Key = secondKeys[t.Elem()]
			list.Key.Name = tag.Get("patchMergeKey")
		}
		return list
	default:
		return &Type{Kind: primitives[t.Kind()]}
	}
}

func describeStruct(t reflect.Type) *Type {
	if known, ok := structs[t]; ok {
		return known
	}
	described := &Type{Kind: Struct, Go: t, Fields: map[string]*Type{}, OneOf: oneOfs[t]}
	structs[t] = described
	for _, field := range jsonFields(t) {
		described.Fields[field.Name] = describe(field.Type, field.Tag)
	}
	return described
}

// jsonFields lists a struct's fields, inlined ones included, under their JSON names.
func jsonFields(t reflect.Type) []reflect.StructField {
	var fields []reflect.StructField
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case name == "" && field.Anonymous:
			fields = append(fields, jsonFields(field.Type)...)
		case name != "" && name != "-":
			field.Name = name
			fields = append(fields, field)
		}
	}
	return fields
}
