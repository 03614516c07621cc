package e2e

import (
	"context"
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
)

func tryKubectl(stdin any, args ...string) (string, error) {
	// The specs indent their YAML with tabs, which YAML does not allow.
	manifest := strings.ReplaceAll(fmt.Sprint(stdin), "\t", " ")
	// kubectl can wait for ever on a name that is deleted and at once made again.
	if args[0] == "delete" && !strings.HasPrefix(args[1], "yas/") {
		args = append(args, "--wait=false")
	}
	ctx, cancel := context.WithTimeout(ctx, 4*time.Minute)
	defer cancel()
	return kubectlAt.Run(ctx, manifest, append([]string{"-n", namespace}, args...)...)
}

func kubectl(args ...string) string {
	GinkgoHelper()
	return must(tryKubectl("", args...))
}

// apply is plain kubectl apply.
func apply(manifest any, flags ...string) string {
	GinkgoHelper()
	return must(tryKubectl(manifest, append([]string{"apply", "-f", "-"}, flags...)...))
}

// refusal returns the error of a kubectl apply.
func refusal(manifest any, flags ...string) error {
	_, err := tryKubectl(manifest, append([]string{"apply", "-f", "-"}, flags...)...)
	return err
}

// applyReady applies a set, and waits until it is Ready.
func applyReady(manifest set, flags ...string) {
	GinkgoHelper()
	apply(manifest, flags...)
	if manifest.Name == "" {
		manifest.Name = "web"
	}
	awaitReady(manifest.Name)
}

func awaitReady(name string) {
	GinkgoHelper()
	Eventually(condition(name, "Ready")).Should(HaveField("Status", metav1.ConditionTrue))
}

// object returns a function that reads an object, for Eventually.
func object[T any, P interface {
	*T
	client.Object
}](name string) func() (P, error) {
	return func() (P, error) {
		var value T
		return &value, k8s.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, P(&value))
	}
}

func deployment(name string) *appsv1.Deployment {
	GinkgoHelper()
	return must(object[appsv1.Deployment](name)())
}

func statefulSet(name string) *appsv1.StatefulSet {
	GinkgoHelper()
	return must(object[appsv1.StatefulSet](name)())
}

func podSpec(name string) corev1.PodSpec {
	GinkgoHelper()
	return deployment(name).Spec.Template.Spec
}

// app returns a function that reads the container "app" of a Deployment.
func app(name string) func() (corev1.Container, error) {
	return func() (corev1.Container, error) {
		live, err := object[appsv1.Deployment](name)()
		for _, container := range live.Spec.Template.Spec.Containers {
			if container.Name == "app" {
				return container, nil
			}
		}
		return corev1.Container{}, fmt.Errorf("%s has no container app: %w", name, err)
	}
}

func replicas(name string) func() (int32, error) {
	return func() (int32, error) {
		live, err := object[appsv1.Deployment](name)()
		if err != nil {
			return 0, err
		}
		return *live.Spec.Replicas, nil
	}
}

// status returns a function that reads a set's status, and fails until that is of the latest spec.
func status(name string) func() (v1alpha1.YurtAppSetStatus, error) {
	return func() (v1alpha1.YurtAppSetStatus, error) {
		live, err := object[v1alpha1.YurtAppSet](name)()
		if err == nil && live.Status.ObservedGeneration != live.Generation {
			err = fmt.Errorf("generation %d has not been observed", live.Generation)
		}
		return live.Status, err
	}
}

func condition(name, conditionType string) func() (metav1.Condition, error) {
	return func() (metav1.Condition, error) {
		current, err := status(name)()
		if found := meta.FindStatusCondition(current.Conditions, conditionType); found != nil {
			return *found, err
		}
		return metav1.Condition{}, err
	}
}

// pool returns a function that reads the status of a pool of the set "web".
func pool(name string) func() (v1alpha1.PoolStatus, error) {
	return func() (v1alpha1.PoolStatus, error) {
		current, err := status("web")()
		for _, found := range current.Pools {
			if found.Name == name {
				return found, err
			}
		}
		return v1alpha1.PoolStatus{}, err
	}
}

func beIn(phase v1alpha1.PoolPhase) types.GomegaMatcher { return HaveField("Phase", phase) }

func haveFailed(reason string, words ...string) types.GomegaMatcher {
	matchers := []types.GomegaMatcher{beIn(v1alpha1.PoolFailed), HaveField("Reason", reason)}
	for _, word := range words {
		matchers = append(matchers, HaveField("Message", ContainSubstring(word)))
	}
	return And(matchers...)
}

func haveWarning(words string) types.GomegaMatcher {
	return HaveField("Warnings", ContainElement(ContainSubstring(words)))
}

func awaitGone[T any](read func() (T, error)) {
	GinkgoHelper()
	Eventually(func() error { _, err := read(); return err }).Should(MatchError(apierrors.IsNotFound, "IsNotFound"))
}

func deploymentNames() ([]string, error) {
	var list appsv1.DeploymentList
	err := k8s.List(ctx, &list, client.InNamespace(namespace))
	var found []string
	for _, item := range list.Items {
		found = append(found, item.Name)
	}
	return found, err
}

// pods returns the pods of a pool, less those that are terminating.
func pods(pool string) []corev1.Pod {
	GinkgoHelper()
	var list corev1.PodList
	Expect(k8s.List(ctx, &list, client.InNamespace(namespace), client.MatchingLabels{"apps.openyurt.io/pool-name": pool})).To(Succeed())
	var living []corev1.Pod
	for _, pod := range list.Items {
		if pod.DeletionTimestamp == nil {
			living = append(living, pod)
		}
	}
	return living
}

// events returns the sets' events, each as "Reason: message".
func events() ([]string, error) {
	var list corev1.EventList
	err := k8s.List(ctx, &list, client.InNamespace(namespace), client.MatchingFields{"involvedObject.kind": v1alpha1.Kind})
	var lines []string
	for _, event := range list.Items {
		lines = append(lines, event.Reason+": "+event.Message)
	}
	return lines, err
}
