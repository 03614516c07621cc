package topology_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/poolpatch/poolpatch/pkg/topology"
	"github.com/poolpatch/poolpatch/test/property"
)

func drawClaims(t *rapid.T, most int32) []topology.Claim {
	claims := make([]topology.Claim, rapid.IntRange(0, 8).Draw(t, "pools"))
	order := rapid.Permutation([]int{0, 1, 2, 3, 4, 5, 6, 7}).Draw(t, "names")
	for i := range claims {
		claim := topology.Claim{Name: fmt.Sprint(order[i]), Weight: rapid.Int32Range(0, topology.MaxWeight).Draw(t, "weight"), Max: math.MaxInt32}
		if rapid.Bool().Draw(t, "bounded") {
			claim.Min = rapid.Int32Range(0, most/8).Draw(t, "min")
			claim.Max = rapid.Int32Range(claim.Min, most).Draw(t, "max")
		}
		claims[i] = claim
	}
	return claims
}

// oneByOne is Sainte-Laguë as it is defined.
func oneByOne(total int32, claims []topology.Claim) []int32 {
	shares := make([]int32, len(claims))
	for i, claim := range claims {
		shares[i] = claim.Min
		total -= claim.Min
	}
	for ; total > 0; total-- {
		best := -1
		for i, claim := range claims {
			if claim.Weight == 0 || shares[i] >= claim.Max {
				continue
			}
			if best < 0 {
				best = i
			} else if lead := claim.Weight*(2*shares[best]+1) - claims[best].Weight*(2*shares[i]+1); lead > 0 || lead == 0 && claim.Name < claims[best].Name {
				best = i
			}
		}
		if best >= 0 {
			shares[best]++
		}
	}
	return shares
}

func TestDivideIsSainteLague(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		total, claims := rapid.Int32Range(0, 200).Draw(t, "total"), drawClaims(t, 100)
		if got, want := topology.Divide(total, claims), oneByOne(total, claims); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestSharesAddUpKeepBoundsAndNeverFall(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		total, claims := rapid.Int32Range(0, math.MaxInt32-1).Draw(t, "total"), drawClaims(t, math.MaxInt32)
		shares, raised := topology.Divide(total, claims), topology.Divide(rapid.Int32Range(total+1, math.MaxInt32).Draw(t, "raised"), claims)
		var sum, least, most int64
		for i, claim := range claims {
			if shares[i] < claim.Min || shares[i] > claim.Max || raised[i] < shares[i] {
				t.Fatalf("%+v gets %d, and then %d", claim, shares[i], raised[i])
			}
			if claim.Weight == 0 {
				claim.Max = claim.Min
			}
			sum, least, most = sum+int64(shares[i]), least+int64(claim.Min), most+int64(claim.Max)
		}
		if want := max(least, min(int64(total), most)); sum != want {
			t.Fatalf("the shares add up to %d, not %d", sum, want)
		}
	})
}
