// Package stored holds each release to what earlier ones left in users' clusters.
//
// Each file in testdata is a List of what "kubectl get" printed after a release
// had run some sets, one of them to the middle of a rollout. Never edit one. If
// a test here fails, the change would rewrite workloads at an upgrade.
package stored

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/revision"
	"github.com/poolpatch/poolpatch/internal/workload"
	"github.com/poolpatch/poolpatch/pkg/render"
	"github.com/poolpatch/poolpatch/pkg/topology"
	"github.com/poolpatch/poolpatch/test/cluster"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func eachFile(t *testing.T, test func(*testing.T, *WithT, []unstructured.Unstructured)) {
	files := must(filepath.Glob("testdata/*.yaml"))
	NewWithT(t).Expect(files).NotTo(BeEmpty())
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			g, list := NewWithT(t), &unstructured.UnstructuredList{}
			g.Expect(yaml.Unmarshal(must(os.ReadFile(file)), list)).To(Succeed())
			test(t, g, list.Items)
		})
	}
}

// ofKind decodes strictly, so a field that the types have lost is an error.
func ofKind[T any](g *WithT, objects []unstructured.Unstructured, kind string) (typed []*T) {
	for _, object := range objects {
		if object.GetKind() == kind {
			decoder := json.NewDecoder(strings.NewReader(string(must(object.MarshalJSON()))))
			decoder.DisallowUnknownFields()
			typed = append(typed, new(T))
			g.Expect(decoder.Decode(typed[len(typed)-1])).To(Succeed())
		}
	}
	g.Expect(typed).NotTo(BeEmpty())
	return typed
}

func TestEachObjectIsRenderedByTheRevisionThatItIsOn(t *testing.T) {
	eachFile(t, func(_ *testing.T, g *WithT, objects []unstructured.Unstructured) {
		var nodes []topology.Node
		for _, node := range ofKind[corev1.Node](g, objects, "Node") {
			nodes = append(nodes, topology.NodeOf(node))
		}
		revisions := map[string]*appsv1.ControllerRevision{}
		for _, kept := range ofKind[appsv1.ControllerRevision](g, objects, "ControllerRevision") {
			revisions[kept.Name] = kept
		}
		stamped, rendered := map[string]string{}, map[string]string{}
		for _, object := range objects {
			if hash := workload.HashOf(&object); hash != "" {
				stamped[object.GetKind()+" "+object.GetName()] = hash
			}
		}
		for _, set := range ofKind[v1alpha1.YurtAppSet](g, objects, v1alpha1.Kind) {
			g.Expect(revision.Name(set)).To(Equal(set.Status.UpdateRevision))
			for _, status := range set.Status.Pools {
				restored := must(revision.Restore(set, revisions[status.Revision]))
				g.Expect(revision.Name(restored)).To(Equal(status.Revision))
				pools := render.Render(render.Input{Set: restored, Nodes: nodes}).Pools
				for _, object := range pools[slices.IndexFunc(pools, func(pool render.Pool) bool { return pool.Name == status.Name })].Objects() {
					rendered[object.Kind.Kind+" "+object.Name] = object.Hash
				}
			}
		}
		g.Expect(rendered).To(Equal(stamped))
	})
}

// restore creates the objects again, with their status and managers, and with their owners' new UIDs.
func restore(t *testing.T, g *WithT, c client.Client, objects []unstructured.Unstructured) {
	var uids []string
	for _, old := range objects { // Owners come first.
		text := strings.NewReplacer(uids...).Replace(string(must(old.MarshalJSON())))
		object := &unstructured.Unstructured{}
		g.Expect(object.UnmarshalJSON([]byte(text))).To(Succeed())
		status := object.Object["status"]
		object.SetUID("")
		object.SetResourceVersion("")
		g.Expect(c.Create(t.Context(), object)).To(Succeed())
		uids = append(uids, string(old.GetUID()), string(object.GetUID()))
		if _, isWorkload := render.KindNamed(object.GetKind()); status != nil && (isWorkload || object.GetKind() == v1alpha1.Kind) {
			if _, counts := status.(map[string]any)["observedGeneration"]; counts {
				status.(map[string]any)["observedGeneration"] = object.GetGeneration()
			}
			object.Object["status"] = status
			g.Expect(c.Status().Update(t.Context(), object)).To(Succeed())
		}
	}
}

func TestTheOperatorWritesToNoneOfThem(t *testing.T) {
	program := must(cluster.Build(t.Context(), "poolpatch", t.TempDir()))
	eachFile(t, func(t *testing.T, g *WithT, objects []unstructured.Unstructured) {
		local := must(cluster.StartAPIServer(t.Context(), os.Stderr))
		t.Cleanup(func() { g.Expect(local.Stop()).To(Succeed()) })
		g.Expect(local.Install(t.Context())).To(Succeed())
		restore(t, g, local.Client, objects)
		must(local.StartOperator(t.Context(), program))

		for _, before := range ofKind[v1alpha1.YurtAppSet](g, objects, v1alpha1.Kind) {
			// A revision's name has the set's UID in it, so a new one shows that a pass has ended.
			var after v1alpha1.YurtAppSet
			g.Eventually(func() (string, error) {
				after = v1alpha1.YurtAppSet{}
				err := local.Client.Get(t.Context(), client.ObjectKeyFromObject(before), &after)
				return after.Status.UpdateRevision, err
			}, time.Minute).ShouldNot(Equal(before.Status.UpdateRevision))
			g.Expect(after.Status.Rollout).To(Equal(before.Status.Rollout))
			g.Expect(after.Status.ReadyPools).To(Equal(before.Status.ReadyPools))
		}
		for _, write := range must(local.Writes("default")) {
			g.Expect(write.ObjectRef.Resource).To(BeElementOf("yurtappsets", "controllerrevisions", "events"), "%s", write)
		}
	})
}
