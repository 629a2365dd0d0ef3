// Package luscher is the continuous flow dU/dt = -(∂S̃) U, for t from 0 to 1, with
// S̃ = Σ_i c_i(t) W_i a sum of Wilson-loop terms. Along it, d log q/dt = ΔS̃.
package luscher

import (
	"latflow/action/loop"
)

// A Model is the terms of S̃ and their coefficients. It serves any lattice that the terms fit.
type Model struct {
	Algebra loop.Algebra
	Terms   []loop.Term
	// Theta[i][k] is the coefficient of P_k(2t - 1), a Legendre polynomial, in c_i(t).
	Theta [][]float64
}

// NewModel returns the identity flow with the given terms and number of polynomials.
func NewModel(a loop.Algebra, terms []loop.Term, timeTerms int) *Model {
	m := &Model{Algebra: a, Terms: terms, Theta: make([][]float64, len(terms))}
	for i := range m.Theta {
		m.Theta[i] = make([]float64, timeTerms)
	}
	return m
}

// TimeTerms is the number of parameters of each term.
func (m *Model) TimeTerms() int { return len(m.Theta[0]) }

// TimeBasis fills p with the functions of time that multiply a term's parameters.
func (m *Model) TimeBasis(t float64, p []float64) {
	x, previous, current := 2*t-1, 0.0, 1.0
	for k := range p {
		p[k] = current
		n := float64(k)
		previous, current = current, ((2*n+1)*x*current-n*previous)/(n+1)
	}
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

// dot adds in order, so that a coefficient is the same bits on every rank.
func dot(a, b []float64) (sum float64) {
	for i, x := range a {
		sum += x * b[i]
	}
	return sum
}
