package loop_test

import (
	"fmt"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"latflow/action/loop"
	"latflow/internal/testkit/plain"
)

func expansion(t *testing.T, b *loop.Basis, beta float64) [][]float64 {
	t.Helper()
	c, err := b.Expansion(beta)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestLuschersCoefficients(t *testing.T) {
	const beta = 3.0
	leading := [8]float64{-beta / 32}
	next := [8]float64{0, -4. / 33, 12. / 119, 1. / 33, -5. / 119, 3. / 10, -1. / 5, 1. / 9}
	b := luscher(t, su(3, 2), 1)
	c := expansion(t, b, beta)
	for k, w := range plain.ReferenceTerms(b.Algebra) {
		i := slices.IndexFunc(b.Terms, func(term loop.Term) bool { return term.String() == w.String() })
		near(t, fmt.Sprintf("W%d in S̃0", k), c[0][i], leading[k], 1e-15)
		near(t, fmt.Sprintf("W%d in S̃1", k), c[1][i], next[k]*beta*beta/192, 1e-15)
	}
}

// Each order of ΔS̃ - t ∂S·∂S̃ + S must be the same on every field. That
// holds too for the small groups, on whose dependent terms Δ is singular.
func TestExpansionSolvesTheFlowEquation(t *testing.T) {
	const beta = 1.0
	for _, c := range []struct {
		algebras []loop.Algebra
		order    int
	}{{groups(2), 3}, {groups(3), 1}, {[]loop.Algebra{su(2, 4)}, 1}} {
		for _, a := range c.algebras {
			t.Run(name(a), func(t *testing.T) {
				t.Parallel()
				b := luscher(t, a, c.order)
				coefficients, plaquette := expansion(t, b, beta), a.Plaquette()
				action := func(f *plain.Field) float64 { return -beta / float64(2*a.N) * f.Value(plaquette) }
				var residuals [2][]float64
				for seed := range residuals {
					f := haar(a, loop.MinExtent(b.Terms), uint64(seed))
					force, delta, source := wilsonForce(f, beta), laplacians(b, f), -action(f)
					for k, ck := range coefficients {
						residuals[seed] = append(residuals[seed], floats.Dot(ck, delta)-source)
						if k < c.order {
							source = f.Derivative(func(f *plain.Field) float64 { return f.Sum(b.Terms, ck) }, force)
						}
					}
				}
				for k := range coefficients {
					near(t, fmt.Sprint("residual at order ", k), residuals[0][k], residuals[1][k], 1e-6)
				}
			})
		}
	}
}

// wilsonForce returns ∂S = (β/2N) TA(U × staples).
func wilsonForce(f *plain.Field, beta float64) []plain.Matrix {
	return plain.NewField(f.Algebra, f.Extents, func(site loop.Offset, mu int) plain.Matrix {
		sum, along := plain.Zero(f.N), loop.Forward(mu)
		for nu := range f.Dims {
			if across := loop.Forward(nu); nu != mu {
				sum = sum.Add(f.Product(site, loop.NewPath(along, across, -along, -across)))
				sum = sum.Add(f.Product(site, loop.NewPath(along, -across, -along, across)))
			}
		}
		return sum.TA(f.Special).Scale(complex(beta/float64(2*f.N), 0))
	}).Links
}

func TestExpansionNeedsAWholeOrder(t *testing.T) {
	a := su(3, 2)
	_, err := closure(t, a, a.Symmetrize(loop.Loop{Path: loop.Rectangle(0, 1, 2, 1)})).Expansion(1)
	refused(t, err, "whole basis")
}
