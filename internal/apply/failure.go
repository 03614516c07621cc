package apply

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
)

// Failure is why an object could not be made as wanted.
type Failure struct {
	Reason, Message string
	// Lasting is whether someone must act. Even so it is retried, in case they have.
	Lasting bool
}

func (f *Failure) Error() string { return f.Message }

// slipsForgiven is how many races or slips in a row pass for bad luck, and not for a failure.
const slipsForgiven = 5

// isOutage reports whether err says nothing about the object. It must not fail a pool:
// that would halt a rollout, and then let the next change reach that pool ahead of its wave.
func isOutage(err error) bool {
	_, unreachable := errors.AsType[net.Error](err)
	return unreachable || errors.Is(err, context.Canceled) || errors.Is(err, io.ErrUnexpectedEOF) ||
		apierrors.IsTooManyRequests(err) || apierrors.IsTimeout(err) || apierrors.IsServerTimeout(err) || apierrors.IsServiceUnavailable(err)
}

// isSlip reports whether err may be gone in a moment. An API server that has
// only just started refuses everyone, until it has read the roles and the namespaces.
func isSlip(err error) bool {
	starting := apierrors.IsForbidden(err) && (strings.Contains(err.Error(), " cannot ") || strings.Contains(err.Error(), "not yet ready"))
	return starting || apierrors.IsUnauthorized(err) || apierrors.IsInternalError(err) && !classify(err).Lasting
}

// isRace reports whether err means only that someone else wrote first.
func isRace(err error) bool {
	return errors.Is(err, errOvertaken) || apierrors.IsConflict(err) || apierrors.IsNotFound(err) ||
		apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) ||
		slices.ContainsFunc(fieldCauses(err), func(cause metav1.StatusCause) bool { return cause.Field == "metadata.uid" })
}

// fieldCauses returns the findings of the API server's own validation. A policy
// may also answer Invalid, but it names no field, and it can change its mind.
func fieldCauses(err error) []metav1.StatusCause {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsInvalid(err) || status.ErrStatus.Details == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(status.ErrStatus.Details.Causes), func(cause metav1.StatusCause) bool { return cause.Field == "" })
}

func classify(err error) *Failure {
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure
	}
	var problems []string
	for _, cause := range fieldCauses(err) {
		problems = append(problems, cause.Field+": "+cause.Message)
	}
	if problems != nil {
		slices.Sort(problems)
		return &Failure{Reason: v1alpha1.ReasonApplyFailed, Message: strings.Join(problems, "; "), Lasting: true}
	}
	// This is how server-side apply refuses a field that it does not know.
	unknownField := strings.Contains(err.Error(), "field not declared in schema")
	return &Failure{Reason: v1alpha1.ReasonApplyFailed, Message: err.Error(), Lasting: unknownField}
}

var immutableInStatefulSet = []string{"podManagementPolicy", "selector", "serviceName", "volumeClaimTemplates"}

// explain turns the refusal of an immutable field into a Failure that names it.
// It returns other errors as they are.
func (t *task) explain(err error, manifest *unstructured.Unstructured) error {
	if err == nil || isRace(err) || t.Live == nil {
		return err
	}
	var fields []string
	for _, cause := range fieldCauses(err) {
		switch {
		case strings.Contains(cause.Message, "immutable"), strings.Contains(cause.Message, "may not change once set"):
			fields = append(fields, cause.Field)
		case strings.Contains(cause.Message, "updates to statefulset spec"): // This refusal lists only what may change.
			fields = append(fields, t.changedImmutableFields(manifest)...)
		}
	}
	if fields == nil {
		return err
	}
	slices.Sort(fields)
	return &Failure{Reason: v1alpha1.ReasonImmutableField, Lasting: true, Message: fmt.Sprintf(
		"%s cannot be changed on a live object; undo the edit, or have it made again with: kubectl delete %s %s -n %s --cascade=orphan",
		strings.Join(slices.Compact(fields), " and "), strings.ToLower(manifest.GetKind()), manifest.GetName(), t.set.Namespace)}
}

func (t *task) changedImmutableFields(manifest *unstructured.Unstructured) []string {
	differences, _ := t.differences(manifest) // Without them, the fallback below still holds.
	var fields []string
	for _, d := range differences {
		if len(d.path) > 1 && slices.Contains(immutableInStatefulSet, d.path[1].Field) {
			fields = append(fields, d.path[:2].String())
		}
	}
	if fields == nil { // The change is a field that has left the manifest.
		return []string{"one of " + strings.Join(immutableInStatefulSet, ", ")}
	}
	return fields
}
