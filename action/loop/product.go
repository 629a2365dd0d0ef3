package loop

import (
	"encoding/binary"
	"slices"
)

// A product is a complex product of traces in normal form: its loops are
// oriented, sorted, and none is tr 1.
type product []Loop

// newProduct returns the normal form of the loops, and how many of them were tr 1.
func newProduct(loops []Loop) (p product, trivial int) {
	p = make(product, 0, len(loops))
	for _, l := range loops {
		if l = l.oriented(); l.Path != "" {
			p = append(p, l)
		}
	}
	slices.SortFunc(p, compareLoops)
	return p, len(loops) - len(p)
}

// conjugate returns the complex conjugate of p.
func (p product) conjugate() product {
	q := make(product, len(p))
	for i, l := range p {
		q[i] = l.conjugate()
	}
	slices.SortFunc(q, compareLoops)
	return q
}

// anchor translates p, in place, so that its first loop starts at the origin.
func (p product) anchor() product {
	for i := len(p) - 1; i >= 0; i-- {
		p[i].Start = p[i].Start.Sub(p[0].Start)
	}
	return p
}

// links counts the steps of all loops.
func (p product) links() int {
	n := 0
	for _, l := range p {
		n += len(l.Path)
	}
	return n
}

// key identifies p in a map.
func (p product) key() string {
	b := make([]byte, 0, 128)
	for _, l := range p {
		b = append(append(b, l.Path...), 0) // no step is 0
		for _, x := range l.Start {
			b = binary.AppendVarint(b, int64(x))
		}
	}
	return string(b)
}

func compareProducts(p, q product) int { return slices.CompareFunc(p, q, compareLoops) }
