package kernel

import (
	"math/cmplx"

	"latflow/internal/lie"
)

// Unitarize is a0 = a1 after Gram-Schmidt on its rows; for SU(N) the last row
// then takes the phase that makes the determinant 1. a0 may be a1.
func (u *Unit) Unitarize() Kernel {
	if u.Specialised() {
		return u.kernel("unitarize", u.N)
	}
	m, lu := make([]complex128, u.N*u.N), make([]complex128, u.N*u.N)
	return func(op *Op, n int) {
		for i := range n {
			to := op.Arg[0].Tile(i, u.Reals()*u.Lanes)
			for l := range u.Lanes {
				u.gather(m, op.Arg[1], i, l)
				for start := 0; start < len(m); start += u.N {
					lie.Orthogonalize(m[start:][:u.N], m[:start])
					lie.Normalize(m[start:][:u.N])
				}
				if u.Special {
					copy(lu, m)
					phase := cmplx.Conj(lie.Eliminate(lu, u.N, nil))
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
				to[l] = cmplx.Phase(lie.Eliminate(m, u.N, nil))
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
