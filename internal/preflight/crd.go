// Package preflight checks, before the operator starts, that the cluster can serve it.
package preflight

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/config/crd"
)

const timeout = 30 * time.Second

func installCommand(group string) string {
	command := "poolpatch crd"
	if group != v1alpha1.GroupVersion.Group {
		command += " --api-group=" + group
	}
	return command + " | kubectl apply --server-side --force-conflicts -f -"
}

// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions,resourceNames=yurtappsets.apps.openyurt.io,verbs=get

// CheckCRD returns an error that says what to do, unless the installed CRD
// stores every field that this release reads and writes. A CRD that drops
// patches would have us put the bare template on every pool.
func CheckCRD(ctx context.Context, config *rest.Config, group string) error {
	client, err := apiextensionsclient.NewForConfig(config)
	if err != nil {
		return err
	}
	ours := crd.Definition()
	ours.Name, ours.Spec.Group = ours.Spec.Names.Plural+"."+group, group
	var installed *apiextensionsv1.CustomResourceDefinition
	// A CRD that was applied a moment ago is not served yet.
	err = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, timeout, true, func(ctx context.Context) (bool, error) {
		installed, err = client.CustomResourceDefinitions().Get(ctx, ours.Name, metav1.GetOptions{})
		return err == nil && apihelpers.IsCRDConditionTrue(installed, apiextensionsv1.Established), err
	})
	switch {
	case apierrors.IsNotFound(err):
		return fmt.Errorf("the cluster at %s lacks the CRD %s. Install it, then start again:\n  %s", config.Host, ours.Name, installCommand(group))
	case err != nil:
		return fmt.Errorf("cannot read the CRD %s from the cluster at %s: %w", ours.Name, config.Host, err)
	}
	return compare(ours, installed)
}

func compare(ours, installed *apiextensionsv1.CustomResourceDefinition) error {
	want, install := ours.Spec.Versions[0], installCommand(ours.Spec.Group)
	for _, version := range installed.Spec.Versions {
		// Every set passes through the stored version, which we could not vouch for.
		if version.Storage && version.Name != want.Name {
			return fmt.Errorf("the CRD %s stores version %s, so it is another operator's, probably OpenYurt's; "+
				"poolpatch needs %s and cannot share it. Do not overwrite it while that operator has sets. "+
				"To run beside it, install config/side-by-side, which passes --api-group=%s", ours.Name, version.Name, want.Name, v1alpha1.SideBySide.Group)
		}
	}
	at := slices.IndexFunc(installed.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Name == want.Name })
	if at < 0 || !installed.Spec.Versions[at].Served || installed.Spec.Versions[at].Schema == nil {
		return fmt.Errorf("the CRD %s does not serve %s. Replace it, then start again:\n  %s", ours.Name, want.Name, install)
	}
	got := installed.Spec.Versions[at]
	lost := dropped("", want.Schema.OpenAPIV3Schema, got.Schema.OpenAPIV3Schema, false)
	if got.Subresources == nil || got.Subresources.Status == nil {
		lost = append(lost, "the status subresource")
	}
	if got.Subresources == nil || got.Subresources.Scale == nil {
		lost = append(lost, "the scale subresource")
	}
	if len(lost) == 0 {
		return nil
	}
	slices.Sort(lost)
	return fmt.Errorf("the installed CRD %s is older than this release, or another operator's: it would silently prune %s.\n"+
		"Replace it, then apply your sets again, since what was pruned is gone, and only then start the operator:\n  %s",
		ours.Name, strings.Join(lost, ", "), install)
}

// dropped returns the paths of what want stores and got prunes. got is nil where it has no schema.
func dropped(path string, want, got *apiextensionsv1.JSONSchemaProps, inPreserved bool) []string {
	if got == nil {
		if inPreserved {
			return nil
		}
		return []string{path}
	}
	if preserves(want) {
		if keepsEverything(got) {
			return nil
		}
		return []string{path}
	}
	var lost []string
	for name, wanted := range want.Properties {
		var found *apiextensionsv1.JSONSchemaProps
		if property, ok := got.Properties[name]; ok {
			found = &property
		}
		if path != "" || name == "spec" || name == "status" {
			lost = append(lost, dropped(strings.TrimPrefix(path+"."+name, "."), &wanted, found, preserves(got))...)
		}
	}
	if want.Items != nil && got.Items != nil {
		lost = append(lost, dropped(path+"[]", want.Items.Schema, got.Items.Schema, preserves(got))...)
	}
	return lost
}

func preserves(s *apiextensionsv1.JSONSchemaProps) bool {
	return s.XPreserveUnknownFields != nil && *s.XPreserveUnknownFields
}

// keepsEverything reports whether s prunes nothing at any depth: pruning starts again inside each field that it declares.
func keepsEverything(s *apiextensionsv1.JSONSchemaProps) bool {
	for _, property := range s.Properties {
		if !keepsEverything(&property) {
			return false
		}
	}
	return preserves(s)
}
