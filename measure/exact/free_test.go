package exact

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"
)

// With S = φᵀKφ the covariance is K⁻¹/2 and Z = (π^V / det K)^½.
func TestFreeFieldAgainstTheInverseMatrix(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := rapid.SliceOfN(rapid.IntRange(2, 3), 1, 3).Draw(t, "space")
		period := rapid.IntRange(2, 5).Draw(t, "period")
		size = append(size, period)
		m2 := rapid.Float64Range(0.01, 10).Draw(t, "m2")
		a, err := FreeField(m2, size)
		if err != nil {
			t.Fatal(err)
		}
		k := kineticMatrix(m2, size)
		var inverse mat.Dense
		if err := inverse.Inverse(k); err != nil {
			t.Fatal(err)
		}
		sites, _ := k.Dims()
		corr, chi := make([]float64, period), 0.0
		for site := range sites {
			corr[site/(sites/period)] += inverse.At(0, site) / 2
			chi += inverse.At(0, site) / 2
		}
		logDet, _ := mat.LogDet(k)
		near(t, "log Z", a.LogZ, (float64(sites)*math.Log(math.Pi)-logDet)/2, 1e-9)
		want := map[string]float64{
			"phi": 0, "phi2": inverse.At(0, 0) / 2, "chi2": chi, "corr_0": corr[0],
			"abs_phi": math.Sqrt(2 / math.Pi * chi / float64(sites)),
		}
		for s := 1; s <= period/2; s++ {
			want[fmt.Sprint("corr_", s)] = corr[s]
			want[fmt.Sprint("m_eff_", s)] = math.Acosh((corr[s-1] + corr[(s+1)%period]) / (2 * corr[s]))
		}
		near(t, "number of values", float64(len(a.Values)), float64(len(want)), 0)
		for name, value := range want {
			near(t, name, a.Values[name], value, 1e-9)
		}
	})
}

func kineticMatrix(m2 float64, size []int) *mat.Dense {
	sites, _ := volumeOf(size)
	k := mat.NewDense(sites, sites, nil)
	for x := range sites {
		k.Set(x, x, 2*float64(len(size))+m2)
		stride := 1
		for _, extent := range size {
			at := x / stride % extent
			y := x + ((at+1)%extent-at)*stride
			k.Set(x, y, k.At(x, y)-1)
			k.Set(y, x, k.At(y, x)-1)
			stride *= extent
		}
	}
	return k
}

func TestHeavyFreeFieldOnALongLattice(t *testing.T) {
	a, err := FreeField(1e6, []int{4, 4096})
	if err != nil {
		t.Fatal(err)
	}
	near(t, "phi2", a.Values["phi2"]*2*(1e6+4), 1, 1e-10)
	near(t, "corr_2048", a.Values["corr_2048"], 0, 0)
}

func TestFreeFieldNeedsAMass(t *testing.T) {
	for _, m2 := range []float64{0, -1, math.NaN(), math.Inf(1)} {
		if _, err := FreeField(m2, []int{4, 4}); err == nil {
			t.Errorf("m2 = %g was accepted", m2)
		}
	}
}
