package lie

import (
	"math"
	"math/cmplx"
	"unsafe"
)

// Complexes views pairs of reals as complex numbers.
func Complexes(xs []float64) []complex128 {
	return unsafe.Slice((*complex128)(unsafe.Pointer(unsafe.SliceData(xs))), len(xs)/2)
}

// Abs2 is |z|².
func Abs2(z complex128) float64 { return real(z)*real(z) + imag(z)*imag(z) }

// Dot returns Σ a b*, which for matrices is tr a b†.
func Dot(a, b []complex128) (sum complex128) {
	for i, x := range a {
		sum += x * cmplx.Conj(b[i])
	}
	return sum
}

// Normalize scales v to length 1.
func Normalize(v []complex128) {
	s := 1 / math.Sqrt(real(Dot(v, v)))
	for i, z := range v {
		v[i] = complex(s*real(z), s*imag(z))
	}
}

// Orthogonalize takes from v its part along each of some orthonormal rows in turn (Gram-Schmidt).
func Orthogonalize(v, rows []complex128) {
	for ; len(rows) > 0; rows = rows[len(v):] {
		overlap := Dot(v, rows)
		for j := range v {
			v[j] -= overlap * rows[j]
		}
	}
}

// Cross sets c = (a × b)*, the row that completes two orthonormal rows to a matrix of SU(3).
func Cross(c, a, b []complex128) {
	x, y := (*[3]complex128)(a), (*[3]complex128)(b)
	*(*[3]complex128)(c) = [3]complex128{cmplx.Conj(x[1]*y[2] - x[2]*y[1]), cmplx.Conj(x[2]*y[0] - x[0]*y[2]), cmplx.Conj(x[0]*y[1] - x[1]*y[0])}
}

// Eliminate returns the determinant of the n×n matrix a, stored by rows. It pivots by rows, and leaves the upper
// triangular factor in a unless that is singular. The entries of the right-hand side b, if any, follow the rows.
func Eliminate(a []complex128, n int, b []complex128) complex128 {
	det := complex(1, 0)
	for k := range n {
		p := k
		for i := k + 1; i < n; i++ {
			if Abs2(a[i*n+k]) > Abs2(a[p*n+k]) {
				p = i
			}
		}
		if a[p*n+k] == 0 {
			return 0
		}
		if p != k {
			det = -det
			for j := k; j < n; j++ {
				a[k*n+j], a[p*n+j] = a[p*n+j], a[k*n+j]
			}
			if b != nil {
				b[k], b[p] = b[p], b[k]
			}
		}
		det *= a[k*n+k]
		inverse := 1 / a[k*n+k]
		for i := k + 1; i < n; i++ {
			factor := a[i*n+k] * inverse
			for j := k + 1; j < n; j++ {
				a[i*n+j] -= factor * a[k*n+j]
			}
			if b != nil {
				b[i] -= factor * b[k]
			}
		}
	}
	return det
}
