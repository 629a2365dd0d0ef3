// Package lie describes the gauge groups, and does the plain complex arithmetic on one matrix that
// several packages need. The generator of the kernels imports it too.
package lie

import (
	"fmt"
	"math"
)

// A Group is SU(N) if Special, else U(N).
//
// A matrix is stored by rows, each entry as its real and imaginary part. SU(2)
// stores only the first row of [[a, b], [-b*, a*]], a form that sums and real
// multiples keep.
//
// An element Σ p_a T^a of the algebra is stored as its coordinates p_a, with
// tr T^a T^b = -δ/2. For each entry i < j, column by column, two generators
// make X_ij = (p + iq)/2. The diagonal ones follow: i diag(1, ..., 1, -k, 0, ...)
// normalised, for k from 1 to N-1, and for U(N) a multiple of the unit matrix.
type Group struct {
	N       int
	Special bool
}

// String returns the name, such as "SU(3)" or "U(1)".
func (g Group) String() string {
	if g.Special {
		return fmt.Sprintf("SU(%d)", g.N)
	}
	return fmt.Sprintf("U(%d)", g.N)
}

// Rows is the number of rows of a matrix that are stored.
func (g Group) Rows() int {
	if g == (Group{2, true}) {
		return 1
	}
	return g.N
}

// Reals is the number of reals in a stored matrix.
func (g Group) Reals() int { return 2 * g.N * g.Rows() }

// Generators is the dimension of the algebra.
func (g Group) Generators() int {
	if g.Special {
		return g.N*g.N - 1
	}
	return g.N * g.N
}

// HasHeatbath reports whether a link can be drawn exactly: U(1) directly, and SU(N) by its subgroups SU(2).
func (g Group) HasHeatbath() bool { return g.Special || g.N == 1 }

// Specialised reports whether the group has generated kernels of its own for everything: U(1), SU(2) and SU(3).
func (g Group) Specialised() bool { return g.N == 1 || g.Special && g.N <= 3 }

// Pair is the first of the two coordinates of entry i < j.
func (Group) Pair(i, j int) int { return 2 * (j*(j-1)/2 + i) }

// Cartan is entry j of the diagonal generator c, over i.
func (g Group) Cartan(c, j int) float64 {
	if c == g.N-1 {
		return math.Sqrt(0.5 / float64(g.N))
	}
	norm := 1 / math.Sqrt(float64(2*(c+1)*(c+2)))
	switch {
	case j <= c:
		return norm
	case j == c+1:
		return -float64(c+1) * norm
	}
	return 0
}
