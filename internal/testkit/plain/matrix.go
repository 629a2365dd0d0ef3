// Package plain is a slow, direct implementation of gauge fields in
// complex128, against which tests check the engine. Only tests import it.
package plain

import (
	"math"
	"math/cmplx"
	"math/rand/v2"

	"gonum.org/v1/gonum/cmplxs"
)

// A Matrix is square, and indexed by row and then column. Its exported methods
// return new matrices.
type Matrix [][]complex128

// NewMatrix returns the n×n matrix with the given elements.
func NewMatrix(n int, element func(i, j int) complex128) Matrix {
	m := Zero(n)
	for i := range m {
		for j := range m {
			m[i][j] = element(i, j)
		}
	}
	return m
}

// Zero returns the n×n zero matrix.
func Zero(n int) Matrix {
	m, elements := make(Matrix, n), make([]complex128, n*n)
	for i := range m {
		m[i] = elements[i*n : (i+1)*n]
	}
	return m
}

// Identity returns the n×n unit matrix.
func Identity(n int) Matrix {
	m := Zero(n)
	for i := range m {
		m[i][i] = 1
	}
	return m
}

// Add returns a + b.
func (a Matrix) Add(b Matrix) Matrix {
	return NewMatrix(len(a), func(i, j int) complex128 { return a[i][j] + b[i][j] })
}

// Sub returns a - b.
func (a Matrix) Sub(b Matrix) Matrix { return a.Add(b.Scale(-1)) }

// Scale returns s a.
func (a Matrix) Scale(s complex128) Matrix {
	return NewMatrix(len(a), func(i, j int) complex128 { return s * a[i][j] })
}

// Mul returns a b.
func (a Matrix) Mul(b Matrix) Matrix {
	c := Zero(len(a))
	c.setMul(a, b)
	return c
}

// setMul overwrites a with b c.
func (a Matrix) setMul(b, c Matrix) {
	for i, row := range a {
		clear(row)
		for k, x := range b[i] {
			cmplxs.AddScaled(row, x, c[k])
		}
	}
}

// setMulDagger overwrites a with b c†.
func (a Matrix) setMulDagger(b, c Matrix) {
	for i, row := range a {
		for j := range row {
			row[j] = cmplxs.Dot(c[j], b[i]) // which conjugates the first
		}
	}
}

// Dagger returns a†.
func (a Matrix) Dagger() Matrix {
	return NewMatrix(len(a), func(i, j int) complex128 { return cmplx.Conj(a[j][i]) })
}

// Trace returns tr a.
func (a Matrix) Trace() complex128 {
	var sum complex128
	for i := range a {
		sum += a[i][i]
	}
	return sum
}

// Det returns the determinant: the largest entry of the first row, times the determinant of its Schur complement.
func (a Matrix) Det() complex128 {
	if len(a) == 0 {
		return 1
	}
	k := cmplxs.MaxAbsIdx(a[0])
	pivot := a[0][k]
	if pivot == 0 {
		return 0
	}
	rest := NewMatrix(len(a)-1, func(i, j int) complex128 {
		if j >= k {
			j++
		}
		return a[i+1][j] - a[i+1][k]*a[0][j]/pivot
	})
	return complex(float64(1-2*(k%2)), 0) * pivot * rest.Det()
}

// Norm returns the Frobenius norm.
func (a Matrix) Norm() float64 { return math.Sqrt(real(a.Mul(a.Dagger()).Trace())) }

// Dot returns a·b = -2 Re tr ab, the scalar product of the algebra.
func (a Matrix) Dot(b Matrix) float64 { return -2 * real(a.Mul(b).Trace()) }

// TA projects on the algebra: it returns (a - a†)/2, less its trace part if special.
func (a Matrix) TA(special bool) Matrix {
	x := a.Sub(a.Dagger()).Scale(0.5)
	if special {
		x = x.Sub(Identity(len(a)).Scale(x.Trace() / complex(float64(len(a)), 0)))
	}
	return x
}

// Exp returns e^a, by its Taylor series after scaling, and then squaring.
func (a Matrix) Exp() Matrix {
	if a.Norm() > 1 && !math.IsInf(a.Norm(), 0) {
		root := a.Scale(0.5).Exp()
		return root.Mul(root)
	}
	sum, term := Identity(len(a)), Identity(len(a))
	for k := 1.0; term.Norm() > 1e-20 && k < 30; k++ {
		term = term.Mul(a).Scale(complex(1/k, 0))
		sum = sum.Add(term)
	}
	return sum
}

// Generators returns an anti-Hermitian basis of su(n) if special, else of
// u(n), with tr T^a T^b = -δ/2.
func Generators(n int, special bool) []Matrix {
	var list []Matrix
	add := func(t Matrix) { list = append(list, t.Scale(complex(1/math.Sqrt(t.Dot(t)), 0))) }
	for k := 1; k < n; k++ {
		diagonal := Zero(n)
		for j := range k {
			for _, z := range []complex128{1i, 1} {
				t := Zero(n)
				t[j][k], t[k][j] = z, -cmplx.Conj(z)
				add(t)
			}
			diagonal[j][j] = 1i
			diagonal[k][k] -= 1i
		}
		add(diagonal)
	}
	if !special {
		add(Identity(n).Scale(1i))
	}
	return list
}

// HaarMatrix draws from the Haar measure of SU(n) if special, else of U(n).
func HaarMatrix(n int, special bool, rng *rand.Rand) Matrix {
	u := NewMatrix(n, func(_, _ int) complex128 { return complex(rng.NormFloat64(), rng.NormFloat64()) })
	for i, row := range u { // Gram-Schmidt
		for _, above := range u[:i] {
			cmplxs.AddScaled(row, -cmplxs.Dot(above, row), above)
		}
		cmplxs.ScaleReal(1/cmplxs.Norm(row, 2), row)
	}
	if special {
		cmplxs.Scale(1/u.Det(), u[0])
	}
	return u
}
