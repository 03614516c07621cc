// Package crdcheck checks a set as the API server would on creation, with the
// API server's own code and the CRD that we ship.
package crdcheck

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/config/crd"
	"github.com/poolpatch/poolpatch/pkg/overlay"
)

type checker struct {
	structure *structural.Structural
	schema    validation.SchemaValidator
	rules     *cel.Validator
}

var load = sync.OnceValues(func() (*checker, error) {
	var schema apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(
		crd.Definition().Spec.Versions[0].Schema.OpenAPIV3Schema, &schema, nil); err != nil {
		return nil, err
	}
	structure, err := structural.NewStructural(&schema)
	if err != nil {
		return nil, err
	}
	validator, _, err := validation.NewSchemaValidator(&schema)
	return &checker{structure, validator, cel.NewValidator(structure, true, celconfig.PerCallLimit)}, err
})

// Prepare starts compiling the CRD's rules, which Decode would otherwise have to wait for.
func Prepare() { go func() { _, _ = load() }() }

// Decode returns the set that the API server would store, or all its reasons for refusing it.
func Decode(ctx context.Context, object *unstructured.Unstructured) (*v1alpha1.YurtAppSet, []error) {
	if got := object.GetAPIVersion(); got != v1alpha1.GroupVersion.String() && got != v1alpha1.SideBySide.String() {
		return nil, []error{fmt.Errorf(`apiVersion: is %s, but poolpatch serves %s; see "kubectl yas convert"`, got, v1alpha1.GroupVersion)}
	}
	if object.GetKind() != v1alpha1.Kind {
		return nil, []error{fmt.Errorf("kind: is %q, not %s", object.GetKind(), v1alpha1.Kind)}
	}
	c, err := load()
	if err != nil {
		return nil, []error{err}
	}
	content := overlay.Clone(object.Object)
	delete(content, "status") // It is ignored on creation.
	if problems := c.check(ctx, content); len(problems) > 0 {
		slices.SortFunc(problems, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
		return nil, problems
	}

	set := &v1alpha1.YurtAppSet{}
	data, err := json.Marshal(content)
	if err == nil {
		err = json.Unmarshal(data, set)
	}
	if err != nil {
		return nil, []error{err}
	}
	return set, nil
}

func (c *checker) check(ctx context.Context, content map[string]any) []error {
	metadata, _, unknown, err := objectmeta.GetObjectMetaWithOptions(content, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if err != nil {
		return []error{fmt.Errorf("metadata: %w", err)}
	}
	if metadata == nil {
		return []error{errors.New("metadata: Required value")}
	}
	unknown = append(unknown, pruning.PruneWithOptions(content, c.structure, true, structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})...)
	defaulting.PruneNonNullableNullsWithoutDefaults(content, c.structure)

	invalid := validation.ValidateCustomResource(nil, content, c.schema)
	if len(invalid) == 0 { // The rules assume the schema.
		invalid, _ = c.rules.Validate(ctx, nil, c.structure, content, nil, celconfig.RuntimeCELCostBudget)
	}
	invalid = append(invalid, metavalidation.ValidateObjectMeta(metadata, true, metavalidation.NameIsDNSSubdomain, field.NewPath("metadata"))...)

	var problems []error
	for _, path := range unknown {
		problems = append(problems, fmt.Errorf("%s: unknown field%s", path, c.suggest(path)))
	}
	for _, problem := range invalid {
		problems = append(problems, problem)
	}
	return problems
}

// suggest names the nearest real field to one at a path like spec.topology.pools[0].pach.
func (c *checker) suggest(path string) string {
	steps := strings.Split(path, ".")
	parent := *c.structure
	for _, step := range steps[:len(steps)-1] {
		name, _, _ := strings.Cut(step, "[")
		if parent = parent.Properties[name]; parent.Items != nil {
			parent = *parent.Items
		}
	}
	return overlay.DidYouMean(steps[len(steps)-1], slices.Collect(maps.Keys(parent.Properties)))
}
