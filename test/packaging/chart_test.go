package packaging

import (
	"cmp"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/config/crd"
	"github.com/poolpatch/poolpatch/test/cluster"
)

const crdKey = "CustomResourceDefinition/yurtappsets.apps.openyurt.io"

func chart(t *testing.T, path string, flags ...string) manifests {
	t.Helper()
	return parse(t, run(t, cluster.Path(), tool(t, "helm"), append([]string{"template", "poolpatch", path, "-n", "poolpatch-system"}, flags...)...))
}

// expectSameInstall allows for what must differ: Helm makes the namespace, and is told to keep the CRD.
func expectSameInstall(t *testing.T, kustomized, charted manifests) {
	t.Helper()
	group := v1alpha1.GroupVersion.Group
	if kustomized[crdKey] == nil {
		group = v1alpha1.SideBySide.Group
	}
	crdKey := "CustomResourceDefinition/yurtappsets." + group
	const keep = "helm.sh/resource-policy"
	if charted[crdKey].GetAnnotations()[keep] != "keep" {
		t.Error("helm uninstall would delete the CRD, and every workload with it")
	}
	unstructured.RemoveNestedField(charted[crdKey].Object, "metadata", "annotations", keep)
	delete(kustomized, "Namespace/poolpatch-system")

	rulesInAnyOrder := gocmp.FilterPath(func(path gocmp.Path) bool { return strings.Contains(path.GoString(), `["rules"]`) },
		cmpopts.SortSlices(func(a, b any) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) }))
	if diff := gocmp.Diff(kustomized, charted, rulesInAnyOrder); diff != "" {
		t.Errorf("(-kustomize +chart):\n%s", diff)
	}
	if diff := gocmp.Diff(parse(t, crd.YAMLFor(group))[crdKey], kustomized[crdKey]); diff != "" {
		t.Errorf("the CRD (-built in +installed):\n%s", diff)
	}
}

func TestChartAndKustomizeDoNotDrift(t *testing.T) {
	expectSameInstall(t, parse(t, kustomize(t, "config/default")), chart(t, "charts/poolpatch"))
	beside := kustomize(t, "config/side-by-side")
	expectSameInstall(t, parse(t, beside), chart(t, "charts/poolpatch", "--set=apiGroup=apps.poolpatch.dev"))
	if strings.Contains(beside, "apps.openyurt.io\n") {
		t.Error("config/side-by-side still names OpenYurt's group")
	}
	expectSameInstall(t, parse(t, kustomize(t, "config/fail-closed")+"---\n"+kustomize(t, "config/prometheus")),
		chart(t, "charts/poolpatch", "--set=webhook.failurePolicy=Fail,prometheus.serviceMonitor=true,prometheus.alerts=true"))
}

func TestChartCanBeLimitedToNamespaces(t *testing.T) {
	all := chart(t, "charts/poolpatch", "--set=namespaces={shop}")
	grants := func(rules []rbacv1.PolicyRule) bool {
		return slices.ContainsFunc(rules, func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.Resources, "deployments") })
	}
	role := typed[rbacv1.Role](t, all, "Role/poolpatch-sets")
	if grants(typed[rbacv1.ClusterRole](t, all, "ClusterRole/poolpatch").Rules) || !grants(role.Rules) || role.Namespace != "shop" {
		t.Error("workloads must be granted in the namespace, and not in the cluster")
	}
	if args := typed[appsv1.Deployment](t, all, "Deployment/poolpatch").Spec.Template.Spec.Containers[0].Args; !slices.Contains(args, "--namespace=shop") {
		t.Errorf("args are %q", args)
	}
	if typed[admissionv1.ValidatingWebhookConfiguration](t, all, "ValidatingWebhookConfiguration/poolpatch-webhook").Webhooks[0].NamespaceSelector == nil {
		t.Error("the webhook judges sets in other namespaces")
	}
}

func TestChartWithoutWebhookHasNoAccessToSecrets(t *testing.T) {
	for key, object := range chart(t, "charts/poolpatch", "--set=webhook.enabled=false,crd.install=false") {
		if text := fmt.Sprint(object.Object); strings.Contains(text, "secrets") || strings.Contains(text, "poolpatch-webhook") || key == crdKey {
			t.Errorf("%s: %s", key, text)
		}
	}
}

func TestChartRefusesBadValues(t *testing.T) {
	for _, value := range []string{"replica=1", "webhook.failurePolicy=Never", "namespaces={Shop}"} {
		output, err := exec.CommandContext(t.Context(), tool(t, "helm"), "template", cluster.Path("charts/poolpatch"), "--set="+value).CombinedOutput()
		if err == nil || !strings.Contains(string(output), "schema") {
			t.Errorf("%s: %v\n%.300s", value, err, output)
		}
	}
}
