// Package crd gives the programs the same generated CRD that kustomize installs.
package crd

import (
	_ "embed"
	"fmt"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
)

// YAML is the CustomResourceDefinition of YurtAppSet.
//
//go:embed bases/apps.openyurt.io_yurtappsets.yaml
var YAML string

// YAMLFor returns YAML as it is for either of the two API groups.
func YAMLFor(group string) string {
	if group == v1alpha1.GroupVersion.Group {
		return YAML
	}
	return strings.NewReplacer(
		"name: yurtappsets."+v1alpha1.GroupVersion.Group+"\n", "name: yurtappsets."+group+"\n",
		"group: "+v1alpha1.GroupVersion.Group+"\n", "group: "+group+"\n",
		"- yas\n", "- pyas\n",
	).Replace(YAML)
}

// Definition returns a new decoded copy of YAML.
func Definition() *apiextensionsv1.CustomResourceDefinition {
	definition := &apiextensionsv1.CustomResourceDefinition{}
	if err := yaml.UnmarshalStrict([]byte(YAML), definition); err != nil {
		panic(fmt.Sprintf("the CRD built into this program does not decode: %v", err))
	}
	return definition
}
