package e2e

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	lua "github.com/yuin/gopher-lua"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/test/cluster"
)

// health returns what Flux and Helm (by kstatus), and then Argo CD, make of the set "web".
func health() string {
	GinkgoHelper()
	live := &unstructured.Unstructured{}
	live.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(v1alpha1.Kind))
	Expect(k8s.Get(ctx, client.ObjectKey{Namespace: namespace, Name: "web"}, live)).To(Succeed())

	state := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer state.Close()
	lua.OpenBase(state)
	state.SetGlobal("obj", toLua(state, live.Object))
	Expect(state.DoFile(cluster.Path("config/argocd/health.lua"))).To(Succeed())
	return fmt.Sprint(must(kstatus.Compute(live)).Status, " ", state.GetField(state.Get(-1), "status"))
}

func toLua(state *lua.LState, value any) lua.LValue {
	table := state.NewTable()
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			table.RawSetString(key, toLua(state, child))
		}
	case []any:
		for _, child := range value {
			table.Append(toLua(state, child))
		}
	case int64:
		return lua.LNumber(value)
	default:
		return lua.LString(fmt.Sprint(value))
	}
	return table
}

var _ = Describe("GitOps", onLocal, func() {
	It("sees a set in progress, current and failed at the right moments", func() {
		const inProgress, current, failed = "InProgress Progressing", "Current Healthy", "Failed Degraded"
		unseen := func(manifest set, want string) {
			GinkgoHelper()
			operator.Kill()
			apply(manifest)
			Expect(health()).To(Equal(inProgress), "before the operator has seen it")
			startOperator()
			Eventually(status("web")).Should(HaveField("Pools", Not(BeEmpty())))
			Eventually(health).Should(Equal(want))
		}
		unseen(set{Pools: pools("a")}, current)
		unseen(set{Image: "nginx:broken", Pools: pools("a")}, inProgress)
		unseen(set{Pools: []string{badPool}}, failed)
		unseen(set{Pools: pools("a")}, current)
	})

	It("applies the sample overlays side by side", func() {
		for _, overlay := range []string{"staging", "prod"} {
			kubectl("apply", "-k", cluster.Path("config/samples/kustomize", overlay))
			awaitReady(overlay + "-till")
		}
		Expect(must(status("prod-till")()).PoolReplicas).To(Equal(map[string]int32{"north": 3, "south": 1}))
		kubectl("get", "configmap", podSpec("staging-till-north").Containers[0].EnvFrom[0].ConfigMapRef.Name)
	})
})
