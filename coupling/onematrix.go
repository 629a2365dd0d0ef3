package coupling

import (
	"math"
	"math/cmplx"

	"latflow/action"
	"latflow/internal/lie"
)

// A matrixFlow moves the eigen-angles of one matrix. Its eigenvectors are
// Haar-distributed before and after, and are drawn only to store the matrix.
type matrixFlow struct {
	algebra
	target action.OneMatrix
	table  *conditioner
	kernel *spectral

	theta, force       []float64 // force is nil but for a learner
	polynomial, values []complex128
	u, rows            matrix
}

func newMatrixFlow(m *Model, b *builder) *matrixFlow {
	g, bl := m.Theory.Group, m.blocks()[0]
	f := &matrixFlow{algebra: newAlgebra(g), target: action.OneMatrixOf(m.Theory), kernel: newSpectral(g, bl), theta: make([]float64, g.N)}
	f.table, f.u, f.rows = b.table(bl, f.kernel.mirror), f.matrix(), f.matrix()
	f.polynomial, f.values = make([]complex128, g.N+1), make([]complex128, g.N+1)
	if b.learner {
		f.force = make([]float64, g.N)
	}
	return f
}

func (f *matrixFlow) reals() int        { return 2 * len(f.u) }
func (f *matrixFlow) angles() []float64 { return f.theta }

func (f *matrixFlow) store(config []float64, random stream) {
	f.haar(f.rows, random)
	for i, angle := range f.theta {
		f.values[i] = cmplx.Rect(1, angle)
	}
	f.compose(f.u, f.rows, f.values[:f.N])
	copy(lie.Complexes(config), f.u)
}

func (f *matrixFlow) load(config []float64) {
	copy(f.u, lie.Complexes(config))
	f.eigen(f.theta, f.rows, f.u)
}

// draw takes the angles of a Haar matrix in O(N²) steps (Killip and Nenciu,
// arXiv:math/0410034). They are the roots of Φ_N, where Φ_{k+1}(z) = z Φ_k(z) +
// a_k z^k Φ_k(1/z*)*, and the a_k are independent, with uniform phases and |a_k|²
// from Beta(1, N-k-1). The last has modulus 1, and is (-1)^N det U.
func (f *matrixFlow) draw(random stream) {
	for found := false; !found; found = f.findRoots() {
		phi := f.polynomial // highest power first
		clear(phi)
		phi[0] = 1
		for k := range f.N {
			a := cmplx.Rect(1, 2*math.Pi*random.Float64())
			if k < f.N-1 {
				a = scale(math.Sqrt(-math.Expm1(-random.ExpFloat64()/float64(f.N-k-1))), a)
			} else if f.Special {
				a = complex(float64(1-2*(f.N%2)), 0)
			}
			copy(f.values, phi)
			for i := range k + 1 {
				phi[i+1] += a * cmplx.Conj(f.values[k-i])
			}
		}
	}
	f.canonical(f.theta, nil)
}

// findRoots looks for N changes of sign in the real function exp(-iNθ/2) Φ_N(exp iθ) / √Φ_N(0),
// on finer and finer grids. Fewer than one draw in 10¹⁴ has roots closer than the finest.
func (f *matrixFlow) findRoots() bool {
	n, phase := f.N, axis(f.polynomial[f.N])
	value := func(angle float64) float64 {
		// The polynomial's second half is the mirror image of its first.
		half := cmplx.Rect(1, angle/2)
		z, sum := half*half, complex(0, 0)
		for _, c := range f.polynomial[:(n+1)/2] {
			sum = sum*z + c
		}
		if n%2 == 1 {
			return real(phase * sum * half)
		}
		return real(phase * (sum*z + scale(0.5, f.polynomial[n/2])))
	}
	const coarsest, finest = 4, 1 << 20 // points for each root
	for points := coarsest * n; points <= finest*n; points *= 2 {
		count, spacing := 0, 2*math.Pi/float64(points)
		for i, before := 0, value(-math.Pi); i < points && count < n; i++ {
			after := value(float64(i+1)*spacing - math.Pi)
			if (before < 0) != (after < 0) {
				f.theta[count] = float64(i)
				count++
			}
			before = after
		}
		if count == n {
			for k, i := range f.theta {
				a, b := i*spacing-math.Pi, (i+1)*spacing-math.Pi
				f.theta[k] = root(value, a, b, value(a), value(b))
			}
			return true
		}
	}
	return false
}

func (f *matrixFlow) base() float64 {
	clear(f.force)
	return 0
}

func (f *matrixFlow) forward() float64 {
	logDet := f.kernel.forward(f.theta, f.table.values)
	copy(f.theta, f.kernel.theta)
	if f.force != nil {
		f.kernel.push(f.force, f.table.values, nil)
	}
	return logDet
}

func (f *matrixFlow) inverse() float64 { return f.kernel.inverse(f.theta, f.table.values) }

func (f *matrixFlow) pull() { f.kernel.pull(f.force, f.table.values, f.table.dValues) }

func (f *matrixFlow) action(strength float64) float64 {
	return f.target.Action(strength, f.theta, f.force)
}
