package halo

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"latflow/decomp"
	"latflow/decomp/comm"
	"latflow/internal/testkit/commtest"
)

// everyThird is the sites whose coordinates add up to a multiple of three.
type everyThird struct{}

func (everyThird) Contains(site decomp.Coord) bool { return (site[0]+site[1]+site[2]+site[3])%3 == 0 }

func TestGhostsHoldTheirSites(t *testing.T) {
	const reals = 2
	rapid.Check(t, func(t *rapid.T) {
		var extents, grid []int
		for range rapid.IntRange(2, 4).Draw(t, "dims") {
			n := rapid.IntRange(1, min(4, 8/decomp.Volume(decomp.Extents(grid)))).Draw(t, "ranks")
			grid, extents = append(grid, n), append(extents, n*rapid.IntRange(1, 4).Draw(t, "block"))
		}
		samples, depth := rapid.IntRange(1, 5).Draw(t, "samples"), rapid.IntRange(1, 3).Draw(t, "depth")
		err := commtest.Local(decomp.Volume(decomp.Extents(grid)), func(c comm.Comm) (err error) {
			l := decomp.NewLayout(decomp.NewLattice(extents...), decomp.Extents(grid), c.Rank(), 8, samples)
			l.SetDepth(depth)
			e, data := New(l, c), make([]float64, decomp.Volume(l.Padded())*reals*l.Lanes)
			defer e.Free()
			inside, around := decomp.Box{Hi: l.Cell}, decomp.Box{}
			for mu, ghost := range l.Ghost {
				around.Lo[mu], around.Hi[mu] = -ghost, l.Cell[mu]+ghost
			}
			// Each number names its place. In the second round, those of every third site are negative.
			visit := func(box decomp.Box, round int, do func(x *float64, want float64)) {
				for site := range box.Sites() {
					for lane := range l.Samples * l.NumCells() {
						global := l.Corner(lane)
						for mu := range global {
							_, global[mu] = decomp.Wrap(global[mu]+site[mu], l.Size[mu])
						}
						for r := range reals {
							want := float64(1 + (decomp.Index(global, l.Size)*l.Samples+lane/l.NumCells())*reals + r)
							if round == 1 && (everyThird{}).Contains(global) {
								want = -want
							}
							do(&data[(l.Tile(site)*reals+r)*l.Lanes+lane], want)
						}
					}
				}
			}
			for round, changed := range []Sites{nil, everyThird{}} {
				visit(inside, round, func(x *float64, want float64) { *x = want })
				e.Refresh(data, reals, depth, changed)
				e.Poll()
				e.Finish()
				visit(around, round, func(x *float64, want float64) {
					if *x != want {
						err = fmt.Errorf("round %d, cells %v: a ghost holds %g, want %g", round, l.Cells, *x, want)
					}
				})
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	})
}
