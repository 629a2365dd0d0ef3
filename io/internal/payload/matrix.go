package payload

import (
	"math"
	"math/cmplx"

	"latflow/internal/lie"
)

// roughly is how well links that were made in single precision keep to their group.
const roughly = 1e-4

// matrices does the algebra of N×N row-major links, with one goroutine's scratch.
type matrices struct {
	n        int
	lu, last []complex128
}

func newMatrices(n int) matrices {
	return matrices{n, make([]complex128, n*n), make([]complex128, n)}
}

// dot is a·conj(b).
func dot(a, b complex128) complex128 {
	return complex(real(a)*real(b)+imag(a)*imag(b), imag(a)*real(b)-real(a)*imag(b))
}

// larger is a quick max that takes NaN, which finite links give only by
// overflow, for infinity.
func larger(a, b float64) float64 {
	if b <= a {
		return a
	}
	if math.IsNaN(b) {
		return math.Inf(1)
	}
	return b
}

func (m matrices) det(u []complex128) complex128 {
	if m.n == 2 {
		return u[0]*u[3] - u[1]*u[2]
	}
	copy(m.lu, u)
	return lie.Eliminate(m.lu, m.n, nil)
}

// lastRow returns, in scratch, the row that completes the first N-1 rows of u
// to a matrix of SU(N): the conjugates of its cofactors.
func (m matrices) lastRow(u []complex128) []complex128 {
	n, x := m.n, m.last
	switch n {
	case 2:
		x[0], x[1] = -cmplx.Conj(u[1]), cmplx.Conj(u[0])
		return x
	case 3:
		lie.Cross(x, u, u[3:])
		return x
	}
	// Whatever the last row of A, its cofactors are det A times the solution of
	// A x = e_N. A unit vector in the shortest column keeps A well conditioned.
	shortest, least := 0, math.Inf(1)
	for j := range n {
		var norm float64
		for i := range n - 1 {
			norm += lie.Abs2(u[i*n+j])
		}
		if norm < least {
			shortest, least = j, norm
		}
	}
	clear(m.lu[copy(m.lu, u[:n*(n-1)]):])
	m.lu[n*(n-1)+shortest] = 1
	clear(x)
	x[n-1] = 1
	det := lie.Eliminate(m.lu, n, x)
	if det == 0 {
		clear(x)
		return x
	}
	for i := n - 1; i >= 0; i-- {
		for j := i + 1; j < n; j++ {
			x[i] -= m.lu[i*n+j] * x[j]
		}
		x[i] /= m.lu[i*n+i]
	}
	for i := range x {
		x[i] = cmplx.Conj(det * x[i])
	}
	return x
}

// expand rebuilds u from N²-1 parameters. For SU(2) they are arg u00 and u01;
// for SU(3) they are u01, u02, u10, arg u00 and arg u20.
func (m matrices) expand(u []complex128, p []float64) {
	unit := func(rest, phase float64) complex128 { return cmplx.Rect(math.Sqrt(max(1-rest, 0)), phase) }
	if m.n == 2 {
		u[1] = complex(p[1], p[2])
		u[0] = unit(lie.Abs2(u[1]), p[0])
		copy(u[2:], m.lastRow(u))
		return
	}
	u[1], u[2], u[3] = complex(p[0], p[1]), complex(p[2], p[3]), complex(p[4], p[5])
	rest := lie.Abs2(u[1]) + lie.Abs2(u[2])
	u[0] = unit(rest, p[6])
	// Row 1 is orthogonal to row 0, and conj(u20) = u01 u12 - u02 u11. That
	// leaves a diagonal link undetermined; its writer means the identity.
	u[4], u[5] = 1, 0
	if rest > 0 {
		c, d := cmplx.Conj(unit(lie.Abs2(u[0])+lie.Abs2(u[3]), p[7])), dot(u[3], u[0])
		u[4] = (-dot(c, u[2]) - d*u[1]) * complex(1/rest, 0)
		u[5] = (dot(c, u[1]) - d*u[2]) * complex(1/rest, 0)
	}
	copy(u[6:], m.lastRow(u))
}

func (m matrices) transpose(us []complex128) {
	for n := m.n; len(us) > 0; us = us[n*n:] {
		for i := range n {
			for j := range i {
				us[i*n+j], us[j*n+i] = us[j*n+i], us[i*n+j]
			}
		}
	}
}

// deviations returns, over the links in us, the largest squared modulus of an
// element of U U† - 1 and, if special, of det U - 1.
func (m matrices) deviations(us []complex128, special bool) (unitarity, det float64) {
	n := m.n
	switch {
	case n == 1:
		return deviationsU1(us), 0
	case n == 2 && special:
		return deviationsSU2(us)
	case n == 3 && special:
		return deviationsSU3(us)
	}
	for ; len(us) > 0; us = us[n*n:] {
		for i := range n {
			for j := range i + 1 {
				s := lie.Dot(us[i*n:][:n], us[j*n:])
				if i == j {
					s--
				}
				unitarity = larger(unitarity, lie.Abs2(s))
			}
		}
		if special {
			det = larger(det, lie.Abs2(m.det(us[:n*n])-1))
		}
	}
	return unitarity, det
}

func deviationsU1(us []complex128) (unitarity float64) {
	for _, u := range us {
		d := lie.Abs2(u) - 1
		unitarity = larger(unitarity, d*d)
	}
	return unitarity
}

func deviationsSU2(us []complex128) (unitarity, det float64) {
	for ; len(us) >= 4; us = us[4:] {
		u := (*[4]complex128)(us)
		d, e := lie.Abs2(u[0])+lie.Abs2(u[1])-1, lie.Abs2(u[2])+lie.Abs2(u[3])-1
		unitarity = larger(larger(larger(unitarity, d*d), e*e), lie.Abs2(dot(u[0], u[2])+dot(u[1], u[3])))
		det = larger(det, lie.Abs2(u[0]*u[3]-u[1]*u[2]-1))
	}
	return unitarity, det
}

func deviationsSU3(us []complex128) (unitarity, det float64) {
	for ; len(us) >= 9; us = us[9:] {
		u := (*[9]complex128)(us)
		d := lie.Abs2(u[0]) + lie.Abs2(u[1]) + lie.Abs2(u[2]) - 1
		unitarity = larger(unitarity, d*d)
		unitarity = larger(unitarity, lie.Abs2(dot(u[0], u[3])+dot(u[1], u[4])+dot(u[2], u[5])))
		d = lie.Abs2(u[3]) + lie.Abs2(u[4]) + lie.Abs2(u[5]) - 1
		unitarity = larger(unitarity, d*d)
		unitarity = larger(unitarity, lie.Abs2(dot(u[0], u[6])+dot(u[1], u[7])+dot(u[2], u[8])))
		d = lie.Abs2(u[6]) + lie.Abs2(u[7]) + lie.Abs2(u[8]) - 1
		unitarity = larger(unitarity, d*d)
		unitarity = larger(unitarity, lie.Abs2(dot(u[3], u[6])+dot(u[4], u[7])+dot(u[5], u[8])))
		det = larger(det, lie.Abs2(u[6]*(u[1]*u[5]-u[2]*u[4])+u[7]*(u[2]*u[3]-u[0]*u[5])+u[8]*(u[0]*u[4]-u[1]*u[3])-1))
	}
	return unitarity, det
}

// AreSpecial reports whether the N×N links in reals have determinant 1, to
// single precision. It passes over the zeros of open boundaries.
func AreSpecial(reals []float64, n int) bool {
	m := newMatrices(n)
	for us := lie.Complexes(reals); len(us) > 0; us = us[n*n:] {
		if u := us[:n*n]; !isZero(u) && !(cmplx.Abs(m.det(u)-1) < roughly) {
			return false
		}
	}
	return true
}
