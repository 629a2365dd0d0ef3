package exact_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"latflow/internal/must"
	"latflow/measure/exact"
	"latflow/params"
)

func TestTheCylinderIsIndependentMatrices(t *testing.T) {
	const plaquettes, ofBulk, side = 3 * 5, 3 * 3, 512
	random := rand.New(rand.NewPCG(15, 3))
	for n := range 7 {
		group := params.Group{N: 1 + (n+1)/2, Special: n%2 == 1}
		beta := float64(group.N*group.N) * 4 * random.Float64()
		got := must.Have(exact.Cylinder(group, beta, []int{3, 6}, params.Measure{BulkDistance: 1, WilsonLoops: []params.Loop{{R: 2, T: 2}}}))
		one, torus := must.Have(exact.OneMatrix(group, beta, []float64{1})), must.Have(exact.Torus(group, beta, []int{side, side}, []params.Loop{{R: 2, T: 2}}))
		for name, pair := range map[string][2]float64{
			"log Z":      {got.LogZ, plaquettes * one.LogZ},
			"plaquette":  {got.Values["plaquette"], one.Values["trace"]},
			"wilson_2x2": {got.Values["wilson_2x2"], torus.Values["wilson_2x2"]},
			"q2":         {got.Values["q2"], torus.Values["q2"] * ofBulk / (side * side)},
		} {
			if !(math.Abs(pair[0]-pair[1]) < 1e-8) {
				t.Errorf("%v at β = %g: %s is %.12g, want %.12g", group, beta, name, pair[0], pair[1])
			}
		}
	}
}
