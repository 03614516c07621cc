package topology

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"k8s.io/utils/ptr"
)

// share gives each pool that has no count of its own a share of the total.
func (t *Topology) share(total *int32) {
	var claims []Claim
	for i := range t.Pools {
		pool := &t.Pools[i]
		if (total == nil || pool.Replicas != nil) && (pool.Weight != nil || pool.MinReplicas != nil || pool.MaxReplicas != nil) {
			t.Warnings = append(t.Warnings, problem("pool "+pool.Name,
				"weight, minReplicas and maxReplicas are ignored: they need spec.replicas, and a pool with no replicas of its own"))
		}
		claim := Claim{Name: pool.Name, Weight: ptr.Deref(pool.Weight, 1), Min: ptr.Deref(pool.MinReplicas, 0), Max: ptr.Deref(pool.MaxReplicas, math.MaxInt32)}
		if pool.Replicas != nil {
			claim.Min, claim.Max = *pool.Replicas, *pool.Replicas
		}
		claims = append(claims, claim)
	}
	if total == nil {
		return
	}
	var sum int64
	for i, share := range Divide(*total, claims) {
		t.Pools[i].Replicas = &share
		sum += int64(share)
	}
	if sum != int64(*total) {
		t.Warnings = append(t.Warnings, problem("replicas", "the total is %d, but the pools' own counts and bounds give %d", *total, sum))
	}
}

// MaxWeight keeps Divide's arithmetic within 64 bits.
const MaxWeight = 10_000

// Claim is one pool's claim on a total. A Weight of 0 claims only Min.
type Claim struct {
	Name             string
	Weight, Min, Max int32
}

// Divide shares out a total by the Sainte-Laguë method, with ties by name.
// Bounds beat the total. Raising the total never lowers a share.
//
// The method hands out replicas one by one, cheapest first, where a pool's next
// costs (2 × its share + 1) / its weight. This finds the last cost by bisection
// instead, so the time does not depend on the total.
func Divide(total int32, claims []Claim) []int32 {
	// Costs are counted in steps of 1/MaxWeight. In one step no pool gains more than one replica.
	sharesAt := func(step int) (shares []int32, sum int64) {
		shares = make([]int32, len(claims))
		for i, claim := range claims {
			affordable := (int64(step)*claim.weight()/MaxWeight + 1) / 2
			shares[i] = int32(max(int64(claim.Min), min(affordable, int64(claim.Max))))
			sum += int64(shares[i])
		}
		return shares, sum
	}
	tooMany := sort.Search((2*int(total)+2)*MaxWeight, func(step int) bool {
		_, sum := sharesAt(step)
		return sum > int64(total)
	})
	shares, sum := sharesAt(max(tooMany-1, 0))
	next, _ := sharesAt(tooMany)

	var rivals []int
	for i := range claims {
		if next[i] > shares[i] {
			rivals = append(rivals, i)
		}
	}
	slices.SortFunc(rivals, func(a, b int) int {
		return cmp.Or(
			cmp.Compare((2*int64(shares[a])+1)*claims[b].weight(), (2*int64(shares[b])+1)*claims[a].weight()),
			cmp.Compare(claims[a].Name, claims[b].Name))
	})
	for _, i := range rivals[:min(int64(len(rivals)), max(int64(total)-sum, 0))] {
		shares[i]++
	}
	return shares
}

func (c Claim) weight() int64 { return int64(max(0, min(c.Weight, MaxWeight))) }
