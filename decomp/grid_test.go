package decomp

import "testing"

// Each extent from 12 to 96 that four divides, on 2 to 4096 ranks.
func TestTheBlocksOfAChosenGridFillTheirLanes(t *testing.T) {
	const lanes, leastSites = 8, 1296
	wishes := Wishes{Samples: 1, Reach: 1, Uneven: true}
	for extent := 12; extent <= 96; extent += 4 {
		lattice := NewLattice(extent, extent, extent, extent)
		for ranks := 2; ranks <= 4096 && lattice.Volume() >= leastSites*ranks; ranks *= 2 {
			grid, ok := ChooseGrid(lattice, ranks, wishes.Reach)
			if !ok {
				continue
			}
			l := NewLayout(lattice, grid, 0, lanes, wishes)
			visits, _ := l.cost(l.Cells, wishes)
			most := 1.4
			if Volume(l.Block)%lanes != 0 {
				most = 1.5 // odd extents leave cells of different lengths
			}
			if waste := visits * lanes / float64(Volume(l.Block)); waste > most {
				t.Errorf("%v on %d ranks: blocks of %v take %.2f times the visits of full tiles", lattice, ranks, l.Block, waste)
			}
		}
	}
}
