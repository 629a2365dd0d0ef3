package decomp

import "math"

// ChooseGrid cuts the lattice into the given number of blocks, in the way that is quickest for work of the given reach,
// as in Wishes. It fails if no grid divides the lattice.
func ChooseGrid(lattice Lattice, blocks, reach int) (grid Coord, ok bool) {
	best := math.Inf(1)
	var try func(mu, left int, g Coord)
	try = func(mu, left int, g Coord) {
		if mu == lattice.Dims {
			// The work on a site is at least 1, and takes long to estimate.
			if cuts := cutCost(lattice, g, reach); left == 1 && cuts+1 < best {
				if cost := cuts + siteCost(lattice, g, reach); cost < best {
					grid, best, ok = g, cost, true
				}
			}
			return
		}
		for n := 1; n <= left; n++ {
			if left%n == 0 && lattice.Size[mu]%n == 0 {
				g[mu] = n
				try(mu+1, left/n, g)
			}
		}
	}
	try(0, blocks, Extents(nil))
	return grid, ok
}

// siteCost is the work on a site, relative to that in full tiles. A grid of little surface may still leave
// lanes idle: the halves of a block of 6⁴ have different colours, if that is cut out of a checkerboard.
func siteCost(lattice Lattice, grid Coord, reach int) float64 {
	const lanes = 8
	wishes := Wishes{Samples: 1, Reach: reach, Uneven: true}
	l := NewLayout(lattice, grid, 0, lanes, wishes)
	visits, _ := l.cost(l.Cells, wishes)
	return visits * lanes / float64(Volume(l.Block))
}

// cutCost is what the faces of a block add to that.
func cutCost(lattice Lattice, grid Coord, reach int) (cost float64) {
	const (
		// faceCost is the time to exchange the two faces of a block, in layers of work. Ties go to the slow axes, whose faces are contiguous.
		faceCost, fastAxis = 2, 0.01
		// cutSheetCost is what a sweep loses if it cannot take a sheet through all its passes at once.
		cutSheetCost = 0.33
	)
	for mu, n := range grid {
		if n > 1 {
			cost += faceCost * (1 + fastAxis*float64(lattice.Dims-mu)) * float64(n) / float64(lattice.Size[mu])
		}
	}
	if reach == 1 && lattice.Sheeted() && grid[0]*grid[1] > 1 {
		cost += cutSheetCost
	}
	return cost
}
