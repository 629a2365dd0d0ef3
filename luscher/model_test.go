package luscher_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"latflow/action/loop"
	"latflow/internal/must"
	"latflow/luscher"
)

var su3 = loop.Algebra{Dims: 2, N: 3, Special: true}

func TestSplinesArePositiveAndAddUpToOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m, p := &luscher.Model{Spline: true}, make([]float64, rapid.IntRange(1, 16).Draw(t, "count"))
		time := rapid.Float64Range(0, 1).Draw(t, "t")
		if m.TimeBasis(time, p); floats.Min(p) < 0 || math.Abs(floats.Sum(p)-1) > 1e-14 {
			t.Fatal(p)
		}
		if m.TimeBasis(1, p); p[len(p)-1] != 1 {
			t.Fatal("at t = 1:", p)
		}
	})
}

// The series of order 2 is a quadratic in t, which splines hold exactly, and its k-th order goes like β^(k+1).
func TestAdoptChangesTheCouplingAndTheFunctionsOfTime(t *testing.T) {
	basis := must.Have(su3.Luscher(2))
	want := must.Have(luscher.Expansion(basis, 4, 3))
	for _, count := range []int{3, 4, 9} {
		m := luscher.NewModel(su3, append([]loop.Term{must.Have(su3.ParseTerm("re(x y -x -y)^4"))}, basis.Terms...), count)
		m.Spline, m.Theta[0][0] = true, 1
		if err := m.Adopt(must.Have(luscher.Expansion(basis, 6, 5)), 4.0/6); err != nil {
			t.Fatal(err)
		}
		got, c := make([]float64, len(m.Terms)), make([]float64, len(m.Terms))
		for _, time := range []float64{0, 0.37, 1} {
			m.Coefficients(time, got)
			want.Coefficients(time, c[1:])
			near(t, "distance of the coefficients", floats.Distance(got, c, 2), 0, 1e-12)
		}
	}
}

func TestTermsShareTheirLoops(t *testing.T) {
	terms := []loop.Term{su3.Symmetrize(loop.Loop{Path: loop.Rectangle(0, 1, 2, 1)}), must.Have(su3.ParseTerm("re(x x y -x -x -y; x x y -x -x -y @ 0 2)"))}
	basis := must.Have(su3.Laplacians(terms))
	tariff := luscher.NewTariff(basis)
	loops, alone := tariff.Margin(0, false), tariff.Margin(1, false)
	tariff.Take(0, 1)
	near(t, "the cost of a product of loops that are paid for", tariff.Margin(1, false), alone-loops, 1e-12)
	tariff.Take(1, 1)
	near(t, "the cost of a term whose loops another needs", tariff.Margin(0, true), 0, 0)
	total, shares := luscher.Cost(basis)
	near(t, "the first term's share", total*shares[0], loops/2, 1e-12)
}
