package loop

import (
	"errors"
	"fmt"
	"slices"
)

// An Entry is one element of a sparse row: Value times the term of index Term.
type Entry struct {
	Term  int
	Value float64
}

// A Basis is a list of terms with their Laplacians, Δ = -L0:
//
//	Δ Terms[i] = Σ e.Value Terms[e.Term] + Constant[i] × (number of sites),
//
// with e running over Laplacian[i], on a lattice of extents at least MinExtent.
// The terms are the same for every group. For small N they are linearly
// dependent as functions of the links.
type Basis struct {
	Algebra
	Terms     []Term
	Laplacian [][]Entry
	Constant  []float64

	// The rest is nil in a basis made by Laplacians.
	// Order[i] is the lowest order of Lüscher's expansion that has Terms[i].
	Order []int
	// PlaquetteDot[i] is ∂Terms[0]·∂Terms[i] less its constant. It is empty for
	// the terms of the highest order, for which it would leave the basis.
	PlaquetteDot [][]Entry
}

// MaxOrder returns the highest order that Luscher builds in dims dimensions, or -1 if it builds none.
// The bases of these orders have 6473, 4296 and 169 terms in 2, 3 and 4 dimensions;
// each of the next has over 800,000 monomials per site.
func MaxOrder(dims int) int {
	highest := [MaxDims + 1]int{2: 4, 3: 3, 4: 2} // by dimension
	if dims < 2 || dims > MaxDims {
		return -1
	}
	return highest[dims]
}

// Luscher returns the terms of Lüscher's expansion for the Wilson action, up
// to the given order, lower orders first. Order 0 is the plaquette W0. Each
// further order adds the terms of ∂W0·∂W, for the W before it, and their
// closure under Δ.
func (a Algebra) Luscher(order int) (*Basis, error) {
	if err := a.check(); err != nil {
		return nil, err
	}
	if order < 0 || order > MaxOrder(a.Dims) {
		return nil, fmt.Errorf("order %d is out of range: in %d dimensions it must be from 0 to %d",
			order, a.Dims, MaxOrder(a.Dims))
	}
	b := newBuilder(a)
	b.admit(b.find(a.Plaquette().representative()))
	for k := 0; k <= order; k++ {
		for i, termOrder := range b.Order {
			if termOrder == k-1 {
				b.PlaquetteDot[i], _ = b.row(b.Terms[i], plaquetteDot(b.Terms[i].representative(), a.Dims))
			}
		}
		for len(b.Laplacian) < len(b.Terms) { // which grow meanwhile
			if err := b.nextLaplacian(); err != nil {
				return nil, err
			}
			b.Order, b.PlaquetteDot = append(b.Order, k), append(b.PlaquetteDot, nil)
		}
	}
	return b.Basis, nil
}

// Laplacians returns the basis of the given terms, in their order, followed by the others that their Laplacians
// hold. Those have no entry in Laplacian and Constant. The terms must be distinct, and as Symmetrize or ParseTerm returns them.
func (a Algebra) Laplacians(terms []Term) (*Basis, error) {
	if err := a.check(); err != nil {
		return nil, err
	}
	b := newBuilder(a)
	for i, t := range terms {
		if err := b.add(t); err != nil {
			return nil, fmt.Errorf("term %d: %w", i+1, err)
		}
		if err := b.checkSize(); err != nil {
			return nil, err
		}
	}
	for range terms {
		if err := b.nextLaplacian(); err != nil {
			return nil, err
		}
	}
	return b.Basis, nil
}

func (b *builder) add(t Term) error {
	if len(t.Monomials) == 0 {
		return errors.New("it is empty")
	}
	if t.parts != nil {
		b.Terms = append(b.Terms, t)
		return nil
	}
	if err := b.checkLoops(t.Monomials[0].Loops); err != nil {
		return err
	}
	p, _ := newProduct(t.Monomials[0].Loops)
	k := b.find(p)
	equal := func(m, n Monomial) bool { return m.Weight == n.Weight && slices.Equal(m.Loops, n.Loops) }
	if !slices.EqualFunc(t.Monomials, b.orbits[k].Monomials, equal) {
		return fmt.Errorf("%v is not summed over the symmetries of %d dimensions", t, b.Dims)
	}
	if b.place[k] != absent {
		return fmt.Errorf("%v repeats term %d", t, b.place[k]+1)
	}
	b.admit(k)
	return nil
}

// MinExtent returns the least lattice extent on which the Laplacians of the terms are valid:
// on a smaller torus a term would touch itself around it.
func MinExtent(terms []Term) int {
	largest := 0
	for _, t := range terms {
		largest = max(largest, t.Span())
	}
	return largest + 1
}
