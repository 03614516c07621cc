package crd_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"

	"github.com/poolpatch/poolpatch/config/crd"
)

type schema = apiextensionsv1.JSONSchemaProps

// fields returns everything in spec and status, by path.
func fields() map[string]schema {
	all := map[string]schema{}
	var visit func(string, schema)
	visit = func(path string, s schema) {
		all[path] = s
		for name, property := range s.Properties {
			visit(path+"."+name, property)
		}
		if s.Items != nil {
			visit(path+"[]", *s.Items.Schema)
		}
		if s.AdditionalProperties != nil {
			visit(path+"{}", *s.AdditionalProperties.Schema)
		}
	}
	root := crd.Definition().Spec.Versions[0].Schema.OpenAPIV3Schema
	visit("spec", root.Properties["spec"])
	visit("status", root.Properties["status"])
	return all
}

func where(match func(path string, s schema) bool) []string {
	all := fields()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(path string) bool { return !match(path, all[path]) })
}

func TestTemplatesAndPatchesAreNeverPruned(t *testing.T) {
	want := []string{
		"spec.overlays[].jsonPatch[].value",
		"spec.overlays[].patch",
		"spec.resources[].template",
		"spec.topology.pools[].jsonPatch[].value",
		"spec.topology.pools[].patch",
		"spec.workloadTemplate.daemonSetTemplate",
		"spec.workloadTemplate.deploymentTemplate",
		"spec.workloadTemplate.statefulSetTemplate",
	}
	got := where(func(_ string, s schema) bool {
		return ptr.Deref(s.XPreserveUnknownFields, false) && s.Properties == nil
	})
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("fields with preserve-unknown-fields (-want +got):\n%s", diff)
	}
}

func TestSchemaRules(t *testing.T) {
	inSpec := func(path string) bool { return strings.HasPrefix(path, "spec") }
	for rule, broken := range map[string]func(string, schema) bool{
		// Stored sets remember how each list merged. After a change, the next server-side apply removes nothing.
		"every list is atomic": func(_ string, s schema) bool { return s.Type == "array" && ptr.Deref(s.XListType, "") != "atomic" },
		"poolReplicas is atomic": func(path string, s schema) bool {
			return path == "status.poolReplicas" && ptr.Deref(s.XMapType, "") != "atomic"
		},
		"no object loses its content": func(_ string, s schema) bool {
			return s.Type == "object" && s.Properties == nil && s.AdditionalProperties == nil && s.XPreserveUnknownFields == nil
		},
		"a jsonPatch value is nullable": func(path string, s schema) bool { return strings.HasSuffix(path, "jsonPatch[].value") && !s.Nullable },
		"every field has a description": func(path string, s schema) bool {
			return s.Description == "" && !strings.HasSuffix(path, "]") && !strings.HasSuffix(path, "}")
		},
		"no spec field has a default": func(path string, s schema) bool { return inSpec(path) && s.Default != nil },
		"every list, map and string of the spec has a maximum": func(path string, s schema) bool {
			return inSpec(path) && (s.Type == "array" && s.MaxItems == nil || (s.Type == "string" || s.XIntOrString) && s.MaxLength == nil ||
				s.AdditionalProperties != nil && s.MaxProperties == nil)
		},
		"every int32 is bounded": func(_ string, s schema) bool { return s.Format == "int32" && (s.Minimum == nil || s.Maximum == nil) },
		"no status field is required or an enum": func(path string, s schema) bool {
			return !inSpec(path) && (s.Required != nil || s.Enum != nil)
		},
	} {
		if paths := where(broken); len(paths) > 0 {
			t.Errorf("%s: not so for %v", rule, paths)
		}
	}
}

func TestFitsPlainKubectlApply(t *testing.T) {
	if size := len(crd.YAML); size > 200<<10 {
		t.Errorf("the CRD is %d bytes, and kubectl apply must fit it into a 256 KiB annotation", size)
	}
}
