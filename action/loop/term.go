// Package loop is the symbolic algebra of Wilson loops. It holds no fields.
//
// A [Term] is the real part of a product of traces of closed paths, summed
// over translations and the lattice's point group. The Laplacian
// Δ = Σ ∂^a ∂^a, over all links, maps a term to a combination of terms, and a
// [Basis] is a list of terms with that map. Generators are
// anti-Hermitian with tr T^a T^b = -δ/2, and ∂^a f = d/ds f(exp(s T^a) U).
//
// Everything is worked out on the infinite lattice. No function changes its
// arguments, and callers must not change the slices of a term or a basis,
// which may be shared.
package loop

import (
	"errors"
	"fmt"
	"slices"
)

// An Algebra fixes the lattice's dimension and the gauge group:
// SU(N) if Special, else U(N).
type Algebra struct {
	Dims, N int
	Special bool
}

// A Monomial is Weight times the real part of the product of the traces of
// Loops. With no loops it is the constant Weight.
type Monomial struct {
	Weight float64
	Loops  []Loop
}

// A Term is the sum, over all sites x, of its monomials shifted by x.
type Term struct {
	Monomials []Monomial

	// A term that ParseTerm made of several symmetrized products keeps them, and its name.
	parts []part
	name  string
}

// Span returns the largest number of links that one monomial covers along an
// axis: 1 for the plaquette and 2 for the rectangle.
func (t Term) Span() int {
	largest := 0
	for _, m := range t.Monomials {
		largest = max(largest, span(m.Loops))
	}
	return largest
}

// span returns the longest side of the least box that holds the loops.
func span(loops []Loop) int {
	if len(loops) == 0 {
		return 0
	}
	low, high, longest := loops[0].Start, loops[0].Start, 0
	for _, l := range loops {
		site := l.Start
		for i := range len(l.Path) {
			site = site.Move(l.Path.At(i))
			for mu, x := range site {
				low[mu], high[mu] = min(low[mu], x), max(high[mu], x)
				longest = max(longest, high[mu]-low[mu])
			}
		}
	}
	return longest
}

// Limits on the terms that ParseTerm and Laplacians accept.
const (
	maxLinks  = 64   // steps in all the loops of a product
	maxSpan   = 64   // links that a product covers along an axis
	MaxLength = 1024 // bytes in the text of a term
	maxParts  = 256  // complex products into which the re and im of a term multiply out
)

func (a Algebra) check() error {
	switch {
	case a.Dims < 2 || a.Dims > MaxDims:
		return fmt.Errorf("loops need 2 to %d dimensions, not %d", MaxDims, a.Dims)
	case a.Special && a.N < 2:
		return fmt.Errorf("SU(N) needs N of at least 2, not %d", a.N)
	case a.N < 1:
		return fmt.Errorf("U(N) needs N of at least 1, not %d", a.N)
	}
	return nil
}

// checkLoops reports why the product of the loops cannot be a term.
func (a Algebra) checkLoops(loops []Loop) error {
	if len(loops) == 0 {
		return errors.New("it has no loops")
	}
	if n := product(loops).links(); n > maxLinks {
		return fmt.Errorf("it has %d links, and the limit is %d", n, maxLinks)
	}
	for i, l := range loops {
		if err := a.checkLoop(l); err != nil {
			return fmt.Errorf("loop %d %w", i+1, err)
		}
	}
	if n := span(loops); n > maxSpan {
		return fmt.Errorf("it spans %d links, and the limit is %d", n, maxSpan)
	}
	return nil
}

func (a Algebra) checkLoop(l Loop) error {
	for i := range len(l.Path) {
		if mu := l.Path.At(i).Axis(); mu < 0 || mu >= a.Dims {
			return fmt.Errorf("leaves the lattice's %d dimensions", a.Dims)
		}
	}
	if slices.ContainsFunc(l.Start[a.Dims:], func(x int) bool { return x != 0 }) {
		return fmt.Errorf("starts outside the lattice's %d dimensions", a.Dims)
	}
	if end := l.Path.End(); end != (Offset{}) {
		return fmt.Errorf("is not closed: it ends %v from its start", end[:a.Dims])
	}
	if l.reduced().Path == "" {
		return errors.New("only retraces itself")
	}
	return nil
}
