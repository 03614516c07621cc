package chaos

import (
	"fmt"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/poolpatch/poolpatch/internal/workload"
	"github.com/poolpatch/poolpatch/pkg/names"
)

// referee holds what must always be so. It is told of each edit before the cluster is.
type referee struct {
	t *testing.T
	// foreign has the annotations and variables that others have put on each workload.
	foreign map[types.UID][]string

	mu sync.Mutex
	// retired are pools and companions, as <set>-<name>, that have gone for good.
	retired          []string
	approved, broken map[int]bool
	// reached has the releases that have been sent to each wave.
	reached   map[string]map[int]bool
	deletions int
	// statuses are the last few that were sent for the gated set.
	statuses []string
}

func newReferee(t *testing.T) *referee {
	return &referee{t: t, foreign: map[types.UID][]string{}, approved: map[int]bool{}, broken: map[int]bool{},
		reached: map[string]map[int]bool{"canary": {}, "east": {}, "rest": {}}}
}

func (r *referee) locked(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

func (r *referee) retire(name string)       { r.locked(func() { r.retired = append(r.retired, name) }) }
func (r *referee) noteApproved(release int) { r.locked(func() { r.approved[release] = true }) }
func (r *referee) noteBroken(release int)   { r.locked(func() { r.broken[release] = true }) }

func (r *referee) summary() (text string) {
	r.locked(func() {
		text = fmt.Sprintf("%d deletions were judged; %d releases reached the canary, %d the next wave and %d the last", r.deletions, len(r.reached["canary"]), len(r.reached["east"]), len(r.reached["rest"]))
	})
	return text
}

var releaseImage = regexp.MustCompile(`"image":"release-(\d+):`)

func (r *referee) seeWrite(method, url string, body []byte) {
	name := path.Base(url)
	r.locked(func() {
		if strings.HasSuffix(url, "/gated/status") {
			r.statuses = append(r.statuses[max(0, len(r.statuses)-3):], string(body))
		}
		if method == http.MethodDelete && !strings.Contains(url, "controllerrevisions") {
			r.judgeDeletion(name)
		} else if match := releaseImage.FindSubmatch(body); match != nil && strings.Contains(url, "/deployments/") {
			r.judgeRelease(strings.TrimPrefix(name, "gated-"), must(strconv.Atoi(string(match[1]))))
		}
	})
}

// judgeDeletion takes a name like <set>-<pool> or <set>-<companion>-<pool>.
func (r *referee) judgeDeletion(name string) {
	parts := strings.Split(name, "-")
	if r.deletions++; !slices.ContainsFunc(parts[1:], func(part string) bool { return slices.Contains(r.retired, parts[0]+"-"+part) }) {
		r.t.Errorf("%s is wanted, and was deleted", name)
	}
}

func (r *referee) judgeRelease(pool string, release int) {
	wave, story := waves[pool], strings.Join(r.statuses, "\n")
	switch r.reached[wave][release] = true; {
	case release == 0 || wave == "canary":
	case r.broken[release]:
		r.t.Errorf("release %d is broken, and got past the canary to %s, after:\n%s", release, pool, story)
	case !r.reached["canary"][release], wave == "rest" && !r.reached["east"][release]:
		r.t.Errorf("release %d reached %s ahead of an earlier wave, after:\n%s", release, pool, story)
	case !r.approved[release]:
		r.t.Errorf("release %d reached %s with no approval, after:\n%s", release, pool, story)
	}
}

// checkWorkloads looks for duplicates, and for what others set and has been lost.
func (w *world) checkWorkloads() {
	var list appsv1.DeploymentList
	check(w.local.Client.List(w.ctx, &list, client.InNamespace(namespace)))
	seen := map[string]string{}
	for _, d := range list.Items {
		if d.Name == "listed-adopted" {
			w.Error("the pool that was to adopt a workload has been given one of its own")
		}
		pool := d.Labels[names.SetLabel] + "/" + workload.PoolOf(&d)
		if other, twice := seen[pool]; twice {
			w.Errorf("%s has both %s and %s", pool, other, d.Name)
		}
		seen[pool] = d.Name
		for _, key := range w.referee.foreign[d.UID] {
			if d.Annotations[key] == "" || !slices.Contains(d.Spec.Template.Spec.Containers[0].Env, corev1.EnvVar{Name: key}) {
				w.Errorf("%s has lost %s", d.Name, key)
			}
		}
	}
}
