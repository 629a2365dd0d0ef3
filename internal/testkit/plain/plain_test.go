package plain

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"latflow/action/loop"
)

var groups = []loop.Algebra{
	{Dims: 2, N: 1}, {Dims: 2, N: 2}, {Dims: 2, N: 2, Special: true}, {Dims: 2, N: 3, Special: true}, {Dims: 2, N: 4, Special: true},
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s = %.10g, want %.10g", what, got, want)
	}
}

func TestGeneratorsAreAnOrthonormalBasis(t *testing.T) {
	for _, g := range groups {
		m := HaarMatrix(g.N, false, rand.New(rand.NewPCG(1, 2)))
		list, projection := Generators(g.N, g.Special), Zero(g.N)
		for a, ta := range list {
			projection = projection.Add(ta.Scale(complex(ta.Dot(m), 0)))
			near(t, "tr T²", real(ta.Mul(ta).Trace()), -0.5, 1e-15)
			for _, tb := range list[:a] {
				near(t, "tr T^a T^b", cmplx.Abs(ta.Mul(tb).Trace()), 0, 1e-15)
			}
		}
		near(t, "projection - TA", projection.Sub(m.TA(g.Special)).Norm(), 0, 1e-14)
	}
}

func TestExpOfARotation(t *testing.T) {
	c, s := complex(math.Cos(7), 0), complex(math.Sin(7), 0)
	near(t, "error", Matrix{{0, 7}, {-7, 0}}.Exp().Sub(Matrix{{c, s}, {-s, c}}).Norm(), 0, 1e-14)
}

func TestHaarMatrices(t *testing.T) {
	const count = 4000
	for _, g := range groups {
		rng, mean := rand.New(rand.NewPCG(3, 4)), 0.0
		for range count {
			u := HaarMatrix(g.N, g.Special, rng)
			near(t, "U U† - 1", u.Mul(u.Dagger()).Sub(Identity(g.N)).Norm(), 0, 1e-12)
			if g.Special {
				near(t, "det U - 1", cmplx.Abs(u.Det()-1), 0, 1e-12)
			}
			mean += math.Pow(cmplx.Abs(u.Trace()), 2) / count
		}
		near(t, "⟨|tr U|²⟩", mean, 1, 4/math.Sqrt(count)) // its variance is at most 1
	}
}

func TestValuesAreInvariant(t *testing.T) {
	for _, g := range groups {
		f := Haar(g, []int{3, 4}, 5)
		moved := f.GaugeTransform(f.RandomGauge(6)).Translate(loop.Offset{-1, 6})
		for _, w := range ReferenceTerms(g) {
			near(t, w.String(), moved.Value(w), f.Value(w), 1e-11)
		}
		near(t, "cold plaquette", Cold(g, f.Extents).Value(g.Plaquette()), float64(2*g.N*12), 0)
	}
}

func TestReferenceField(t *testing.T) {
	value := []float64{0.4685902, -2.8425558, -5.0442470, 1.8273921, -5.3815257, -2.4666668, -1.5294864, 13.4537489}
	squared := []float64{129.7740627, 341.0537034, 489.7838618, 529.4935936, 319.5384481, 402.6402688, 478.0618920, 145.1809791}
	f := ReferenceField()
	for i, w := range ReferenceTerms(f.Algebra) {
		near(t, w.String(), f.Value(w), value[i], 1e-6)
		fn := func(f *Field) float64 { return f.Value(w) }
		gradient, sum := f.Gradients(fn), 0.0
		for _, x := range gradient {
			sum += x.Dot(x)
		}
		near(t, "|∂W|² of "+w.String(), sum, squared[i], 1e-6)
		near(t, "derivative along ∂W", f.Derivative(fn, gradient)/sum, 1, 1e-5)
	}
}
