// Package luscher is the continuous flow dU/dt = -(∂S̃) U, for t from 0 to 1, with
// S̃ = Σ_i c_i(t) W_i a sum of Wilson-loop terms. Along it, d log q/dt = ΔS̃.
package luscher

import (
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/mat"

	"latflow/action/loop"
	"latflow/fields"
)

// A Model is the terms of S̃ and their coefficients. It serves any lattice that the terms fit.
type Model struct {
	Algebra loop.Algebra
	Terms   []loop.Term
	// Theta[i][k] is the coefficient in c_i(t) of P_k(2t - 1), a Legendre polynomial, or of the k-th B-spline.
	Theta  [][]float64
	Spline bool
}

// NewModel returns the identity flow with the given terms and number of polynomials.
func NewModel(a loop.Algebra, terms []loop.Term, timeTerms int) *Model {
	m := &Model{Algebra: a, Terms: terms, Theta: make([][]float64, len(terms))}
	for i := range m.Theta {
		m.Theta[i] = make([]float64, timeTerms)
	}
	return m
}

// Group is the gauge group.
func (m *Model) Group() fields.Group { return fields.Group{N: m.Algebra.N, Special: m.Algebra.Special} }

// MinExtent is the least extent of a lattice that the terms fit. Their Laplacians span no more.
func (m *Model) MinExtent() int { return loop.MinExtent(m.Terms) }

// Clone returns a model with its own Theta.
func (m *Model) Clone() *Model {
	clone := *m
	clone.Theta = make([][]float64, len(m.Theta))
	for i, theta := range m.Theta {
		clone.Theta[i] = slices.Clone(theta)
	}
	return &clone
}

// Subset returns the model of the terms with the given indices.
func (m *Model) Subset(indices []int) *Model {
	subset := &Model{Algebra: m.Algebra, Spline: m.Spline}
	for _, i := range indices {
		subset.Terms, subset.Theta = append(subset.Terms, m.Terms[i]), append(subset.Theta, slices.Clone(m.Theta[i]))
	}
	return subset
}

// Expansion returns Lüscher's own flow for the Wilson action: the power series in t
// that the basis holds, rewritten in at least as many Legendre polynomials as it needs.
func Expansion(basis *loop.Basis, beta float64, timeTerms int) (*Model, error) {
	series, err := basis.Expansion(beta)
	if err != nil {
		return nil, err
	}
	m := NewModel(basis.Algebra, basis.Terms, max(timeTerms, len(series)))
	for n, c := range series {
		// t^n = Σ_k (2k + 1) n!² / ((n - k)! (n + k + 1)!) P_k(2t - 1)
		ratio := 1 / float64(n+1)
		for k := 0; k <= n; k++ {
			for i := range c {
				m.Theta[i][k] += c[i] * float64(2*k+1) * ratio
			}
			ratio *= float64(n-k) / float64(n+k+2)
		}
	}
	return m, nil
}

// PlaquetteOnly reports whether the flow is that of the Wilson action, at some speed.
func (m *Model) PlaquetteOnly() bool {
	return len(m.Terms) == 1 && m.Terms[0].String() == m.Algebra.Plaquette().String()
}

// EulerSize is the ε for which U ← exp(ε ∂ Σ Re tr P) U is an Euler step between two times, if the model is PlaquetteOnly.
func (m *Model) EulerSize(from, to float64) float64 {
	var c [1]float64
	m.Coefficients((from+to)/2, c[:])
	return -2 * c[0] * (to - from)
}

// TimeTerms is the number of parameters of each term.
func (m *Model) TimeTerms() int { return len(m.Theta[0]) }

// TimeBasis fills p with the functions of time that multiply a term's parameters.
func (m *Model) TimeBasis(t float64, p []float64) {
	if m.Spline {
		splines(t, p)
	} else {
		legendre(2*t-1, p)
	}
}

// Coefficients fills c with the c_i(t).
func (m *Model) Coefficients(t float64, c []float64) {
	var room [16]float64
	p := slices.Grow(room[:0], m.TimeTerms())[:m.TimeTerms()]
	m.TimeBasis(t, p)
	for i, theta := range m.Theta {
		c[i] = floats.Dot(theta, p)
	}
}

func legendre(x float64, p []float64) {
	previous, current := 0.0, 1.0
	for k := range p {
		p[k] = current
		n := float64(k)
		previous, current = current, ((2*n+1)*x*current-n*previous)/(n+1)
	}
}

// splines are the B-splines on equally spaced knots in [0, 1], of which the first is 1 at t = 0 and the
// last at t = 1. They are cubic or, if there are fewer than four, of the highest degree that allows.
func splines(t float64, p []float64) {
	degree := min(3, len(p)-1)
	intervals := len(p) - degree
	knot := func(i int) float64 { return float64(min(max(i-degree, 0), intervals)) / float64(intervals) }
	last := degree + min(max(int(t*float64(intervals)), 0), intervals-1) // of the splines that reach t
	clear(p)
	p[last] = 1
	for d := 1; d <= degree; d++ { // the Cox-de Boor recursion
		for i := last - d + 1; i <= last; i++ {
			rise := (t - knot(i)) / (knot(i+d) - knot(i))
			p[i-1] += (1 - rise) * p[i]
			p[i] *= rise
		}
	}
}

// Quadrature returns n Gauss nodes in [0, 1], in rising order, and their weights.
func Quadrature(n int) (nodes, weights []float64) {
	nodes, weights = make([]float64, n), make([]float64, n)
	quad.Legendre{}.FixedLocations(nodes, weights, 0, 1)
	slices.Sort(nodes) // the weights are symmetric
	return nodes, weights
}

// Adopt gives each term the coefficient that it has in another model, or 0, in m's own functions
// of time. The other model's coupling may differ: stretch is the ratio of m's to it. Both flows pass
// through the same distributions exp(-tS), so c(t) = stretch · c_other(stretch · t), which is held
// at its last value where the other flow has ended.
func (m *Model) Adopt(other *Model, stretch float64) error {
	const nodes = 64 // times at which the two are matched
	times, _ := Quadrature(nodes)
	p, c := mat.NewDense(nodes, m.TimeTerms(), nil), mat.NewDense(nodes, len(other.Terms), nil)
	for n, t := range times {
		m.TimeBasis(t, p.RawRowView(n))
		other.Coefficients(min(stretch*t, 1), c.RawRowView(n))
	}
	var fit mat.Dense
	if err := fit.Solve(p, c); err != nil {
		return err
	}
	fit.Scale(stretch, &fit)
	same := stretch == 1 && m.Spline == other.Spline && m.TimeTerms() == other.TimeTerms()
	index := map[string]int{}
	for j, term := range other.Terms {
		index[term.String()] = j
	}
	for i, term := range m.Terms {
		switch j, ok := index[term.String()]; {
		case !ok:
			clear(m.Theta[i])
		case same:
			copy(m.Theta[i], other.Theta[j])
		default:
			mat.Col(m.Theta[i], j, &fit)
		}
	}
	return nil
}
