package coupling

import (
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestEigen(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		group := u(rapid.IntRange(2, 5).Draw(t, "n"))
		group.Special = rapid.Bool().Draw(t, "special")
		g, random := newAlgebra(group), newStream()
		random.start(rapid.Uint64().Draw(t, "key"), 0, 0, 0)
		for range 50 {
			// Eigenvalues in clusters of any width, around the sixth roots of unity.
			phases, det := make([]complex128, g.N), complex(1, 0)
			width, places := math.Pow(10, -float64(random.IntN(19))), 1+random.IntN(6)
			for i := range phases {
				phases[i] = cmplx.Rect(1, math.Pi/3*float64(random.IntN(places))+width*random.NormFloat64())
				det *= phases[i]
			}
			if g.Special {
				phases[0] /= det
			}
			l, rows, rebuilt, theta := g.matrix(), g.matrix(), g.matrix(), make([]float64, g.N)
			g.haar(rows, random)
			g.compose(l, rows, phases)
			g.eigen(theta, rows, slices.Clone(l))
			for i, angle := range theta {
				phases[i] = cmplx.Rect(1, angle)
			}
			g.compose(rebuilt, rows, phases)
			tolerance := 1e-7 // equal angles are moved apart
			if width > 1e-3 {
				tolerance = 1e-13
			}
			for i := range l {
				if !(cmplx.Abs(rebuilt[i]-l[i]) < tolerance) {
					t.Fatalf("width %g: rebuilt %v from %v", width, rebuilt, l)
				}
			}
			g.mulAdjoint(rebuilt, rows, rows)
			g.identity(l)
			for i := range l {
				if !(cmplx.Abs(rebuilt[i]-l[i]) < 1e-13) {
					t.Fatalf("width %g: the eigenvectors' products are %v", width, rebuilt)
				}
			}
			if !slices.IsSorted(theta) || theta[g.N-1] >= theta[0]+2*math.Pi {
				t.Fatalf("%v lies outside the cell", theta)
			}
		}
	})
}

func TestEigenOfPermutation(t *testing.T) {
	for n := 2; n <= 7; n++ {
		g := newAlgebra(u(n))
		l, theta := g.matrix(), make([]float64, n)
		for i := range n {
			l[i*n+(i+1)%n] = 1
		}
		g.eigen(theta, g.matrix(), l)
		for i := range n - 1 {
			if !(math.Abs(theta[i+1]-theta[i]-2*math.Pi/float64(n)) < 1e-13) {
				t.Fatalf("a cycle of %d has the angles %v", n, theta)
			}
		}
	}
}
