package payload

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"latflow/internal/lie"
)

// The small groups have code of their own. Each link is nearly unitary, so that any entry may be the worst.
func TestDeviationsAreThoseOfTheirDefinition(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	noise := func(size float64) complex128 { return complex(size*random.NormFloat64(), size*random.NormFloat64()) }
	for trial := range 200 {
		n := 1 + trial%4
		u := make([]complex128, n*n)
		for i := range u {
			u[i] = noise(0.1)
		}
		for i := range n {
			u[i*n+i]++
		}
		var unitarity, det float64
		for i := range n {
			for j := range n {
				entry := lie.Dot(u[i*n:][:n], u[j*n:][:n])
				if i == j {
					entry--
				}
				unitarity = max(unitarity, lie.Abs2(entry))
			}
		}
		if n > 1 {
			det = lie.Abs2(lie.Eliminate(slices.Clone(u), n, nil) - 1)
		}
		gotUnitarity, gotDet := newMatrices(n).deviations(u, n > 1)
		if math.Abs(gotUnitarity-unitarity)+math.Abs(gotDet-det) > 1e-14 {
			t.Errorf("%v: got %g and %g, want %g and %g", u, gotUnitarity, gotDet, unitarity, det)
		}
	}
}
