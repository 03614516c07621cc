// Package webhook refuses, at kubectl apply, a set that would not render.
//
// It is a courtesy. It fails open, and the operator never relies on it.
package webhook

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/render"
)

// maxFindings keeps one slip, made in a thousand pools, from filling a terminal.
const maxFindings = 20

// Setup serves the validator on the manager's webhook server.
func Setup(manager ctrl.Manager) error {
	return ctrl.NewWebhookManagedBy(manager, &v1alpha1.YurtAppSet{}).WithValidator(validator{}).WithValidatorCustomPath("/validate").Complete()
}

type validator struct{}

func (validator) ValidateCreate(_ context.Context, set *v1alpha1.YurtAppSet) (admission.Warnings, error) {
	return judge(set, nil)
}

// ValidateUpdate never stands between a user and a set that is already broken:
// they can still label it, delete it, or mend one pool at a time.
func (validator) ValidateUpdate(_ context.Context, old, set *v1alpha1.YurtAppSet) (admission.Warnings, error) {
	if equality.Semantic.DeepEqual(old.Spec, set.Spec) {
		return nil, nil
	}
	return judge(set, old)
}

func (validator) ValidateDelete(context.Context, *v1alpha1.YurtAppSet) (admission.Warnings, error) {
	return nil, nil
}

func judge(set, old *v1alpha1.YurtAppSet) (admission.Warnings, error) {
	result := render.Render(render.Input{Set: set})
	errs := result.AllErrors()
	known := map[render.Finding]bool{}
	if old != nil && len(errs) > 0 {
		for _, finding := range render.Render(render.Input{Set: old}).AllErrors() {
			known[finding] = true
		}
	}

	var refusals, warnings []string
	for _, finding := range errs {
		if known[finding] {
			warnings = append(warnings, "still failing: "+finding.String())
		} else {
			refusals = append(refusals, finding.String())
		}
	}
	for _, finding := range result.AllWarnings() {
		warnings = append(warnings, finding.String())
	}
	if refusals == nil {
		return capped(warnings), nil
	}
	return capped(warnings), invalid(set, capped(refusals))
}

func capped(lines []string) []string {
	if len(lines) <= maxFindings {
		return lines
	}
	return append(slices.Clip(lines[:maxFindings]), fmt.Sprintf(`and %d more: "kubectl yas render" shows them all`, len(lines)-maxFindings))
}

// invalid returns the one kind of error that kubectl prints without a dump of the whole request.
func invalid(set *v1alpha1.YurtAppSet, refusals []string) error {
	details := &metav1.StatusDetails{Group: set.GroupVersionKind().Group, Kind: v1alpha1.Kind, Name: set.Name}
	for _, refusal := range refusals {
		place, cause, _ := strings.Cut(refusal, ": ")
		details.Causes = append(details.Causes, metav1.StatusCause{Type: metav1.CauseTypeFieldValueInvalid, Field: place, Message: cause})
	}
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: http.StatusUnprocessableEntity, Reason: metav1.StatusReasonInvalid,
		Message: strings.Join(refusals, "; "), Details: details,
	}}
}
