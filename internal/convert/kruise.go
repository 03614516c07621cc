package convert

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/poolpatch/poolpatch/api/v1alpha1"
	"github.com/poolpatch/poolpatch/pkg/overlay"
	"github.com/poolpatch/poolpatch/pkg/render"
)

type kruiseSpec struct {
	Replicas             *int32                `json:"replicas"`
	RevisionHistoryLimit *int32                `json:"revisionHistoryLimit"`
	Selector             *metav1.LabelSelector `json:"selector"`
	Template             templates             `json:"template"`
	Topology             struct {
		Subsets []subset `json:"subsets"`
	} `json:"topology"`
}

type subset struct {
	Name             string                  `json:"name"`
	NodeSelectorTerm corev1.NodeSelectorTerm `json:"nodeSelectorTerm"`
	Tolerations      []corev1.Toleration     `json:"tolerations"`
	Replicas         *intstr.IntOrString     `json:"replicas"`
	MinReplicas      *intstr.IntOrString     `json:"minReplicas"`
	MaxReplicas      *intstr.IntOrString     `json:"maxReplicas"`
	// Patch is rooted at the pod template.
	Patch overlay.Object `json:"patch"`
}

func (c *converter) kruise(source overlay.Object) error {
	var from kruiseSpec
	if err := c.decode(overlay.EditStrings(source, render.Escape).(overlay.Object), &from); err != nil {
		return err
	}
	template, kind, err := from.Template.chosen()
	if err != nil {
		return fmt.Errorf("spec.template: %w", err)
	}
	spec := &c.Set.Spec
	spec.Replicas, spec.RevisionHistoryLimit, spec.Selector = from.Replicas, from.RevisionHistoryLimit, from.Selector
	spec.WorkloadTemplate = v1alpha1.NewWorkloadTemplate(kind, raw(template))

	percents := map[int]int64{}
	for i, subset := range from.Topology.Subsets {
		pool, percent, err := c.pool(subset)
		if err != nil {
			return fmt.Errorf("subset %s: %w", subset.Name, err)
		}
		if spec.Topology.Pools = append(spec.Topology.Pools, pool); percent != nil {
			percents[i] = *percent
		}
	}
	if len(percents) > 0 {
		c.weigh(percents)
	}
	if slices.ContainsFunc(spec.Topology.Pools, func(pool v1alpha1.Pool) bool { return pool.MinReplicas != nil || pool.MaxReplicas != nil }) {
		c.note("subsets were filled in their order, up to maxReplicas; pools share the total by weight, within the same bounds")
	}
	c.note("pods get the label apps.openyurt.io/pool-name in place of apps.kruise.io/subset-name")
	return nil
}

// pool also returns the subset's percentage of the total, if it has one.
func (c *converter) pool(from subset) (v1alpha1.Pool, *int64, error) {
	pool := v1alpha1.Pool{Name: from.Name, NodeSelectorTerm: from.NodeSelectorTerm, Tolerations: from.Tolerations}
	if len(from.Patch) > 0 {
		pool.Patch = raw(overlay.Object{"spec": overlay.Object{"template": from.Patch}})
		if pod := overlay.Lookup(from.Patch, "spec"); pod["affinity"] != nil || pod["tolerations"] != nil {
			c.note("subset %s: patch: could replace the subset's placement, and is now added to it", from.Name)
		}
	}
	var share *int64
	for _, count := range []struct {
		field string
		from  *intstr.IntOrString
		to    **int32
	}{{"replicas", from.Replicas, &pool.Replicas}, {"minReplicas", from.MinReplicas, &pool.MinReplicas}, {"maxReplicas", from.MaxReplicas, &pool.MaxReplicas}} {
		if count.from == nil {
			continue
		}
		if count.from.Type == intstr.Int {
			*count.to = &count.from.IntVal
			continue
		}
		digits, isPercent := strings.CutSuffix(count.from.StrVal, "%")
		percent, err := strconv.ParseInt(digits, 10, 64)
		switch total := c.Set.Spec.Replicas; {
		case err != nil || !isPercent || percent < 0 || percent > 100:
			return pool, nil, fmt.Errorf("%s: must be a number, or a percentage from 0%% to 100%%, not %q", count.field, count.from.StrVal)
		case total == nil:
			return pool, nil, fmt.Errorf("%s: is a percentage, and there is no spec.replicas", count.field)
		case count.field == "replicas":
			share = &percent
		default:
			*count.to = new(int32(math.Round(float64(*total) * float64(percent) / 100)))
			c.note("subset %s: %s: %d%% has become %d, which does not follow the total", from.Name, count.field, percent, **count.to)
		}
	}
	return pool, share, nil
}

// weigh gives weights that split the present total as the percentages did, with what is left shared by the pools that state nothing.
func (c *converter) weigh(percents map[int]int64) {
	pools, total := c.Set.Spec.Topology.Pools, float64(max(1, *c.Set.Spec.Replicas))
	left, sharers := total, 0
	for i, pool := range pools {
		if percent, ok := percents[i]; ok {
			left -= total * float64(percent) / 100
		} else if pool.Replicas != nil {
			left -= float64(*pool.Replicas)
		} else {
			sharers++
		}
	}
	// In hundredths of a pod, times the number of sharers, every share is whole.
	scale, weights := float64(100*max(1, sharers)), map[int]int64{}
	var divisor, largest int64
	for i, pool := range pools {
		if percent, ok := percents[i]; ok {
			weights[i] = int64(math.Round(scale * total * float64(percent) / 100))
		} else if pool.Replicas == nil {
			weights[i] = int64(math.Round(scale * max(0, left) / float64(sharers)))
		}
		divisor, largest = gcd(divisor, weights[i]), max(largest, weights[i])
	}
	const heaviest = 10000 // The API's limit.
	unit := max(float64(cmp.Or(divisor, 1)), float64(largest)/heaviest)
	for i, weight := range weights {
		pools[i].Weight = new(int32(math.Round(float64(weight) / unit)))
	}
	if slices.ContainsFunc(pools, func(pool v1alpha1.Pool) bool { return pool.Replicas != nil }) {
		c.note("percentages have become weights, which share what the fixed counts leave; they match at a total of %d, and drift from there", *c.Set.Spec.Replicas)
	} else {
		c.note("percentages have become weights; rounding may move a pod between pools")
	}
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
