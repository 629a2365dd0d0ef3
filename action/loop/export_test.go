package loop

// Close returns the basis of the given terms, in their order, followed by the
// other terms of their closure under Δ. The terms must be distinct, and as
// Symmetrize or ParseTerm returns them.
func (a Algebra) Close(terms []Term) (*Basis, error) {
	for {
		b, err := a.Laplacians(terms)
		if err != nil || len(b.Terms) == len(terms) {
			return b, err
		}
		terms = b.Terms
	}
}
