package e2e

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
)

// applyClusterWide applies objects that no namespace will clean up. NAMESPACE in them stands for the spec's.
func applyClusterWide(manifest string) {
	GinkgoHelper()
	manifest = strings.ReplaceAll(manifest, "NAMESPACE", namespace)
	apply(manifest)
	DeferCleanup(func() { must(tryKubectl(manifest, "delete", "--ignore-not-found", "-f", "-")) })
}

// tryCreating shows what admission makes of a Deployment, which takes a moment to follow its configuration.
func tryCreating(name string) func() (string, error) {
	return func() (string, error) {
		return tryKubectl("", "create", "deployment", name, "--image=nginx", "--dry-run=server", "-o", "yaml")
	}
}

// mirrorImages is a mutating webhook of a common kind. It also stamps each write, so no two dry runs are alike.
func mirrorImages(_ context.Context, request admission.Request) admission.Response {
	var object appsv1.Deployment
	if err := json.Unmarshal(request.Object.Raw, &object); err != nil {
		return admission.Errored(400, err)
	}
	for i := range object.Spec.Template.Spec.Containers {
		container := &object.Spec.Template.Spec.Containers[i]
		container.Image = "mirror.example/" + strings.TrimPrefix(container.Image, "mirror.example/")
	}
	metav1.SetMetaDataAnnotation(&object.ObjectMeta, "example.com/admitted", time.Now().String())
	mutated, err := json.Marshal(object)
	if err != nil {
		return admission.Errored(500, err)
	}
	return admission.PatchResponseFromRaw(request.Object.Raw, mutated)
}

var _ = Describe("Under admission control", onLocal, func() {
	It("does not fight a webhook that rewrites its image", func() {
		server := httptest.NewTLSServer(&admission.Webhook{Handler: admission.HandlerFunc(mirrorImages)})
		DeferCleanup(server.Close)
		authority := must(json.Marshal(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
		applyClusterWide(fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: NAMESPACE},
			webhooks: [{name: mirror.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: %q, caBundle: %s},
				namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: NAMESPACE}},
				rules: [{apiGroups: [apps], apiVersions: [v1], resources: [deployments], operations: [CREATE, UPDATE]}]}]}`, server.URL, authority))
		Eventually(tryCreating("probe")).Should(ContainSubstring("mirror.example/nginx"))

		writes := recordObjectWrites()
		applyReady(set{Pools: pools("a")})
		Expect(app("web-a")()).To(HaveField("Image", "mirror.example/"+*image))
		expectNoWrites("web")
		Expect(writes()).To(HaveLen(1))

		kubectl("set", "image", "deployment/web-a", "app=other")
		Eventually(app("web-a")).Should(HaveField("Image", "mirror.example/"+*image))
	})

	It("shows a policy's refusal on the one pool, backs off, and clears by itself", func() {
		applyClusterWide(`{apiVersion: v1, kind: List, items: [
			{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: NAMESPACE}, spec: {
				validations: [{expression: "object.metadata.name != 'web-a'", message: not in this pool}],
				matchConstraints: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: NAMESPACE}},
					resourceRules: [{apiGroups: [apps], apiVersions: [v1], resources: [deployments], operations: [CREATE]}]}}},
			{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: NAMESPACE},
				spec: {policyName: NAMESPACE, validationActions: [Deny]}}]}`)
		Eventually(func() error { _, err := tryCreating("web-a")(); return err }).Should(MatchError(ContainSubstring("not in this pool")))

		writes := recordObjectWrites()
		apply(set{Pools: pools("a", "b")})
		Eventually(pool("a")).Should(haveFailed("ApplyFailed", "not in this pool"))
		Eventually(pool("b")).Should(beIn(v1alpha1.PoolReady))
		Expect(condition("web", "Reconciling")()).To(HaveField("Status", metav1.ConditionTrue))

		// Each retry waits twice as long as the last, so passes must come to outnumber tries.
		tries, passes := len(writes()), metric("controller_runtime_reconcile_total")
		Eventually(func() float64 {
			settle("web")
			return metric("controller_runtime_reconcile_total") - passes - 3*float64(len(writes())-tries)
		}).Should(BeNumerically(">", 6))

		kubectl("delete", "validatingadmissionpolicybinding", namespace)
		awaitReady("web")
	})

	It("shows a quota's refusal, and clears when the quota is raised", func() {
		kubectl("create", "quota", "few", "--hard=count/deployments.apps=1")
		Eventually(object[corev1.ResourceQuota]("few")).Should(HaveField("Status.Used", Not(BeEmpty())))
		applyReady(set{Pools: pools("a")})
		apply(set{Pools: pools("a", "b")})
		Eventually(pool("b")).Should(haveFailed("ApplyFailed", "exceeded quota: few"))
		Expect(pool("a")()).To(beIn(v1alpha1.PoolReady))

		kubectl("patch", "quota", "few", "-p", `{"spec":{"hard":{"count/deployments.apps":"2"}}}`)
		awaitReady("web")
	})
})
