package coupling

import (
	"math"
	"math/cmplx"

	"latflow/internal/lie"
)

// eigen writes a unitary l as rows† diag(exp iθ) rows, with θ in the canonical
// cell, and overwrites l. N = 2 takes one plane rotation, N = 3 a cubic and one
// rotation, and larger N Jacobi's sweeps. Rows is unitary even if eigenvalues are equal.
func (g *algebra) eigen(theta []float64, rows, l matrix) {
	n := g.N
	g.identity(rows)
	switch n {
	case 1:
	case 2:
		g.jacobi(rows, l, 0, 1)
	case 3:
		isolate(rows, l)
		g.rotate(l, rows)
		g.jacobi(rows, l, 1, 2)
	default:
		const mostSweeps, rounding = 50, 1e-28 // the squared size of a pair of entries that are 0 but for rounding
		for sweep, rotated := 0, true; rotated && sweep < mostSweeps; sweep++ {
			rotated = false
			for j := range n {
				for i := range j {
					if lie.Abs2(l[i*n+j])+lie.Abs2(l[j*n+i]) > rounding {
						g.jacobi(rows, l, i, j)
						rotated = true
					}
				}
			}
		}
	}
	for i := range theta {
		theta[i] = cmplx.Phase(l[i*(n+1)])
	}
	g.canonical(theta, rows)
}

// Numbers under these count as 0. They are far below rounding, and their square or cube does not underflow.
const tinySquare, tinyCube = 1e-100, 1e-60

// axis returns a unit c for which c² z is real and not negative.
func axis(z complex128) complex128 {
	size := math.Sqrt(lie.Abs2(z))
	c := complex(size+real(z), -imag(z))
	if real(z) < 0 {
		c = complex(-imag(z), size-real(z))
	}
	if size < tinySquare {
		return 1
	}
	return scale(1/math.Sqrt(lie.Abs2(c)), c)
}

// jacobi rotates the normal matrix l, and rows, in the plane i, j. The rotation
// diagonalises the Hermitian part of the 2×2 block along the line through its eigenvalues.
func (g *algebra) jacobi(rows, l matrix, i, j int) {
	n := g.N
	d, upper, lower := scale(0.5, l[i*n+i]-l[j*n+j]), l[i*n+j], l[j*n+i]
	phase := axis(d*d + upper*lower)
	z, off := real(phase*d), scale(0.5, phase*upper+cmplx.Conj(phase*lower))
	if lie.Abs2(off) < tinySquare {
		return
	}
	t := scale(1/(z+math.Copysign(math.Sqrt(z*z+lie.Abs2(off)), z)), off)
	cos := 1 / math.Sqrt(1+lie.Abs2(t))
	sin := scale(cos, t)
	for _, m := range [2]matrix{rows, l} {
		a, b := m[i*n:][:n], m[j*n:][:n]
		for k, x := range a {
			a[k], b[k] = scale(cos, x)+sin*b[k], scale(cos, b[k])-cmplx.Conj(sin)*x
		}
	}
	for k := 0; k < len(l); k += n {
		x, y := l[k+i], l[k+j]
		l[k+i], l[k+j] = scale(cos, x)+cmplx.Conj(sin)*y, scale(cos, y)-sin*x
	}
}

// isolate makes the first of the rows, which hold the identity, a left
// eigenvector of the normal 3×3 matrix l. It takes the traceless Hermitian part h
// of l along the longest axis of its eigenvalues. The eigenvalue of h that is largest
// in size is far from the others, on the scale of h, however close all three are.
func isolate(rows, l matrix) {
	mean := scale(1.0/3, l[0]+l[4]+l[8])
	m0, m1, m2 := l[0]-mean, l[4]-mean, l[8]-mean
	phase := axis(m0*m0 + m1*m1 + m2*m2 + 2*(l[1]*l[3]+l[2]*l[6]+l[5]*l[7]))
	a, b := real(phase*m0), real(phase*m1)
	c := -a - b
	hermitian := func(upper, lower complex128) complex128 { return scale(0.5, phase*upper+cmplx.Conj(phase*lower)) }
	x, y, z := hermitian(l[1], l[3]), hermitian(l[2], l[6]), hermitian(l[5], l[7])
	p := (a*a+b*b+c*c)/6 + (lie.Abs2(x)+lie.Abs2(y)+lie.Abs2(z))/3
	if p < tinyCube {
		return
	}
	det := a*b*c + 2*real(x*z*cmplx.Conj(y)) - a*lie.Abs2(z) - b*lie.Abs2(y) - c*lie.Abs2(x)
	size := math.Sqrt(p)
	value := math.Copysign(2*size*trisect(math.Abs(det)/(2*p*size)), det)
	a, b, c = a-value, b-value, c-value
	h := [9]complex128{complex(a, 0), x, y, cmplx.Conj(x), complex(b, 0), z, cmplx.Conj(y), cmplx.Conj(z), complex(c, 0)}
	// The eigenvector is orthogonal to the rows of h - value. The largest minor picks two.
	first, second := h[3:6], h[6:]
	if m0, m1, m2 := b*c-lie.Abs2(z), a*c-lie.Abs2(y), a*b-lie.Abs2(x); m1 > m0 && m1 >= m2 {
		first = h[:3]
	} else if m2 > m0 {
		second = h[:3]
	}
	lie.Cross(rows, first, second)
	lie.Normalize(rows[:3])
	copy(rows[3:], first)
	lie.Normalize(rows[3:6])
	lie.Cross(rows[6:], rows, rows[3:])
}

// trisect returns cos(arccos(r)/3) for r in [0, 1], by Newton's method on 4c³ - 3c = r.
func trisect(r float64) float64 {
	c := 0.8660254 + r*(0.1618-0.0278*r) // a parabola through the ends, so near that three steps suffice
	for range 3 {
		c = (8*c*c*c + r) / (12*c*c - 3)
	}
	return c
}

// canonical orders angles in [-π, π], and any rows with them, so that
// θ_1 < ... < θ_N < θ_1 + 2π, for SU(N) with sum 0. It moves equal angles
// slightly apart, which keeps the ratio of Haar densities and its gradient finite.
func (g *algebra) canonical(theta []float64, rows matrix) {
	n := g.N
	if n == 1 {
		return
	}
	order := func() (sum float64) {
		for j := range theta {
			sum += theta[j]
			for i := j; i > 0 && theta[i] < theta[i-1]; i-- {
				theta[i], theta[i-1] = theta[i-1], theta[i]
				for k := i * n; rows != nil && k < (i+1)*n; k++ {
					rows[k], rows[k-n] = rows[k-n], rows[k]
				}
			}
		}
		return sum
	}
	sum := order()
	if g.Special {
		turns := math.Round(sum / (2 * math.Pi))
		for i := range theta {
			if float64(i) < -turns {
				theta[i] += 2 * math.Pi
			} else if float64(n-i) <= turns {
				theta[i] -= 2 * math.Pi
			}
		}
		order()
		centre(theta)
		sum = 0
	}
	const least = 1e-8 // gap
	gap := theta[0] + 2*math.Pi - theta[n-1]
	for i := range n - 1 {
		gap = min(gap, theta[i+1]-theta[i])
	}
	for i := 0; gap < least && i < n; i++ {
		even := (sum + math.Pi*float64(2*i+1-n)) / float64(n)
		theta[i] += least * float64(n) / (2 * math.Pi) * (even - theta[i])
	}
}
