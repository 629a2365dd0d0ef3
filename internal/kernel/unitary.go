package kernel

import (
	"math"
	"math/cmplx"
)

// Unitarize is a0 = a1 after Gram-Schmidt on its rows; for SU(N) the last row
// then takes the phase that makes the determinant 1. a0 may be a1.
func (u *Unit) Unitarize() Kernel {
	if u.specialised() {
		return u.kernel("unitarize", u.N)
	}
	m, lu := make([]complex128, u.N*u.N), make([]complex128, u.N*u.N)
	return func(op *Op, n int) {
		for i := range n {
			to := op.Arg[0].Tile(i, u.Reals()*u.Lanes)
			for l := range u.Lanes {
				u.gather(m, op.Arg[1], i, l)
				gramSchmidt(m, u.N)
				if u.Special {
					copy(lu, m)
					phase := cmplx.Conj(determinant(lu, u.N))
					for e := len(m) - u.N; e < len(m); e++ {
						m[e] *= phase
					}
				}
				for e, z := range m {
					to[2*e*u.Lanes+l], to[(2*e+1)*u.Lanes+l] = real(z), imag(z)
				}
			}
		}
	}
}

// Angle is the real a0 = arg det a1 for a1 in U(N).
func (u *Unit) Angle() Kernel {
	if u.N == 1 {
		return u.kernel("angle")
	}
	m := make([]complex128, u.N*u.N)
	return func(op *Op, n int) {
		for i := range n {
			to := op.Arg[0].Tile(i, u.Lanes)
			for l := range to {
				u.gather(m, op.Arg[1], i, l)
				to[l] = cmplx.Phase(determinant(m, u.N))
			}
		}
	}
}

func (u *Unit) gather(m []complex128, from *Operand, i, lane int) {
	tile := from.Tile(i, u.Reals()*u.Lanes)
	for e := range m {
		m[e] = complex(tile[2*e*u.Lanes+lane], tile[(2*e+1)*u.Lanes+lane])
	}
}

func gramSchmidt(m []complex128, n int) {
	for i := range n {
		row := m[i*n : (i+1)*n]
		for k := range i {
			earlier := m[k*n : (k+1)*n]
			var overlap complex128
			for j, z := range row {
				overlap += cmplx.Conj(earlier[j]) * z
			}
			for j := range row {
				row[j] -= overlap * earlier[j]
			}
		}
		var norm float64
		for _, z := range row {
			norm += modulus2(z)
		}
		inverse := complex(1/math.Sqrt(norm), 0)
		for j := range row {
			row[j] *= inverse
		}
	}
}

func modulus2(z complex128) float64 { return real(z)*real(z) + imag(z)*imag(z) }

// determinant eliminates with row pivoting, and destroys m.
func determinant(m []complex128, n int) complex128 {
	det := complex(1, 0)
	for k := range n {
		pivot := k
		for i := k + 1; i < n; i++ {
			if modulus2(m[i*n+k]) > modulus2(m[pivot*n+k]) {
				pivot = i
			}
		}
		if pivot != k {
			det = -det
			for j := k; j < n; j++ {
				m[k*n+j], m[pivot*n+j] = m[pivot*n+j], m[k*n+j]
			}
		}
		det *= m[k*n+k]
		inverse := 1 / m[k*n+k]
		for i := k + 1; i < n; i++ {
			factor := m[i*n+k] * inverse
			for j := k + 1; j < n; j++ {
				m[i*n+j] -= factor * m[k*n+j]
			}
		}
	}
	return det
}
