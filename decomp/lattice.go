// Package decomp says who owns which sites.
//
// A grid of ranks cuts the lattice into equal blocks, and the lanes of a tile cut a
// block into equal cells. Lanes that are left over hold further samples. Along axes
// that are split over ranks a cell has ghost layers. Along the others it has none:
// a step over its edge lands in another lane of a tile on the far side.
package decomp

import (
	"iter"

	"latflow/internal/phrase"
)

// MaxDims is the largest number of dimensions.
const MaxDims = 4

// A Coord is a site, a displacement or a list of extents. x comes first and time last.
type Coord = [MaxDims]int

// A Lattice is a torus. Its unused axes have extent 1.
type Lattice struct {
	Dims int
	Size Coord
}

// NewLattice returns the torus of the given extents.
func NewLattice(extents ...int) Lattice {
	return Lattice{len(extents), Extents(extents)}
}

// Extents pads a list of extents with ones.
func Extents(list []int) Coord {
	c := Coord{1, 1, 1, 1}
	copy(c[:], list)
	return c
}

// Volume is the number of sites.
func (l Lattice) Volume() int { return Volume(l.Size) }

// Extents lists the extents in use.
func (l Lattice) Extents() []int { return l.Size[:l.Dims] }

func (l Lattice) String() string {
	return phrase.Extents(l.Extents(), "×")
}

// Volume is the product of the extents.
func Volume(size Coord) int { return size[0] * size[1] * size[2] * size[3] }

// Index numbers the sites within the given extents, with x fastest.
func Index(site, size Coord) int {
	return site[0] + size[0]*(site[1]+size[1]*(site[2]+size[2]*site[3]))
}

// Site is the inverse of Index.
func Site(index int, size Coord) (site Coord) {
	for mu, extent := range size {
		site[mu], index = index%extent, index/extent
	}
	return site
}

// Wrap writes x as turns·extent + rest, with 0 ≤ rest < extent.
func Wrap(x, extent int) (turns, rest int) {
	if uint(x) < uint(extent) {
		return 0, x
	}
	turns, rest = x/extent, x%extent
	if rest < 0 {
		return turns - 1, rest + extent
	}
	return turns, rest
}

// A Box is the sites from Lo up to, but without, Hi.
type Box struct{ Lo, Hi Coord }

// Size gives the extents of b.
func (b Box) Size() (size Coord) {
	for mu := range size {
		size[mu] = max(0, b.Hi[mu]-b.Lo[mu])
	}
	return size
}

// Contains reports whether a site lies in b.
func (b Box) Contains(site Coord) bool {
	for mu, x := range site {
		if x < b.Lo[mu] || x >= b.Hi[mu] {
			return false
		}
	}
	return true
}

// Sites yields the sites of b, with x fastest.
func (b Box) Sites() iter.Seq[Coord] {
	return func(yield func(Coord) bool) {
		size := b.Size()
		for i := range Volume(size) {
			site := Site(i, size)
			for mu := range site {
				site[mu] += b.Lo[mu]
			}
			if !yield(site) {
				return
			}
		}
	}
}

// Cut splits b at coordinate x of an axis.
func (b Box) Cut(mu, x int) (below, above Box) {
	below, above = b, b
	below.Hi[mu], above.Lo[mu] = x, x
	return below, above
}

// Share cuts b into n boxes of about equal volume, some of which may be empty.
// It cuts the longest axis, but keeps rows along x whole while it can.
func (b Box) Share(n int) []Box {
	if n == 1 {
		return []Box{b}
	}
	size, mu := b.Size(), 1
	for nu := 2; nu < MaxDims; nu++ {
		if size[nu] >= size[mu] {
			mu = nu
		}
	}
	if size[mu] <= 1 {
		mu = 0
	}
	below, above := b.Cut(mu, b.Lo[mu]+(size[mu]*(n/2)+n/2)/n)
	return append(below.Share(n/2), above.Share(n-n/2)...)
}

// CeilDiv is the number of parts of size b that cover a.
func CeilDiv(a, b int) int { return (a + b - 1) / b }
