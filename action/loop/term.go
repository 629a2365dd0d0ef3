package loop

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
