package board_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/internal/cli/board"
)

func fleet() *v1alpha1.YurtAppSet {
	set := &v1alpha1.YurtAppSet{ObjectMeta: metav1.ObjectMeta{Namespace: "shops", Name: "till"}}
	set.Spec.Rollout = &v1alpha1.Rollout{Waves: []v1alpha1.Wave{{Name: "west"}, {Name: "east"}}}
	set.Status = v1alpha1.YurtAppSetStatus{
		TemplateType: "Deployment", UpdateRevision: "new", Conditions: []metav1.Condition{{Type: "Ready"}},
		Rollout: &v1alpha1.RolloutStatus{Phase: "Halted", Message: "wave east: halted"},
	}
	for i := range 1000 {
		pool := v1alpha1.PoolStatus{Name: fmt.Sprintf("p%03d", i), Wave: "west", Phase: "Ready", Revision: "new", Replicas: 1, ReadyReplicas: 1}
		switch {
		case i < 7:
			pool.Wave, pool.Phase, pool.ReadyReplicas, pool.Message = "east", "Failed", 0, "pool "+pool.Name+": why\x1b"
		case i < 500:
			pool.Wave, pool.Phase, pool.Revision, pool.Message = "(rest)", "Waiting", "old", "waiting for its wave"
		}
		set.Status.Pools = append(set.Status.Pools, pool)
	}
	return set
}

func TestAThousandPoolsFitAScreen(t *testing.T) {
	const want = `shops/till  Deployment  new
[###############...............] 500/1000 pools updated and ready
Halted: wave east: halted

WAVE    POOL         PHASE    READY    REVISION  MESSAGE
west    (500 pools)  Ready    500/500  new
east    p000         Failed   0/1      new       why^[
east    p001         Failed   0/1      new       why^[
east    p002         Failed   0/1      new       why^[
east    p003         Failed   0/1      new       why^[
east    p004         Failed   0/1      new       why^[
east    (2 pools)    Failed   0/2      new
(rest)  (493 pools)  Waiting  493/493  old       waiting for its wave
`
	if diff := cmp.Diff(want, board.Draw(fleet(), board.Options{})); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	coloured := board.Draw(fleet(), board.Options{Colour: true})
	if !strings.Contains(coloured, "\x1b[31mFailed") || regexp.MustCompile("\x1b\\[\\d+m").ReplaceAllString(coloured, "") != want {
		t.Errorf("colour must be all that differs:\n%s", coloured)
	}
	if lines := strings.Count(board.Draw(fleet(), board.Options{All: true}), "\n"); lines != 1005 {
		t.Errorf("with All there are %d lines", lines)
	}
}
