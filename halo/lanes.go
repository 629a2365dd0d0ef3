package halo

import (
	"maps"
	"slices"
	"unsafe"

	"latflow/decomp"
	"latflow/internal/kernel"
	"latflow/internal/lie"
)

// sources says, for each lane of a ghost tile, one more than the lane that it takes from another tile, or 0 for none.
type sources [kernel.MaxLanes]uint8

// A laneCopy fills ghosts from other cells of the same block, for all the pairs of tiles whose lanes move alike.
type laneCopy struct {
	order, mask []float64
	from, to    []int64 // bytes
}

// groupCopies sorts pairs of tiles, from and to, by how their lanes move.
func groupCopies(l *decomp.Layout, pairs map[[2]int]sources, reals int) (copies []*laneCopy) {
	known, bytes := map[sources]*laneCopy{}, 8*reals*l.Lanes
	for _, tiles := range slices.SortedFunc(maps.Keys(pairs), func(a, b [2]int) int { return slices.Compare(a[:], b[:]) }) {
		lanes := pairs[tiles]
		c := known[lanes]
		if c == nil {
			c = &laneCopy{order: kernel.Aligned(l.Lanes), mask: kernel.Aligned(l.Lanes)}
			from := make([]int, l.Lanes)
			for lane := range from {
				from[lane], c.mask[lane] = max(int(lanes[lane])-1, 0), float64(lanes[lane])
			}
			copy(c.order, kernel.Permutation(from))
			known[lanes], copies = c, append(copies, c)
		}
		c.from, c.to = append(c.from, int64(tiles[0]*bytes)), append(c.to, int64(tiles[1]*bytes))
	}
	return copies
}

// A copier does lane copies on tiles of one size.
type copier struct {
	permute, choose       kernel.Kernel
	from, to, order, mask kernel.Operand
	gather, merge         kernel.Op
}

func newCopier(kernels *kernel.Set, reals int) *copier {
	u := kernel.NewUnit(kernels, lie.Group{N: 1}) // any group will do
	c, moved := &copier{permute: u.Permute(reals), choose: u.Choose(reals)}, u.Scratch(reals)
	c.order.Offsets, c.mask.Offsets = kernel.Strided(0), kernel.Strided(0)
	c.gather.Arg, c.merge.Arg = [6]*kernel.Operand{moved, &c.from, &c.order}, [6]*kernel.Operand{&c.to, moved, &c.to, &c.mask}
	return c
}

func (c *copier) copy(data []float64, lc *laneCopy) {
	const run = 8 // tiles, which stay in the first cache between the two kernels
	c.from.Base, c.to.Base = unsafe.Pointer(&data[0]), unsafe.Pointer(&data[0])
	c.order.Base, c.mask.Base = unsafe.Pointer(&lc.order[0]), unsafe.Pointer(&lc.mask[0])
	for first := 0; first < len(lc.from); first += run {
		n := min(run, len(lc.from)-first)
		c.from.Offsets, c.to.Offsets = &lc.from[first], &lc.to[first]
		c.permute(&c.gather, n)
		c.choose(&c.merge, n)
	}
}
