// Package fields holds lattice fields in tiles, names the streams of random
// numbers, and adds numbers so that their order cannot matter.
package fields

import (
	"latflow/decomp"
	"latflow/halo"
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
	// Ghosts says which of each component's are up to date.
	Ghosts []halo.Ghosts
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
	f.Ghosts = make([]halo.Ghosts, f.Components)
	for c := range f.Components {
		f.Data = append(f.Data, f.memory[c*length:][:length])
	}
}

// Free releases the memory of f.
func (f *Field) Free() {
	memory.Unmap(f.memory)
	f.memory, f.Data = nil, nil
}

// A Block is one rank's part of one configuration. The boxes of the ranks tile
// the lattice. A single matrix is a lattice of no dimensions and one site.
type Block interface {
	// Box gives global coordinates, x first and time last.
	Box() (origin, size []int)
	// ReadRow copies out the sites along x from the global coordinate at, as
	// many as fill dst and all inside the box. Per site the order is direction,
	// row, column, real/imaginary, with full N×N matrices; a scalar field has
	// one real. It is called concurrently, and keeps neither slice.
	ReadRow(at []int, dst []float64)
	// WriteRow is the reverse. It is called concurrently on different sites.
	WriteRow(at []int, src []float64)
}

// A Sample is the Block of one lattice of a field, with its components in place of the directions.
type Sample struct {
	field *Field
	index int
}

// Sample returns lattice i of the batch. Since that may then be written, the ghosts count as stale.
func (f *Field) Sample(i int) Sample {
	clear(f.Ghosts)
	return Sample{f, i}
}

// Box gives the block's first site and extents.
func (s Sample) Box() (origin, size []int) {
	l := s.field.Layout
	return l.Origin[:l.Dims], l.Block[:l.Dims]
}

// Reals is the size of one site.
func (s Sample) Reals() int { return s.field.Components * s.field.Kind.FileReals(s.field.Group) }

// row visits the sites along x from the global site at, for as many as values holds.
// It passes one component's values and its tile, which starts at the site's lane.
func (s Sample) row(at []int, values []float64, visit func(value, tile []float64)) {
	f, l := s.field, s.field.Layout
	var site decomp.Coord
	for mu, x := range at {
		site[mu] = x - l.Origin[mu]
	}
	perSite, length := s.Reals(), f.Kind.Reals(f.Group)*l.Lanes
	size := perSite / f.Components
	for len(values) > 0 {
		tile, cell, left := l.Locate(site)
		count := min(len(values)/perSite, left)
		start := tile*length + s.index*l.NumCells() + cell
		for c, data := range f.Data {
			for i := range count {
				visit(values[i*perSite+c*size:][:size], data[start+i*length:])
			}
		}
		values = values[count*perSite:]
		site[0] += count
	}
}

// ReadRow copies consecutive sites along x, from the global site at, into dst.
func (s Sample) ReadRow(at []int, dst []float64) {
	stored, lanes := s.field.Kind.Reals(s.field.Group), s.field.Layout.Lanes
	s.row(at, dst, func(value, tile []float64) { Unpack(value, tile, stored, lanes) })
}

// WriteRow is the inverse of ReadRow.
func (s Sample) WriteRow(at []int, src []float64) {
	stored, lanes := s.field.Kind.Reals(s.field.Group), s.field.Layout.Lanes
	s.row(at, src, func(value, tile []float64) { Pack(tile, value, stored, lanes) })
}

// Unpack sets a value, as files have it, from the stored reals in the first of a tile's lanes.
func Unpack(value, tile []float64, stored, lanes int) {
	for i := range value[:stored] {
		value[i] = tile[i*lanes]
	}
	if stored < len(value) { // the second row of SU(2)
		value[4], value[5], value[6], value[7] = -value[2], value[3], value[0], -value[1]
	}
}

// Pack is the inverse of Unpack.
func Pack(tile, value []float64, stored, lanes int) {
	for i, x := range value[:stored] {
		tile[i*lanes] = x
	}
}
