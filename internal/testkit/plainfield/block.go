package plainfield

import "latflow/internal/fileformat"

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

// Box implements config.Block.
func (b Block) Box() (origin, size []int) { return b.origin, b.size }

// ReadRow implements config.Block.
func (b Block) ReadRow(at []int, dst []float64) { copy(dst, b.row(at, len(dst))) }

// WriteRow implements config.Block.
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
	return b.field.from(at)[:reals]
}
