// Package plainfield is a slow and obvious field in memory, for the tests of
// the file formats. It shares no arithmetic with them.
package plainfield

import (
	"math"
	"math/rand/v2"

	"latflow/internal/fileformat"
)

// Field is a whole configuration in the common order.
type Field struct {
	fileformat.Shape
	Reals []float64
}

// New returns a field of zeros.
func New(s fileformat.Shape) *Field {
	return &Field{s, make([]float64, s.Volume()*int64(s.SiteReals()))}
}

// Gaussian returns a field of normal numbers. Its links lie in no group.
func Gaussian(s fileformat.Shape, seed uint64) *Field {
	f, rng := New(s), rand.New(rand.NewPCG(seed, 0))
	for i := range f.Reals {
		f.Reals[i] = rng.NormFloat64()
	}
	return f
}

// From returns the reals from a site on.
func (f *Field) From(at []int) []float64 {
	site := 0
	for i := len(at) - 1; i >= 0; i-- {
		site = site*f.Size[i] + at[i]
	}
	return f.Reals[site*f.SiteReals():]
}

// Distance is the largest difference between the reals of two fields, or NaN if one is.
func (f *Field) Distance(g *Field) (d float64) {
	for i, x := range f.Reals {
		d = max(d, math.Abs(x-g.Reals[i]))
	}
	return d
}

// Ranks is the number of ranks in a grid.
func Ranks(grid []int) int { return int(fileformat.Shape{Size: grid}.Volume()) }

// Block is one rank's window on a field. It panics if asked to leave its box.
type Block struct {
	field        *Field
	origin, size []int
}

// Block returns a rank's part, for a grid that need not divide the extents.
// Axes past the end of grid are whole.
func (f *Field) Block(grid []int, rank int) Block {
	b := Block{field: f}
	for i, l := range f.Size {
		g := 1
		if i < len(grid) {
			g = grid[i]
		}
		from, to := rank%g*l/g, (rank%g+1)*l/g
		b.origin, b.size, rank = append(b.origin, from), append(b.size, to-from), rank/g
	}
	return b
}

// Box implements fields.Block.
func (b Block) Box() (origin, size []int) { return b.origin, b.size }

// ReadRow implements fields.Block.
func (b Block) ReadRow(at []int, dst []float64) { copy(dst, b.row(at, len(dst))) }

// WriteRow implements fields.Block.
func (b Block) WriteRow(at []int, src []float64) { copy(b.row(at, len(src)), src) }

func (b Block) row(at []int, reals int) []float64 {
	sites := reals / b.field.SiteReals()
	if sites == 0 || sites*b.field.SiteReals() != reals {
		panic("a row is not a whole number of sites")
	}
	for i, x := range at {
		if x < b.origin[i] || x+sites > b.origin[i]+b.size[i] {
			panic("a row leaves the box")
		}
		sites = 1
	}
	return b.field.From(at)[:reals]
}
