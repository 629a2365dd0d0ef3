package loop

// Close returns the basis of the given terms, in their order, followed by the
// other terms of their closure under Δ. The terms must be distinct, and as
// Symmetrize or ParseTerm returns them.
func (a Algebra) Close(terms []Term) (*Basis, error) {
	b, err := a.builderOf(terms)
	if err != nil {
		return nil, err
	}
	if err := b.close(); err != nil {
		return nil, err
	}
	return b.finish(), nil
}
