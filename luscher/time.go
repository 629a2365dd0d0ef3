package luscher

import (
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/mat"
)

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
