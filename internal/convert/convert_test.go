package convert_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/poolpatch/poolpatch/internal/convert"
	"github.com/poolpatch/poolpatch/pkg/render"
)

const template = `deploymentTemplate: {spec: {selector: {matchLabels: {app: pos}}, template: {spec: {
  containers: [{name: app, image: a, args: ["$(pool.name)"]}, {name: side, image: s}], initContainers: [{name: init, image: i}]}}}}`

func kruise(total, subsets string) string {
	return fmt.Sprintf(`{apiVersion: apps.kruise.io/v1alpha1, kind: UnitedDeployment, metadata: {name: pos},
  spec: {%s selector: {matchLabels: {app: pos}}, template: {%s}, topology: {subsets: [%s]}}}`, total, template, subsets)
}

func openYurt(version, choice, tweaks string) string {
	return fmt.Sprintf(`{apiVersion: apps.openyurt.io/%s, kind: YurtAppSet, metadata: {name: pos},
  spec: {%s, workload: {workloadTemplate: {%s}, workloadTweaks: [%s]}}}`, version, choice, template, tweaks)
}

var older = `{apiVersion: apps.openyurt.io/v1alpha1, kind: UnitedDeployment, metadata: {name: pos},
  spec: {selector: {matchLabels: {app: pos}}, workloadTemplate: {` + template + `}, topology: {pools: [{name: a, replicas: 2, patches: {}}, {name: b}]}}}`

func nodePools() (map[string]map[string]string, error) {
	return map[string]map[string]string{"a": {"type": "edge", "size": "big"}, "b": {"type": "edge"}, "c": {"type": "cloud"}}, nil
}

func run(text string, pools convert.NodePools) (*convert.Result, error) {
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(text), object); err != nil {
		return nil, err
	}
	return convert.Convert(object, pools)
}

// summary renders a set, and gives each pool as its name, count, images and what else was tweaked.
func summary(t *testing.T, result *convert.Result) string {
	t.Helper()
	rendered := render.Render(render.Input{Set: result.Set})
	if errs := rendered.AllErrors(); errs != nil {
		t.Fatal(errs)
	}
	var pools []string
	for _, pool := range rendered.Pools {
		var d appsv1.Deployment
		if err := json.Unmarshal(pool.Workload.JSON, &d); err != nil {
			t.Fatal(err)
		}
		pod, count := d.Spec.Template.Spec, "-"
		if d.Spec.Replicas != nil {
			count = fmt.Sprint(*d.Spec.Replicas)
		}
		if pod.Containers[0].Args[0] != "$(pool.name)" {
			t.Errorf("the user's text became %q", pod.Containers[0].Args[0])
		}
		pools = append(pools, strings.TrimSpace(strings.Join([]string{pool.Name, count, pod.Containers[0].Image + pod.Containers[1].Image + pod.InitContainers[0].Image, d.Annotations["site"]}, " ")))
	}
	return strings.Join(pools, ", ")
}

func TestConvert(t *testing.T) {
	for name, c := range map[string]struct {
		manifest, want string
		notes          []string
	}{
		"Kruise: a count, a percentage and the remainder": {
			kruise("replicas: 20,", `{name: a, replicas: 4}, {name: b, replicas: 50%}, {name: c}, {name: d}`), "a 4 asi, b 10 asi, c 3 asi, d 3 asi", []string{"match at a total of 20"}},
		"Kruise: the patch is rooted at the pod": {
			kruise("", `{name: a, replicas: 1, patch: {spec: {containers: [{name: app, image: b}]}}}`), "a 1 bsi", nil},
		"Kruise: bounds in percent": {
			kruise("replicas: 10,", `{name: a, maxReplicas: 20%}, {name: b}`), "a 2 asi, b 8 asi", []string{"20% has become 2", "filled in their order"}},
		"Kruise: what has no counterpart is named": {
			kruise("replicas: 1, updateStrategy: {type: Manual},", `{name: a, colour: red}`), "a 1 asi", []string{"spec.updateStrategy: has no counterpart", "spec.topology.subsets[0].colour"}},
		"OpenYurt: named and selected pools": {
			openYurt("v1beta1", "pools: [c], nodepoolSelector: {matchLabels: {type: edge}}", `{nodepoolSelector: {matchLabels: {size: big}}, tweaks: {replicas: 3}}`),
			"c - asi, a 3 asi, b - asi", []string{"match today (c, a, b)"}},
		"OpenYurt: images keep the containers' order, and one for no container is named": {
			openYurt("v1beta1", "pools: [a]", `{pools: [a], tweaks: {containerImages: [{name: side, targetImage: S}, {name: app, targetImage: A}, {name: init, targetImage: I}, {name: nope, targetImage: x}]}}`),
			"a - ASI", []string{`no container named "nope"`}},
		"OpenYurt: patches go after every tweak's images, and name the NodePool": {
			openYurt("v1beta1", "pools: [eu.west]", `{pools: [eu.west], tweaks: {patches: [{operation: replace, path: /spec/template/spec/containers/0/image, value: P},
			  {operation: add, path: /metadata/annotations/site, value: "at-{{nodepool-name}}"}]}}, {pools: [eu.west], tweaks: {containerImages: [{name: app, targetImage: A}]}}`),
			"Psi at-eu.west", nil},
		"OpenYurt: a tweak that picks no pool does not pick all": {
			openYurt("v1alpha1", "pools: [a]", `{tweaks: {replicas: 9}}`), "a - asi", []string{"picks no pool"}},
		"the older name": {older, "a 2 asi, b - asi", []string{"pools[0].patches: has no counterpart", "pools[1]: has no replicas"}},
	} {
		t.Run(name, func(t *testing.T) {
			result, err := run(strings.ReplaceAll(c.manifest, "\t", " "), nodePools)
			if err != nil {
				t.Fatal(err)
			}
			if got := summary(t, result); !strings.HasSuffix(got, c.want) {
				t.Errorf("got %s", got)
			}
			for _, note := range c.notes {
				if !strings.Contains(strings.Join(result.Notes, "\n"), note) {
					t.Errorf("no note says %q: %q", note, result.Notes)
				}
			}
		})
	}
}

func TestConvertRefuses(t *testing.T) {
	noCluster := func() (map[string]map[string]string, error) { return nil, errors.New("no cluster") }
	for manifest, want := range map[string]string{
		strings.Replace(kruise("", "{name: a}"), "deploymentTemplate", "cloneSetTemplate", 1): "CloneSet",
		kruise("", "{name: a, replicas: 50%}"):                                                "subset a: replicas: is a percentage, and there is no spec.replicas",
		kruise("replicas: 2,", "{name: a, replicas: half}"):                                   `not "half"`,
		kruise("replicas: two,", "{name: a}"):                                                 "replicas",
		openYurt("v1beta1", "nodepoolSelector: {}", ""):                                       "needs the NodePools, in the input or in the cluster: no cluster",
	} {
		if _, err := run(manifest, noCluster); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("want an error that says %q, got %v", want, err)
		}
	}
}

func FuzzConvert(f *testing.F) {
	for _, manifest := range []string{older, kruise("replicas: 7,", `{name: a, replicas: 30%, patch: {metadata: {labels: {a: b}}}}, {name: b, minReplicas: 10%}, {name: c, replicas: 1}`),
		openYurt("v1beta1", "pools: [a], nodepoolSelector: {}", `{pools: [a], tweaks: {replicas: 1, containerImages: [{name: app, targetImage: b}], patches: [{operation: add, path: /spec/template/spec/containers/0/resources/limits, value: {cpu: 1}}]}}`)} {
		data, err := yaml.YAMLToJSON([]byte(manifest))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		object := &unstructured.Unstructured{}
		if object.UnmarshalJSON(data) != nil {
			return
		}
		result, err := convert.Convert(object, nodePools)
		if err != nil {
			return
		}
		if _, err := json.Marshal(result.Set); err != nil {
			t.Fatalf("the set cannot be printed: %v", err)
		}
		render.Render(render.Input{Set: result.Set})
	})
}
