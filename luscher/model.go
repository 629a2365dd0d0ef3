// Package luscher is the continuous flow dU/dt = -(∂S̃) U, for t from 0 to 1, with
// S̃ = Σ_i c_i(t) W_i a sum of Wilson-loop terms. Along it, d log q/dt = ΔS̃.
package luscher

import (
	"slices"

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
