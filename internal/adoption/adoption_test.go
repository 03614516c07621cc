package adoption_test

import (
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/adoption"
)

const (
	poolSelector = "app: web, apps.openyurt.io/pool-name: a"
	ownLabels    = "labels: {poolpatch.dev/set: web, apps.openyurt.io/pool-name: a}"
	offered      = "annotations: {poolpatch.dev/adopt-by: web/a}"
)

func ownedBy(group, uid string) string {
	return fmt.Sprintf("ownerReferences: [{apiVersion: %s/v1alpha1, kind: YurtAppSet, name: web, uid: %s, controller: true}]", group, uid)
}

func TestRoster(t *testing.T) {
	set := &v1alpha1.YurtAppSet{}
	if err := yaml.Unmarshal([]byte("{apiVersion: apps.openyurt.io/v1alpha1, metadata: {name: web, uid: now}, spec: {selector: {matchLabels: {app: web}}}}"), set); err != nil {
		t.Fatal(err)
	}
	controlled := ownedBy("apps.openyurt.io", "now")
	type workload struct{ metadata, selector string }
	for name, c := range map[string]struct {
		workloads []workload
		want      string
	}{
		"one that the set controls":                   {[]workload{{controlled, poolSelector}}, "w0"},
		"one that is offered, whatever it selects":    {[]workload{{offered, "run: it"}}, "w0"},
		"an orphan with our labels":                   {[]workload{{ownLabels, "run: it"}}, "w0"},
		"an orphan with the pool's very selector":     {[]workload{{"", poolSelector}}, "w0"},
		"one whose owner was an earlier set so named": {[]workload{{ownLabels + ", " + ownedBy("apps.openyurt.io", "then"), poolSelector}}, "w0"},
		"not one of a set so named in another group":  {[]workload{{ownLabels + ", " + ownedBy("apps.poolpatch.dev", "other"), poolSelector}}, ""},
		"not another app's pool of that name":         {[]workload{{"", "app: other, apps.openyurt.io/pool-name: a"}}, ""},
		"not another set's orphan":                    {[]workload{{"labels: {poolpatch.dev/set: other}", poolSelector}}, ""},
		"not our orphan that is offered elsewhere":    {[]workload{{ownLabels + ", annotations: {poolpatch.dev/adopt-by: other/a}", poolSelector}}, ""},
		"ours comes before any other":                 {[]workload{{offered, "run: it"}, {controlled, poolSelector}, {ownLabels, poolSelector}}, "w1"},
		"two alike are both kept, as a conflict":      {[]workload{{controlled, poolSelector}, {controlled, poolSelector}}, "w0 w1"},
		"one that is being deleted is no rival":       {[]workload{{controlled + `, deletionTimestamp: "2030-01-01T00:00:00Z"`, poolSelector}, {controlled, poolSelector}}, "w1"},
	} {
		var workloads []client.Object
		for i, w := range c.workloads {
			workloads = append(workloads, &appsv1.Deployment{})
			if err := yaml.UnmarshalStrict(fmt.Appendf(nil, "{metadata: {name: w%d, %s}, spec: {selector: {matchLabels: {%s}}}}", i, w.metadata, w.selector), workloads[i]); err != nil {
				t.Fatal(err)
			}
		}
		roster := adoption.NewRoster(set, workloads)
		var got []string
		for _, object := range roster["a"] {
			got = append(got, object.GetName())
		}
		if strings.Join(got, " ") != c.want || (roster.Conflict("a") != "") != (len(got) > 1) {
			t.Errorf("%s: got %q, and the conflict %q", name, got, roster.Conflict("a"))
		}
	}
}
