package decomp

import "math"

// Cells and colours are made for each other. A tile takes a local update at once only if its lanes have one colour,
// and the colours may depend on the global lattice alone. So an axis is coloured in pieces, which are its likely cells.

// cuts divides an extent into cells: evenly, or an odd part of it into two or four. It is nil for any other number.
// The two halves of an odd extent begin with quarters of the same length, so that their colours agree.
func cuts(extent, cells int) (starts []int) {
	half, quarter := (extent+1)/2, (extent+1)/4
	switch {
	case extent%cells == 0:
		for start := 0; start <= extent; start += extent / cells {
			starts = append(starts, start)
		}
	case extent < cells || cells%2 == 1:
	case extent%2 == 0:
		starts = cuts(half, cells/2)
		for i := range len(starts) - 1 {
			starts = append(starts, half+starts[i+1])
		}
	case cells == 2:
		starts = []int{0, half, extent}
	case cells == 4:
		starts = []int{0, quarter, half, half + quarter, extent}
	}
	return starts
}

// chooseCells returns the fastest way to cut the block into at most so many cells.
func (l *Layout) chooseCells(most int, wishes Wishes) (best Coord) {
	least := math.Inf(1)
	for cells := range (Box{Coord{1, 1, 1, 1}, Coord{most + 1, most + 1, most + 1, most + 1}}).Sites() {
		if Volume(cells) <= most {
			if tiles, edges := l.cost(cells, wishes); tiles*(1+edges) < least {
				best, least = cells, tiles*(1+edges)
			}
		}
	}
	return best
}

// What a step over the edge of a cell adds to the work on a site, as measured on SU(3) in 4D.
const (
	// turnCost is for permuting the lanes. Along x, that breaks up every run of tiles.
	turnCost, turnCostAlongX = 0.1, 0.5
	// ghostCost is for filling ghosts from other lanes, and messageCost for packing them lane by lane.
	ghostCost, messageCost = 0.25, 1
	// openSheetCost is for ghosts along x or y, with which a heatbath sweep no longer keeps a sheet in the cache.
	openSheetCost = 0.55
	// wholeSheetCost is for sheets that are not cut, in a block of at least largeBlock bytes. They outgrow the cache.
	wholeSheetCost, largeBlock = 0.25, 24 << 20
	// fastAxisCost breaks ties in favour of the slow axes.
	fastAxisCost = 0.1
)

// cost counts the visits to tiles in a pass over the block, and estimates what the edges of the cells add to each.
func (l *Layout) cost(cells Coord, wishes Wishes) (visits, edges float64) {
	tiles, colours, opensSheets := 1.0, 1.0, false
	for mu, n := range cells {
		starts, extent, uneven := cuts(l.Block[mu], n), float64(CeilDiv(l.Block[mu], n)), l.Block[mu]%n != 0
		if starts == nil || uneven && !wishes.Uneven {
			return math.Inf(1), 0
		}
		if tiles *= extent; n == 1 {
			continue
		}
		step := turnCost
		switch {
		case l.Grid[mu] > 1:
			step = messageCost
		case uneven:
			step, opensSheets = ghostCost, opensSheets || mu < 2
		case mu == 0:
			step = turnCostAlongX
		}
		edges += step * (1 + fastAxisCost*float64(l.Dims-mu)) / extent
		if mixed := l.coloursInATile(mu, starts, max(wishes.Reach, 1)); wishes.Reach > 1 {
			colours = max(colours, mixed) // the labels of all axes add up to one colour
		} else {
			colours *= mixed
		}
	}
	if l.Dims > 2 && Volume(l.Block)*wishes.SiteBytes >= largeBlock {
		edges += wholeSheetCost / float64(cells[0]*cells[1])
	}
	if wishes.Reach == 0 {
		const occasional = 0.01 // so that colours still break ties
		return tiles, edges + occasional*colours
	}
	if opensSheets && wishes.Reach == 1 && l.Sheeted() && l.Grid[0]*l.Grid[1] == 1 {
		edges += openSheetCost
	}
	return tiles * colours, edges
}

// coloursInATile is the mean number of labels that the cells along an axis have at one place. All ranks judge by the first block.
func (l *Layout) coloursInATile(mu int, starts []int, reach int) float64 {
	labels, seen, longest := RingLabels(l.Size[mu], reach), map[[2]int]bool{}, 0
	for i, start := range starts[:len(starts)-1] {
		for x, label := range labels[start:starts[i+1]] {
			seen[[2]int{x, label}], longest = true, max(longest, x+1)
		}
	}
	return float64(len(seen)) / float64(longest)
}
