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
	"github.com/poolpatch/poolpatch/pkg/topology"
)

// maxFindings keeps one slip, made in a thousand pools, from filling a terminal.
const maxFindings = 20

// Setup serves the validator on the manager's webhook server. nodes lists the cluster's nodes.
func Setup(manager ctrl.Manager, nodes func(context.Context) ([]topology.Node, error)) error {
	return ctrl.NewWebhookManagedBy(manager, &v1alpha1.YurtAppSet{}).WithValidator(validator{nodes}).WithValidatorCustomPath("/validate").Complete()
}

type validator struct {
	nodes func(context.Context) ([]topology.Node, error)
}

func (v validator) ValidateCreate(ctx context.Context, set *v1alpha1.YurtAppSet) (admission.Warnings, error) {
	return v.judge(ctx, set, nil)
}

// ValidateUpdate never stands between a user and a set that is already broken:
// they can still label it, delete it, or mend one pool at a time.
func (v validator) ValidateUpdate(ctx context.Context, old, set *v1alpha1.YurtAppSet) (admission.Warnings, error) {
	if equality.Semantic.DeepEqual(old.Spec, set.Spec) {
		return nil, nil
	}
	return v.judge(ctx, set, old)
}

func (validator) ValidateDelete(context.Context, *v1alpha1.YurtAppSet) (admission.Warnings, error) {
	return nil, nil
}

func (v validator) judge(ctx context.Context, set, old *v1alpha1.YurtAppSet) (admission.Warnings, error) {
	var nodes []topology.Node
	if set.Spec.Topology.Discovery != nil {
		var err error
		if nodes, err = v.nodes(ctx); err != nil {
			return admission.Warnings{"the discovered pools were not checked: " + err.Error()}, nil //nolint:nilerr // It fails open.
		}
	}
	result := render.Render(render.Input{Set: set, Nodes: nodes})
	errs := result.AllErrors()
	known := map[render.Finding]bool{}
	if old != nil && len(errs) > 0 {
		for _, finding := range render.Render(render.Input{Set: old, Nodes: nodes}).AllErrors() {
			known[finding] = true
		}
	}

	var refused, excused []render.Finding
	for _, finding := range errs {
		// One mislabelled node is no reason to refuse the whole fleet's set.
		if known[finding] || finding.Source == render.SourceDiscovery {
			excused = append(excused, finding)
		} else {
			refused = append(refused, finding)
		}
	}
	var warnings []string
	for _, line := range render.Summarize(excused) {
		warnings = append(warnings, "still failing: "+line)
	}
	warnings = capped(append(warnings, render.Summarize(result.AllWarnings())...))
	if refused == nil {
		return warnings, nil
	}
	return warnings, invalid(set, capped(render.Summarize(refused)))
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
