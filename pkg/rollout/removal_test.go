package rollout_test

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/rollout"
)

func TestPlanRemovals(t *testing.T) {
	now := time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)
	for _, c := range []struct {
		name             string
		grace            *metav1.Duration
		discovery        *v1alpha1.Discovery
		leaving, staying int
		waited, wantLeft time.Duration
	}{
		{name: "one pool goes at once", leaving: 1, staying: 5},
		{name: "the only pool goes at once", leaving: 1},
		{name: "half of the pools go at once", leaving: 2, staying: 2},
		{name: "most of the pools wait", leaving: 2, staying: 1, wantLeft: 10 * time.Minute},
		{name: "a pool that waits goes on waiting when others arrive", leaving: 2, staying: 9, waited: time.Minute, wantLeft: 9 * time.Minute},
		{name: "with discovery even one pool waits", discovery: &v1alpha1.Discovery{}, leaving: 1, staying: 5, wantLeft: 10 * time.Minute},
		{name: "the wait ends", leaving: 2, waited: 10 * time.Minute},
		{name: "a stated period holds for one pool", grace: &metav1.Duration{Duration: time.Hour}, leaving: 1, staying: 5, wantLeft: time.Hour},
		{name: "a stated zero ends any wait", grace: &metav1.Duration{}, leaving: 9, waited: time.Minute, wantLeft: -time.Minute},
	} {
		leavers := make([]rollout.Leaver, c.leaving)
		if c.waited > 0 {
			leavers[0].Since = now.Add(-c.waited)
		}
		spec := &v1alpha1.YurtAppSetSpec{PoolRemoval: v1alpha1.PoolRemoval{GracePeriod: c.grace}, Topology: v1alpha1.Topology{Discovery: c.discovery}}
		got := rollout.PlanRemovals(spec, leavers, c.staying, now)[0]
		if left := got.At.Sub(now); left != c.wantLeft || got.Due(now) != (c.wantLeft <= 0) {
			t.Errorf("%s: %v left, want %v", c.name, left, c.wantLeft)
		}
	}
}
