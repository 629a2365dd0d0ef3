package halo

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"latflow/decomp"
	"latflow/decomp/comm"
	"latflow/internal/kernel"
	"latflow/internal/testkit/commtest"
)

// everyThird is the sites whose coordinates add up to rest, modulo three.
func everyThird(l decomp.Lattice, rest int) *decomp.Colour {
	c := &decomp.Colour{Member: slices.Repeat([]bool{rest == 0, rest == 1, rest == 2}, decomp.MaxDims)}
	for mu, extent := range l.Extents() {
		for x := range extent {
			c.Label[mu] = append(c.Label[mu], x%3)
		}
	}
	return c
}

// everySide lists those of a layout's ghosts.
func everySide(l *decomp.Layout) (sides []Side) {
	for signs := range (decomp.Box{Lo: decomp.Coord{-1, -1, -1, -1}, Hi: decomp.Coord{2, 2, 2, 2}}).Sites() {
		for mu := range signs {
			signs[mu] *= l.Ghost[mu]
		}
		if signs != (Side{}) {
			sides = Join(sides, signs)
		}
	}
	return sides
}

// visit passes each number of a side, or for the zero side of the cell itself, with a value that
// names its place. Those of every third site are negative in round 1, and the others in round 2.
func visit(l *decomp.Layout, data []float64, reals int, side Side, round int, do func(x *float64, want float64)) {
	for lane := range l.Samples * l.NumCells() {
		for site := range (part{side: side}).box(l.Owned(lane).Size()).Sites() {
			global := l.Corner(lane)
			for mu := range global {
				_, global[mu] = decomp.Wrap(global[mu]+site[mu], l.Size[mu])
			}
			for r := range reals {
				want := float64(1 + (decomp.Index(global, l.Size)*l.Samples+lane/l.NumCells())*reals + r)
				if third := (global[0]+global[1]+global[2]+global[3])%3 == 0; round == 1 && third || round == 2 && !third {
					want = -want
				}
				do(&data[(l.Tile(site)*reals+r)*l.Lanes+lane], want)
			}
		}
	}
}

func TestGhostsHoldTheirSites(t *testing.T) {
	const reals = 2
	rapid.Check(t, func(t *rapid.T) {
		var extents, grid []int
		dims := rapid.IntRange(2, 4).Draw(t, "dims")
		for range dims {
			n := rapid.IntRange(1, min(4, 8/decomp.Volume(decomp.Extents(grid)))).Draw(t, "ranks")
			grid, extents = append(grid, n), append(extents, n*rapid.IntRange(1, 22/dims).Draw(t, "block"))
		}
		wishes := decomp.Wishes{Samples: rapid.IntRange(1, 4).Draw(t, "samples"), Uneven: true}
		kernels := rapid.SampledFrom(kernel.Available()).Draw(t, "kernels")
		depth, skipped := rapid.IntRange(1, 3).Draw(t, "depth"), rapid.IntRange(0, 4).Draw(t, "skipped")
		err := commtest.Local(decomp.Volume(decomp.Extents(grid)), func(c comm.Comm) (err error) {
			l := decomp.NewLayout(decomp.NewLattice(extents...), decomp.Extents(grid), c.Rank(), kernels.Lanes, wishes)
			l.SetDepth(depth)
			e, data, ghosts := New(l, c, kernels), kernel.Aligned(decomp.Volume(l.Padded())*reals*l.Lanes), new(Ghosts)
			defer e.Free()
			for round, changed := range [][]*decomp.Colour{{nil}, {everyThird(l.Lattice, 0)}, {everyThird(l.Lattice, 0), everyThird(l.Lattice, 1), everyThird(l.Lattice, 2)}} {
				visit(l, data, reals, Side{}, round, func(x *float64, want float64) { *x = want })
				for _, colour := range changed {
					ghosts.Changed(colour)
				}
				// Some sides are first asked for in a later round.
				sides := everySide(l)
				sides = sides[min(len(sides), skipped*(2-round)):]
				for _, side := range sides {
					e.Need(ghosts, data, reals, side)
				}
				e.Start()
				e.Poll()
				e.Finish()
				for _, side := range sides {
					visit(l, data, reals, side, round, func(x *float64, want float64) {
						if *x != want {
							err = fmt.Errorf("round %d, cells %v: a ghost of side %v holds %g, want %g", round, l.Cells, side, *x, want)
						}
					})
				}
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	})
}
