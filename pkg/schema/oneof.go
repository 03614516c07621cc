package schema

import (
	"reflect"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
)

// OneOf is a group of fields of which an object may have only one.
type OneOf struct {
	Members []string
	// Discriminator, if set, is a field that must equal When for the single member to be allowed.
	Discriminator, When string
}

// oneOfs is every such group that we know. Merging a patch, checking the result
// and unsticking a live object all read this table.
var oneOfs = map[reflect.Type]*OneOf{
	reflect.TypeFor[corev1.EnvVar]():                    {Members: []string{"value", "valueFrom"}},
	reflect.TypeFor[corev1.EnvVarSource]():              {Members: fieldsOf[corev1.EnvVarSource]()},
	reflect.TypeFor[corev1.Probe]():                     {Members: fieldsOf[corev1.ProbeHandler]()},
	reflect.TypeFor[corev1.LifecycleHandler]():          {Members: fieldsOf[corev1.LifecycleHandler]()},
	reflect.TypeFor[corev1.Volume]():                    {Members: fieldsOf[corev1.VolumeSource]()},
	reflect.TypeFor[corev1.VolumeMount]():               {Members: []string{"subPath", "subPathExpr"}},
	reflect.TypeFor[corev1.PodResourceClaim]():          {Members: []string{"resourceClaimName", "resourceClaimTemplateName"}},
	reflect.TypeFor[policyv1.PodDisruptionBudgetSpec](): {Members: []string{"minAvailable", "maxUnavailable"}},

	reflect.TypeFor[corev1.SeccompProfile]():            {Members: []string{"localhostProfile"}, Discriminator: "type", When: "Localhost"},
	reflect.TypeFor[corev1.AppArmorProfile]():           {Members: []string{"localhostProfile"}, Discriminator: "type", When: "Localhost"},
	reflect.TypeFor[appsv1.DeploymentStrategy]():        {Members: []string{"rollingUpdate"}, Discriminator: "type", When: "RollingUpdate"},
	reflect.TypeFor[appsv1.DaemonSetUpdateStrategy]():   {Members: []string{"rollingUpdate"}, Discriminator: "type", When: "RollingUpdate"},
	reflect.TypeFor[appsv1.StatefulSetUpdateStrategy](): {Members: []string{"rollingUpdate"}, Discriminator: "type", When: "RollingUpdate"},
}

func fieldsOf[T any]() []string {
	var names []string
	for _, field := range jsonFields(reflect.TypeFor[T]()) {
		names = append(names, field.Name)
	}
	return names
}

// Losers returns the fields of other that cannot stand beside what winner has
// chosen. A field that winner mentions itself is never among them.
func (o *OneOf) Losers(winner, other map[string]any) []string {
	if o == nil {
		return nil
	}
	chosen := false
	var losers []string
	for _, member := range o.Members {
		value, mentioned := winner[member]
		chosen = chosen || value != nil
		if !mentioned && other[member] != nil {
			losers = append(losers, member)
		}
	}
	if o.Discriminator == "" && chosen || o.forbids(winner) {
		return losers
	}
	if _, mentioned := winner[o.Discriminator]; chosen && !mentioned && o.forbids(other) {
		return []string{o.Discriminator}
	}
	return nil
}

// Clash returns the fields of object that exclude each other, or nil.
func (o *OneOf) Clash(object map[string]any) []string {
	if o == nil {
		return nil
	}
	var set []string
	if o.forbids(object) {
		set = append(set, o.Discriminator+": "+object[o.Discriminator].(string))
	}
	for _, member := range o.Members {
		if value := object[member]; value != nil && value != "" {
			set = append(set, member)
		}
	}
	if len(set) < 2 {
		return nil
	}
	return set
}

// forbids reports whether object's discriminator rules the member out.
func (o *OneOf) forbids(object map[string]any) bool {
	value, _ := object[o.Discriminator].(string)
	return o.Discriminator != "" && value != "" && value != o.When
}
