// Package fields holds lattice fields in tiles, names the streams of random
// numbers, and adds numbers so that their order cannot matter.
package fields

import (
	"latflow/decomp"
	"latflow/internal/lie"
	"latflow/internal/memory"
)

// A Group is SU(N) or U(N).
type Group = lie.Group

// A Kind is what a field has at a site.
type Kind uint8

// The kinds.
const (
	Real Kind = iota
	Complex
	Matrix  // an N×N matrix: a group element, or a sum of them
	Algebra // the coordinates of an element of the Lie algebra
)

// Reals is the size of one value, as it is stored.
func (k Kind) Reals(g Group) int {
	return [...]int{Real: 1, Complex: 2, Matrix: g.Reals(), Algebra: g.Generators()}[k]
}

// FileReals is Reals for a value as files have it, with a matrix in full.
func (k Kind) FileReals(g Group) int {
	if k == Matrix {
		return 2 * g.N * g.N
	}
	return k.Reals(g)
}

// A Shape is the type of a field: links have one matrix per direction.
type Shape struct {
	Kind       Kind
	Components int
}

// A Field is one rank's part of a batch of fields.
type Field struct {
	Shape
	Group  Group
	Layout *decomp.Layout
	// Data holds the tiles of each component, in the layout's order.
	Data [][]float64
	// Fresh is the depth to which each component's ghosts are up to date.
	Fresh  []int
	memory []float64
}

// length is the distance from one component to the next. The padding keeps
// the tiles of one site in different sets of the cache.
func (s Shape) length(g Group, l *decomp.Layout) int {
	const padding = 17 * 8 // an odd number of cache lines
	return decomp.Volume(l.Padded())*s.Kind.Reals(g)*l.Lanes + padding
}

// Bytes is the memory that a field of this shape takes.
func (s Shape) Bytes(g Group, l *decomp.Layout) float64 {
	return 8 * float64(s.Components) * float64(s.length(g, l))
}

// Allocate gives f its memory, zeroed.
func (f *Field) Allocate() {
	length := f.length(f.Group, f.Layout)
	f.memory = memory.Map(length * f.Components)
	f.Fresh = make([]int, f.Components)
	for c := range f.Components {
		f.Data = append(f.Data, f.memory[c*length:][:length])
	}
}

// Free releases the memory of f.
func (f *Field) Free() {
	memory.Unmap(f.memory)
	f.memory, f.Data = nil, nil
}
