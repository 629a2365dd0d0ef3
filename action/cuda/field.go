package cuda

import (
	"sync/atomic"

	"latflow/action"
	"latflow/decomp"
	"latflow/fields"
	"latflow/halo"
)

// A field is a batch of this rank's blocks, with their ghosts. Position p = sample·pitch + site,
// with x fastest, lies in tile p/32, which holds each real of each component for 32 positions.
type field struct {
	fields.Shape
	reals  int // at a site
	data   Pointer
	ghosts halo.Ghosts
	// lent holds the samples that are on the host, until the device next needs the field.
	lent map[int]*block
}

// NewField returns a field of zeros.
func (b *Backend) NewField(shape fields.Shape) action.Field {
	f := &field{Shape: shape, reals: shape.Components * shape.Kind.Reals(b.Group()), lent: map[int]*block{}}
	b.fields = append(b.fields, f)
	return f
}

// use returns the field behind a handle, with its memory and all that the host has written.
func (b *Backend) use(handle action.Field) *field {
	f := b.allocated(handle)
	for _, lent := range f.lent {
		if lent.written.Load() {
			must(b.GPU.Upload(lent.home, bytesOf(lent.tiles)))
		}
	}
	clear(f.lent)
	return f
}

func (b *Backend) allocated(handle action.Field) *field {
	b.start()
	f := handle.(*field)
	if f.data == 0 {
		f.data = b.allocate(f.reals * b.realBytes())
	}
	return f
}

// Host copies one sample to the host. Since that may then be written, the ghosts count as stale.
func (b *Backend) Host(handle action.Field, sample int) fields.Block {
	f := b.allocated(handle)
	f.ghosts.Changed(nil)
	if f.lent[sample] == nil {
		length := f.reals * b.pitch()
		lent := &block{field: f, layout: b.layout, tiles: make([]float64, length), home: f.data + Pointer(8*length*sample), group: b.Group()}
		must(b.GPU.Download(bytesOf(lent.tiles), lent.home))
		f.lent[sample] = lent
	}
	return f.lent[sample]
}

// A block is one sample on the host. Goroutines may work on different sites at once.
type block struct {
	field   *field
	layout  *decomp.Layout
	group   fields.Group
	tiles   []float64
	home    Pointer
	written atomic.Bool
}

// Box gives the block's first site and extents.
func (k *block) Box() (origin, size []int) {
	return k.layout.Origin[:k.layout.Dims], k.layout.Block[:k.layout.Dims]
}

// row visits the sites along x from the global site at, for as many as values holds.
// It passes one component's values, and the tiles from its first real on.
func (k *block) row(at []int, values []float64, visit func(value, tiles []float64, stored int)) {
	var site decomp.Coord
	for mu, x := range at {
		site[mu] = x - k.layout.Origin[mu]
	}
	stored := k.field.reals / k.field.Components
	size := k.field.Kind.FileReals(k.group)
	for p := k.layout.Tile(site); len(values) > 0; p++ {
		for c := range k.field.Components {
			visit(values[:size], k.tiles[(p/warp*k.field.reals+c*stored)*warp+p%warp:], stored)
			values = values[size:]
		}
	}
}

// ReadRow copies consecutive sites along x, from the global site at, into dst.
func (k *block) ReadRow(at []int, dst []float64) {
	k.row(at, dst, func(value, tiles []float64, stored int) { fields.Unpack(value, tiles, stored, warp) })
}

// WriteRow is the inverse of ReadRow.
func (k *block) WriteRow(at []int, src []float64) {
	k.written.Store(true)
	k.row(at, src, func(value, tiles []float64, stored int) { fields.Pack(tiles, value, stored, warp) })
}
