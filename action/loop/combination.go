package loop

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A factor is a power of the real or the imaginary part of the product of the traces of some loops.
type factor struct {
	loops     []Loop
	imaginary bool
	power     int
}

// A part is a multiple of a symmetrized term.
type part struct {
	weight float64
	term   Term
}

// split writes any term as a sum of symmetrized ones.
func (t Term) split() []part {
	if t.parts == nil {
		return []part{{1, t}}
	}
	return t.parts
}

// multiplyOut returns the product of the factors, summed over the distinct placements of the product
// of all its loops and of its conjugate. For one plain factor that is what Symmetrize does.
func (a Algebra) multiplyOut(factors []factor) (Term, error) {
	var written, all []Loop
	var names []string
	imaginary := 0
	for _, f := range factors {
		written, names = append(written, f.loops...), append(names, f.String())
		all = append(all, slices.Repeat(f.loops, f.power)...)
		if f.imaginary {
			imaginary += f.power
		}
	}
	for _, loops := range [][]Loop{written, all} { // an error counts the loops as they were written
		if err := a.checkLoops(loops); err != nil {
			return Term{}, err
		}
	}
	if imaginary%2 == 1 {
		return Term{}, errors.New("it has an odd power of im, and so changes sign under charge conjugation, which the action keeps")
	}
	whole := a.Symmetrize(all...)
	if len(factors) == 1 && factors[0].power == 1 {
		return whole, nil
	}
	products, err := expand(factors)
	if err != nil {
		return Term{}, err
	}
	// Each pair of im brings 1/i².
	parts := a.symmetrizeSum(products, whole.orbitSize()*float64(1-imaginary%4))
	if len(parts) == 0 {
		return Term{}, errors.New("it vanishes when summed over the lattice's symmetries")
	}
	t := Term{parts: parts, name: strings.Join(names, " ")}
	for _, p := range parts {
		for _, m := range p.term.Monomials {
			t.Monomials = append(t.Monomials, Monomial{p.weight * m.Weight, m.Loops})
		}
	}
	return t, nil
}

// expand multiplies out (z + z*)/2 for each re and (z - z*)/2 for each im.
func expand(factors []factor) ([]Monomial, error) {
	sum := []Monomial{{Weight: 1}}
	for _, f := range factors {
		z, _ := newProduct(f.loops)
		halves := []Monomial{{0.5, z}, {0.5, z.conjugate()}}
		if f.imaginary {
			halves[1].Weight = -0.5
		}
		for range f.power {
			var next []Monomial
			for _, m := range sum {
				for _, half := range halves {
					p, _ := newProduct(slices.Concat(m.Loops, half.Loops))
					i := slices.IndexFunc(next, func(n Monomial) bool { return slices.Equal(n.Loops, p) })
					if i < 0 {
						i, next = len(next), append(next, Monomial{Loops: p})
					}
					next[i].Weight += m.Weight * half.Weight
				}
			}
			if sum = next; len(sum) > maxParts {
				return nil, fmt.Errorf("it multiplies out to more products of traces than the limit of %d", maxParts)
			}
		}
	}
	return sum, nil
}

// symmetrizeSum returns scale times the mean of a sum of monomials over the point group.
func (a Algebra) symmetrizeSum(sum []Monomial, scale float64) (parts []part) {
	for _, m := range sum {
		t := a.Symmetrize(m.Loops...)
		i := slices.IndexFunc(parts, func(p part) bool { return slices.Equal(p.term.representative(), t.representative()) })
		if i < 0 {
			i, parts = len(parts), append(parts, part{term: t})
		}
		parts[i].weight += m.Weight // these are dyadic, and cancel exactly
	}
	for i, p := range parts {
		parts[i].weight *= scale / p.term.orbitSize()
	}
	return slices.DeleteFunc(parts, func(p part) bool { return p.weight == 0 })
}
