package loop

import (
	"fmt"
	"slices"
)

// These limits, which the bases up to MaxOrder keep to, bound the time and
// memory that the closure of arbitrary terms can take.
const (
	maxLookups   = 200_000
	maxMonomials = 300_000
)

// A builder grows a basis.
type builder struct {
	*Basis
	group   []symmetry
	orbits  []Term         // every term met, in the basis or not
	place   []int          // place[k] is the index in the basis of orbits[k], or absent
	orbitOf map[string]int // from the key of each anchored monomial to its index in orbits
	lookups int            // calls of find
}

const absent = -1

func newBuilder(a Algebra) *builder {
	return &builder{Basis: &Basis{Algebra: a}, group: pointGroup(a.Dims), orbitOf: map[string]int{}}
}

// find returns the index in b.orbits of the term that has p, which it anchors.
func (b *builder) find(p product) int {
	b.lookups++
	if k, ok := b.orbitOf[p.anchor().key()]; ok {
		return k
	}
	if k, ok := b.orbitOf[p.conjugate().anchor().key()]; ok {
		return k
	}
	k, t := len(b.orbits), orbit(p, b.group)
	for _, m := range t.Monomials {
		b.orbitOf[product(m.Loops).key()] = k
	}
	b.orbits, b.place = append(b.orbits, t), append(b.place, absent)
	return k
}

// admit returns the index in the basis of b.orbits[k], appending it if it is new.
func (b *builder) admit(k int) int {
	if b.place[k] == absent {
		b.place[k] = len(b.Terms)
		b.Terms = append(b.Terms, b.orbits[k])
	}
	return b.place[k]
}

// row applies a linear map that commutes with the symmetries to a symmetrized
// term, given its value on the term's representative. A product in that value
// stands for its own term, times the ratio of the two orbits' sizes. New terms
// join the basis unless they cancel for every group.
func (b *builder) row(t Term, sum []summand) (entries []Entry, constant float64) {
	size := t.orbitSize()
	var met []int
	total := map[int]coefficient{}
	for _, s := range sum {
		if len(s.product) == 0 {
			constant += s.value(b.Algebra) * size
			continue
		}
		k := b.find(s.product)
		if _, ok := total[k]; !ok {
			met = append(met, k)
		}
		total[k] = total[k].plus(s.coefficient)
	}
	for _, k := range met {
		if total[k] == (coefficient{}) {
			continue
		}
		j := b.admit(k)
		if v := total[k].value(b.Algebra); v != 0 {
			entries = append(entries, Entry{j, v * size / b.Terms[j].orbitSize()})
		}
	}
	slices.SortFunc(entries, func(e, f Entry) int { return e.Term - f.Term })
	return entries, constant
}

// nextLaplacian finds the Laplacian of the first term that lacks it.
func (b *builder) nextLaplacian() error {
	var entries []Entry
	constant := 0.0
	for _, p := range b.Terms[len(b.Laplacian)].split() {
		if err := b.checkSize(); err != nil {
			return err
		}
		row, c := b.row(p.term, laplacian(p.term.representative()))
		constant += p.weight * c
		for _, e := range row {
			i, found := slices.BinarySearchFunc(entries, e.Term, func(e Entry, term int) int { return e.Term - term })
			if !found {
				entries = slices.Insert(entries, i, Entry{Term: e.Term})
			}
			entries[i].Value += p.weight * e.Value
		}
	}
	b.Laplacian, b.Constant = append(b.Laplacian, entries), append(b.Constant, constant)
	return nil
}

func (b *builder) checkSize() error {
	if b.lookups > maxLookups || len(b.orbitOf) > maxMonomials {
		return fmt.Errorf("the terms and their Laplacians exceed the limit of %d joins and cuts or %d products of loops per site",
			maxLookups, maxMonomials)
	}
	return nil
}
