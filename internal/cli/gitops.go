package cli

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// deployers are the tools that put back what they applied, with the marks that each leaves.
var deployers = []struct {
	name           string
	keys, managers []string
}{
	{"Flux", []string{"kustomize.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/name"}, []string{"kustomize-controller", "helm-controller"}},
	{"Argo CD", []string{"argocd.argoproj.io/tracking-id", "argocd.argoproj.io/instance"}, []string{"argocd-controller", "argocd-application-controller"}},
	{"Helm", []string{"meta.helm.sh/release-name"}, []string{"helm"}},
}

// deployerOf names the tool that manages an object, or returns "".
func deployerOf(object metav1.Object) string {
	for _, d := range deployers {
		if slices.ContainsFunc(d.keys, func(key string) bool { return object.GetLabels()[key]+object.GetAnnotations()[key] != "" }) ||
			slices.ContainsFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return slices.Contains(d.managers, entry.Manager) }) ||
			object.GetLabels()["app.kubernetes.io/managed-by"] == d.name {
			return d.name
		}
	}
	return ""
}

func (t *target) warnIfDeployed(set metav1.Object) {
	if deployer := deployerOf(set); deployer != "" {
		fmt.Fprintf(t.ErrOut, "warning: %s manages this set, and will undo this change; make it at the source too\n", deployer)
	}
}
