package render

import (
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/poolpatch/poolpatch/pkg/overlay"
)

// int32At reads a field that Check has held to 32 bits.
func int32At(object overlay.Object, name string) *int32 {
	if value, ok := object[name].(int64); ok {
		return new(int32(value))
	}
	return nil
}

func podSpec(workload overlay.Object) overlay.Object {
	return overlay.Lookup(workload, "spec", "template", "spec")
}

// toObject converts a pointer to one of the API's own structs.
func toObject(value any) overlay.Object {
	object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(value)
	if err != nil {
		panic(fmt.Sprintf("%T has no JSON form: %v", value, err))
	}
	return object
}
