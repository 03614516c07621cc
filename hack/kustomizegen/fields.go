package main

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/schema"
)

// patches are where a set has fragments of a workload.
var patches = []string{"spec/topology/pools/patch", "spec/overlays/patch"}

type fieldSpec struct {
	Kind   string `json:"kind"`
	Path   string `json:"path"`
	Create bool   `json:"create,omitempty"`
}

type nameReference struct {
	Kind       string      `json:"kind"`
	FieldSpecs []fieldSpec `json:"fieldSpecs"`
}

type config struct {
	CommonLabels      []fieldSpec     `json:"commonLabels"`
	TemplateLabels    []fieldSpec     `json:"templateLabels"`
	CommonAnnotations []fieldSpec     `json:"commonAnnotations"`
	NameReference     []nameReference `json:"nameReference"`
}

func transformerConfig() config {
	c := config{CommonLabels: []fieldSpec{{v1alpha1.Kind, "spec/selector/matchLabels", true}}}
	roots := slices.Clone(patches)
	for _, template := range slices.Sorted(maps.Keys(templates)) {
		roots = append(roots, "spec/workloadTemplate/"+template)
		for _, metadata := range []string{"metadata", "spec/template/metadata"} {
			// With create, kustomize makes every step of a path, and so every kind of
			// template. It makes an exception for a step that is marked as a list.
			at := "spec/workloadTemplate[]/" + template + "[]/" + metadata
			c.TemplateLabels = append(c.TemplateLabels, fieldSpec{v1alpha1.Kind, at + "/labels", true})
			c.CommonAnnotations = append(c.CommonAnnotations, fieldSpec{v1alpha1.Kind, at + "/annotations", true})
		}
	}
	c.TemplateLabels = append(c.TemplateLabels, fieldSpec{v1alpha1.Kind, "spec/resources[]/template/metadata/labels", true})
	c.CommonAnnotations = append(c.CommonAnnotations, fieldSpec{v1alpha1.Kind, "spec/resources[]/template/metadata/annotations", true})
	c.CommonLabels = append(c.CommonLabels, c.TemplateLabels...)

	references := map[string][]string{"Service": {"spec/serviceName"}, "StorageClass": {"spec/volumeClaimTemplates/spec/storageClassName"}}
	findReferences(schema.Of(&corev1.PodSpec{}), "spec/template/spec", references)
	for _, kind := range slices.Sorted(maps.Keys(references)) {
		reference := nameReference{Kind: kind}
		for _, root := range roots {
			for _, path := range slices.Sorted(slices.Values(references[kind])) {
				reference.FieldSpecs = append(reference.FieldSpecs, fieldSpec{Kind: v1alpha1.Kind, Path: root + "/" + path})
			}
		}
		if kind == "Secret" { // A companion ServiceAccount's.
			for _, root := range []string{"spec/resources/template", "spec/overlays/patch"} {
				reference.FieldSpecs = append(reference.FieldSpecs, fieldSpec{Kind: v1alpha1.Kind, Path: root + "/imagePullSecrets/name"})
			}
		}
		c.NameReference = append(c.NameReference, reference)
	}
	c.NameReference = append(c.NameReference, nameReference{v1alpha1.Kind, []fieldSpec{{Kind: "HorizontalPodAutoscaler", Path: "spec/scaleTargetRef/name"}}})
	return c
}

var referringFields = map[string]string{
	"secretName": "Secret", "claimName": "PersistentVolumeClaim", "serviceAccountName": "ServiceAccount", "priorityClassName": "PriorityClass",
}

// findReferences collects the paths of the fields that name another object, by that object's kind.
func findReferences(t *schema.Type, path string, references map[string][]string) {
	for name, field := range t.Fields {
		if field.Kind == schema.List {
			field = field.Elem
		}
		kind := referringFields[name]
		switch {
		case name == "ephemeralContainers":
			continue
		case name == "name" && strings.HasPrefix(t.Go.Name(), "ConfigMap"):
			kind = "ConfigMap"
		case name == "name" && (strings.HasPrefix(t.Go.Name(), "Secret") || schema.Is[corev1.LocalObjectReference](t)):
			kind = "Secret"
		}
		if kind != "" {
			references[kind] = append(references[kind], path+"/"+name)
		}
		findReferences(field, path+"/"+name, references)
	}
}
