package coupling

import (
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"latflow/internal/kernel"
	"latflow/internal/lie"
)

// eigenOf diagonalises Width matrices.
func eigenOf(set *kernel.Set, g lie.Group, matrices [][]float64) (theta, rows [Width][]float64) {
	e := newEigensystem(newVector(set, g.N), g.Special, 1)
	l := e.newTiles(e.Reals(), 1)
	for sample, m := range matrices {
		l.write(sample, m)
	}
	e.diagonalize(l)
	for sample := range Width {
		rows[sample] = make([]float64, e.Reals())
		e.rows.read(sample, rows[sample])
		for _, angles := range e.theta {
			theta[sample] = append(theta[sample], angles[sample])
		}
	}
	return theta, rows
}

func TestEigen(t *testing.T) {
	sets := kernel.Available()
	rapid.Check(t, func(t *rapid.T) {
		group := u(rapid.IntRange(2, 5).Draw(t, "n"))
		group.Special = rapid.Bool().Draw(t, "special")
		g, random := newAlgebra(group), newStream()
		random.start(rapid.Uint64().Draw(t, "key"), 0, 0, 0)
		compose := func(rows matrix, theta []float64) []float64 {
			l := make([]float64, 2*len(rows))
			g.compose(lie.Complexes(l), rows, theta)
			return l
		}
		var matrices [][]float64
		var widths []float64
		for range Width {
			// Eigenvalues in clusters of any width, around the sixth roots of unity.
			theta, rows, sum := make([]float64, g.N), make(matrix, g.N*g.N), 0.0
			width, places := math.Pow(10, -float64(random.IntN(19))), 1+random.IntN(6)
			for i := range theta {
				theta[i] = math.Pi/3*float64(random.IntN(places)) + width*random.NormFloat64()
				sum += theta[i]
			}
			if g.Special {
				theta[0] -= sum
			}
			g.haar(rows, random)
			matrices, widths = append(matrices, compose(rows, theta)), append(widths, width)
		}
		angles, vectors := eigenOf(sets[rapid.IntRange(0, len(sets)-1).Draw(t, "set")], group, matrices)
		for sample, theta := range angles {
			rows, tolerance := lie.Complexes(vectors[sample]), 1e-7 // equal angles are moved apart
			if widths[sample] > 1e-3 {
				tolerance = 1e-13
			}
			if rebuilt := compose(rows, theta); !(distance(rebuilt, matrices[sample]) < tolerance) {
				t.Fatalf("width %g: rebuilt %v from %v", widths[sample], rebuilt, matrices[sample])
			}
			for i, z := range lie.Complexes(compose(rows, make([]float64, g.N))) {
				if i%(g.N+1) == 0 {
					z--
				}
				if !(cmplx.Abs(z) < 1e-13) {
					t.Fatalf("width %g: the eigenvectors %v are not orthonormal", widths[sample], rows)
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
		l := make([]float64, 2*n*n)
		for i := range n {
			l[2*(i*n+(i+1)%n)] = 1
		}
		angles, _ := eigenOf(kernel.Available()[0], u(n), slices.Repeat([][]float64{l}, Width))
		for i, theta := 0, angles[0]; i < n-1; i++ {
			if !(math.Abs(theta[i+1]-theta[i]-2*math.Pi/float64(n)) < 1e-13) {
				t.Fatalf("a cycle of %d has the angles %v", n, theta)
			}
		}
	}
}
