// Package convert turns other operators' manifests into sets. Whatever has no
// counterpart is named in a note.
package convert

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "sigs.k8s.io/json"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/overlay"
	"github.com/poolpatch/poolpatch/pkg/render"
)

const (
	kruiseGroup      = "apps.kruise.io"
	unitedDeployment = "UnitedDeployment"
)

// NodePools returns the labels of OpenYurt's NodePools, by name. It is called only if they are needed.
type NodePools func() (map[string]map[string]string, error)

// Result is a converted set.
type Result struct {
	Set *v1alpha1.YurtAppSet
	// Notes name what was left out, or means something else now.
	Notes []string
}

type converter struct {
	Result
	nodePools NodePools
}

// Converts reports whether an object is of a kind that Convert reads.
func Converts(object *unstructured.Unstructured) bool {
	kind := object.GroupVersionKind()
	return kind.Group == v1alpha1.GroupVersion.Group && (kind.Kind == v1alpha1.Kind || kind.Kind == unitedDeployment) ||
		kind.Group == kruiseGroup && kind.Kind == unitedDeployment
}

// Convert returns the set that does what object did. It goes by the shape of the
// spec, since published files often have one version's under the other's apiVersion.
func Convert(object *unstructured.Unstructured, nodePools NodePools) (*Result, error) {
	c := &converter{nodePools: nodePools, Result: Result{Set: &v1alpha1.YurtAppSet{}}}
	c.Set.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(v1alpha1.Kind))
	c.Set.ObjectMeta = metav1.ObjectMeta{Name: object.GetName(), Namespace: object.GetNamespace(), Labels: object.GetLabels(), Annotations: object.GetAnnotations()}
	delete(c.Set.Annotations, corev1.LastAppliedConfigAnnotation)

	spec := overlay.Clone(overlay.Lookup(object.Object, "spec"))
	var err error
	switch {
	case len(spec) == 0:
		err = errors.New("has no spec")
	case object.GroupVersionKind().Group == kruiseGroup:
		err = c.kruise(spec)
	case spec["workload"] != nil:
		err = c.openYurt(spec)
	default:
		err = c.ourOwn(spec, object.GetKind() == unitedDeployment)
	}
	if err != nil {
		return nil, err
	}
	if template, _ := c.Set.Spec.WorkloadTemplate.Chosen(); template == nil {
		return nil, errNoTemplate
	}
	return &c.Result, nil
}

// ourOwn reads our own schema, under its older name or a wrong apiVersion.
func (c *converter) ourOwn(spec overlay.Object, older bool) error {
	if older { // It had no variables.
		overlay.EditStrings(spec, render.Escape)
	}
	if err := c.decode(spec, &c.Set.Spec); err != nil {
		return err
	}
	for i, pool := range c.Set.Spec.Topology.Pools {
		if older && pool.Replicas == nil {
			c.note("spec.topology.pools[%d]: has no replicas, which meant 0, and now leaves the count alone", i)
		}
	}
	return nil
}

// decode reads a spec into a type that has only the fields which are converted, and notes the others.
func (c *converter) decode(spec overlay.Object, into any) error {
	unknown, err := kjson.UnmarshalStrict(overlay.Encode(spec), into, kjson.DisallowUnknownFields)
	if err != nil {
		return fmt.Errorf("spec: %s", strings.TrimPrefix(err.Error(), "json: "))
	}
	for _, problem := range unknown {
		if field, ok := errors.AsType[kjson.FieldError](problem); ok {
			c.note("spec.%s: has no counterpart, and is left out", field.FieldPath())
		}
	}
	slices.Sort(c.Notes)
	return nil
}

func (c *converter) note(format string, args ...any) {
	c.Notes = append(c.Notes, fmt.Sprintf(format, args...))
}

// templates are the two that every format has.
type templates struct {
	Deployment  overlay.Object `json:"deploymentTemplate"`
	StatefulSet overlay.Object `json:"statefulSetTemplate"`
}

// chosen returns the one template, and its kind.
func (t templates) chosen() (overlay.Object, v1alpha1.TemplateType, error) {
	switch {
	case t.Deployment != nil && t.StatefulSet != nil:
		return nil, "", errors.New("has both a deploymentTemplate and a statefulSetTemplate")
	case t.Deployment != nil:
		return t.Deployment, v1alpha1.DeploymentTemplateType, nil
	case t.StatefulSet != nil:
		return t.StatefulSet, v1alpha1.StatefulSetTemplateType, nil
	}
	return nil, "", errNoTemplate
}

var errNoTemplate = errors.New("has neither a deploymentTemplate nor a statefulSetTemplate; other kinds of workload, such as CloneSet, have no counterpart")

func raw(object overlay.Object) *runtime.RawExtension {
	return &runtime.RawExtension{Raw: overlay.Encode(object)}
}
