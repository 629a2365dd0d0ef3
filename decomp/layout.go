package decomp

import "math"

// A Layout places one rank's block of a batch of lattices in tiles.
// Lane l holds cell l mod NumCells of sample l / NumCells.
type Layout struct {
	Lattice
	Grid   Coord // ranks along each axis
	Rank   Coord // this rank's place in the grid
	Block  Coord // extents of a rank's block
	Origin Coord // its first site
	Cells  Coord // cells along each axis of a block
	Cell   Coord // extents of a cell
	Ghost  Coord // ghost layers on each side of a cell

	Lanes   int
	Samples int // lattices in the batch
}

// NewLayout returns the layout of the given rank of a grid that divides the lattice.
// It leaves room for at least the given number of samples, up to one in each lane,
// and fills as many of the other lanes with cells as the extents allow. The rest hold more samples.
func NewLayout(lattice Lattice, grid Coord, rank, lanes, samples int) *Layout {
	l := &Layout{Lattice: lattice, Grid: grid, Rank: Site(rank, grid), Lanes: lanes}
	for mu := range MaxDims {
		l.Block[mu] = lattice.Size[mu] / grid[mu]
		l.Origin[mu] = l.Block[mu] * l.Rank[mu]
	}
	most, best := max(1, lanes/samples), math.Inf(1)
	for cells := range (Box{Coord{1, 1, 1, 1}, Coord{most + 1, most + 1, most + 1, most + 1}}).Sites() {
		if Volume(cells) <= most {
			if cost := l.cost(cells); cost < best {
				l.Cells, best = cells, cost
			}
		}
	}
	for mu := range MaxDims {
		l.Cell[mu] = l.Block[mu] / l.Cells[mu]
	}
	l.Samples = lanes / l.NumCells()
	return l
}

// cost ranks the ways to cut a block into cells. Full lanes come first, then few
// steps over a cell's edge. Those are dearest along x, where they break up every
// run of tiles, and along axes with ghosts, which must then be filled lane by lane.
// An odd cell puts both colours of a checkerboard in one tile.
func (l *Layout) cost(cells Coord) float64 {
	const (
		lane           = 1000  // outweighs all the rest
		ghosts, alongX = 10, 5 // times the price of a step over another edge
		oddCell        = 5
		fastAxis       = 0.1 // breaks ties in favour of the slow axes
	)
	cost := -lane * float64(Volume(cells))
	for mu, n := range cells {
		if l.Block[mu]%n != 0 {
			return math.Inf(1)
		}
		if n == 1 {
			continue
		}
		extent := l.Block[mu] / n
		weight := 1 + fastAxis*float64(l.Dims-mu)
		switch {
		case l.Grid[mu] > 1:
			weight *= ghosts
		case mu == 0:
			weight *= alongX
		}
		cost += weight/float64(extent) + oddCell*float64(extent%2)
	}
	return cost
}

// SetDepth gives the cells that many ghost layers along the axes that ranks split.
func (l *Layout) SetDepth(depth int) {
	for mu, ranks := range l.Grid {
		if ranks > 1 {
			l.Ghost[mu] = depth
		}
	}
}

// NumCells is the number of lanes that one sample takes.
func (l *Layout) NumCells() int { return Volume(l.Cells) }

// Padded gives the extents of a cell with its ghosts.
func (l *Layout) Padded() (size Coord) {
	for mu := range size {
		size[mu] = l.Cell[mu] + 2*l.Ghost[mu]
	}
	return size
}

// Tile is the index of the tile at a site of the cell. Ghosts lie below 0 and from Cell up.
func (l *Layout) Tile(site Coord) int {
	for mu := range site {
		site[mu] += l.Ghost[mu]
	}
	return Index(site, l.Padded())
}

// Corner is the global site of the first site of a lane's cell.
func (l *Layout) Corner(lane int) Coord {
	corner := Site(lane%l.NumCells(), l.Cells)
	for mu := range corner {
		corner[mu] = l.Origin[mu] + corner[mu]*l.Cell[mu]
	}
	return corner
}

// Locate gives the tile and the cell that hold a site, counted from the block's origin.
func (l *Layout) Locate(site Coord) (tile, cell int) {
	var cells Coord
	for mu, x := range site {
		cells[mu], site[mu] = Wrap(x, l.Cell[mu])
	}
	return l.Tile(site), Index(cells, l.Cells)
}

// Fold brings coordinate x back into the cell, along an axis without ghosts. The turn says
// how many cells further on the site lies. The turns of different axes add up.
func (l *Layout) Fold(mu, x int) (inside, turn int) {
	turns, inside := Wrap(x, l.Cell[mu])
	if turns == 0 {
		return inside, 0
	}
	var shift Coord
	_, shift[mu] = Wrap(turns, l.Cells[mu])
	return inside, Index(shift, l.Cells)
}

// Turn gives, for each lane, the lane of the cell that lies the given turn further on.
func (l *Layout) Turn(turn int) []int {
	n, shift := l.NumCells(), Site(turn, l.Cells)
	from := make([]int, l.Lanes)
	for lane := range from {
		cell := Site(lane%n, l.Cells)
		for mu := range cell {
			cell[mu] = (cell[mu] + shift[mu]) % l.Cells[mu]
		}
		// The last lanes may be idle.
		from[lane] = min(lane-lane%n+Index(cell, l.Cells), l.Lanes-1)
	}
	return from
}

// Neighbour is the rank that lies the given number of blocks away.
func (l *Layout) Neighbour(hop Coord) int {
	for mu := range hop {
		_, hop[mu] = Wrap(l.Rank[mu]+hop[mu], l.Grid[mu])
	}
	return Index(hop, l.Grid)
}

// ChooseGrid cuts the lattice into the given number of blocks with the least surface,
// preferring slow axes, whose faces are contiguous. It fails if no grid divides the lattice.
func ChooseGrid(lattice Lattice, blocks int) (grid Coord, ok bool) {
	const fastAxis = 0.01 // only enough to break ties
	best := math.Inf(1)
	var try func(mu, left int, g Coord, surface float64)
	try = func(mu, left int, g Coord, surface float64) {
		if mu == lattice.Dims {
			if left == 1 && surface < best {
				grid, best, ok = g, surface, true
			}
			return
		}
		try(mu+1, left, g, surface)
		for n := 2; n <= left; n++ {
			if extent := lattice.Size[mu]; left%n == 0 && extent%n == 0 {
				g[mu] = n
				try(mu+1, left/n, g, surface+(1+fastAxis*float64(lattice.Dims-mu))*float64(n)/float64(extent))
			}
		}
	}
	try(0, blocks, Extents(nil), 0)
	return grid, ok
}
