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
	*spectral
	group   algebra
	target  action.OneMatrix
	table   *conditioner
	learner bool

	single, force      []float64 // of one sample
	polynomial, values []complex128
	vectors            matrix
	loaded             tiles
	preimage           []column
}

func newMatrixFlow(m *Model, b *builder) *matrixFlow {
	g, bl := m.Theory.Group, m.blocks()[0]
	f := &matrixFlow{spectral: newSpectral(newEigensystem(b.vector, g.Special, 1), bl), group: newAlgebra(g), target: action.OneMatrixOf(m.Theory), learner: b.learner}
	f.table, f.vectors, f.loaded, f.preimage = b.tabulated(bl, f.mirror), make(matrix, g.N*g.N), f.newTiles(f.Reals(), 1), make([]column, g.N)
	f.single, f.force, f.polynomial, f.values = make([]float64, g.N), make([]float64, g.N), make([]complex128, g.N+1), make([]complex128, g.N+1)
	return f
}

func (f *matrixFlow) reals() int                   { return f.Reals() }
func (f *matrixFlow) check(config []float64) error { return f.group.check(config) }

func (f *matrixFlow) angles(sample int) []float64 {
	for i := range f.single {
		f.single[i] = f.theta[i][sample]
	}
	return f.single
}

func (f *matrixFlow) store(config []float64, sample int, random stream) {
	f.group.haar(f.vectors, random)
	f.group.compose(lie.Complexes(config), f.vectors, f.angles(sample))
}

func (f *matrixFlow) load(configs [Width][]float64) {
	for sample, config := range configs {
		f.loaded.write(sample, config)
	}
	f.diagonalize(f.loaded)
}

func (f *matrixFlow) draw(random *[Width]stream) {
	for sample := range random {
		f.drawAngles(random[sample])
		for i, angle := range f.single {
			f.theta[i][sample] = angle
		}
	}
	f.canonical(f.Sort)
}

// drawAngles takes the angles of a Haar matrix in O(N²) steps (Killip and Nenciu,
// arXiv:math/0410034). They are the roots of Φ_N, where Φ_{k+1}(z) = z Φ_k(z) +
// a_k z^k Φ_k(1/z*)*, and the a_k are independent, with uniform phases and |a_k|²
// from Beta(1, N-k-1). The last has modulus 1, and is (-1)^N det U.
func (f *matrixFlow) drawAngles(random stream) {
	for found := false; !found; found = f.findRoots() {
		phi := f.polynomial // highest power first
		clear(phi)
		phi[0] = 1
		for k := range f.N {
			a := cmplx.Rect(1, 2*math.Pi*random.Float64())
			if k < f.N-1 {
				a = scale(math.Sqrt(-math.Expm1(-random.ExpFloat64()/float64(f.N-k-1))), a)
			} else if f.special {
				a = complex(float64(1-2*(f.N%2)), 0)
			}
			copy(f.values, phi)
			for i := range k + 1 {
				phi[i+1] += a * cmplx.Conj(f.values[k-i])
			}
		}
	}
}

// findRoots looks for N changes of sign in the real function exp(-iNθ/2) Φ_N(exp iθ) / √Φ_N(0),
// on finer and finer grids. Fewer than one draw in 10¹⁴ has roots closer than the finest.
func (f *matrixFlow) findRoots() bool {
	n, phase := f.N, cmplx.Conj(cmplx.Sqrt(f.polynomial[f.N]))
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
				f.single[count] = float64(i)
				count++
			}
			before = after
		}
		if count == n {
			for k, i := range f.single {
				a, b := i*spacing-math.Pi, (i+1)*spacing-math.Pi
				f.single[k] = root(value, a, b, value(a), value(b))
			}
			return true
		}
	}
	return false
}

// root finds where f, whose values fa and fb at a and b differ in sign, is zero (the Illinois method).
func root(f func(float64) float64, a, b, fa, fb float64) float64 {
	const mostSteps, rounding = 200, 1e-15 // of an angle
	for step := 0; step < mostSteps && fb != 0 && math.Abs(b-a) > rounding; step++ {
		x := b - fb*(b-a)/(fb-fa)
		if x == b {
			break
		}
		fx := f(x)
		if (fx < 0) != (fb < 0) {
			a, fa = b, fb
		} else {
			fa /= 2
		}
		b, fb = x, fx
	}
	return b
}

func (f *matrixFlow) base() (logQ [Width]float64) {
	clear(f.bar)
	return logQ
}

func (f *matrixFlow) forward() {
	if f.spectral.forward(f.table.values); f.learner {
		f.push(f.table.values, tiles{})
	}
}

func (f *matrixFlow) inverse() {
	f.spectral.inverse(f.table.values)
	copy(f.preimage, f.theta)
	f.spectral.forward(f.table.values)
	copy(f.theta, f.preimage)
}

func (f *matrixFlow) pull(weights [Width]float64) {
	for i := range f.bar {
		f.of(&f.bar[i]).weigh(weights)
	}
	f.spectral.pull(f.table.values, f.table.dValues)
}

func (f *matrixFlow) action(strength float64) (S [Width]float64) {
	for sample := range S {
		clear(f.force)
		S[sample] = f.target.Action(strength, f.angles(sample), f.force)
		for i, force := range f.force {
			f.bar[i][sample] += force
		}
	}
	return S
}
