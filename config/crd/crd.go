// Package crd gives the programs the same generated CRD that kustomize installs.
package crd

import (
	_ "embed"
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

// YAML is the CustomResourceDefinition of YurtAppSet.
//
//go:embed bases/apps.openyurt.io_yurtappsets.yaml
var YAML string

// Definition returns a new decoded copy of YAML.
func Definition() *apiextensionsv1.CustomResourceDefinition {
	definition := &apiextensionsv1.CustomResourceDefinition{}
	if err := yaml.UnmarshalStrict([]byte(YAML), definition); err != nil {
		panic(fmt.Sprintf("the CRD built into this program does not decode: %v", err))
	}
	return definition
}
