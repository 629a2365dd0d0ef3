package decomp

// A Layout places one rank's block of a batch of lattices in tiles.
// Lane l holds cell l mod NumCells of sample l / NumCells.
type Layout struct {
	Lattice
	Grid   Coord // ranks along each axis
	Rank   Coord // this rank's place in the grid
	Block  Coord // extents of a rank's block
	Origin Coord // its first site
	Cells  Coord // cells along each axis of a block
	Cell   Coord // extents of a cell, or of the longest one
	// Cuts gives the start of each cell along an axis of the block, and the block's end. Where they
	// are uneven, the last layer of a shorter cell is one of its ghosts.
	Cuts  [MaxDims][]int
	Ghost Coord // ghost layers on each side of a cell

	Lanes   int
	Samples int // lattices in the batch
}

// Wishes say what a layout should be good for.
type Wishes struct {
	// Samples is the least number that the batch has room for, up to one in each lane.
	Samples int
	// Reach, if most of the work is local updates, is how far those read. They need lanes of one colour.
	Reach int
	// SiteBytes is the size of the links at one site.
	SiteBytes int
	// Uneven allows cells of different lengths along an odd extent. They need ghosts even on one rank.
	Uneven bool
}

// NewLayout returns the layout of the given rank of a grid that divides the lattice. It fills
// the lanes that the samples leave free with cells, as far as that pays. The rest hold more samples.
func NewLayout(lattice Lattice, grid Coord, rank, lanes int, wishes Wishes) *Layout {
	l := &Layout{Lattice: lattice, Grid: grid, Rank: Site(rank, grid), Lanes: lanes}
	for mu := range MaxDims {
		l.Block[mu] = lattice.Size[mu] / grid[mu]
		l.Origin[mu] = l.Block[mu] * l.Rank[mu]
	}
	most := max(1, lanes/wishes.Samples)
	l.Cells = l.chooseCells(most, wishes)
	for mu := range MaxDims {
		l.Cell[mu], l.Cuts[mu] = CeilDiv(l.Block[mu], l.Cells[mu]), cuts(l.Block[mu], l.Cells[mu])
	}
	l.Samples = lanes / l.NumCells()
	return l
}

// Open reports whether the cells have ghosts along an axis. Along any other, a step over a cell's edge lands in another lane.
func (l *Layout) Open(mu int) bool { return l.Grid[mu] > 1 || l.Block[mu]%l.Cells[mu] != 0 }

// SetDepth gives the cells that many ghost layers along the open axes.
func (l *Layout) SetDepth(depth int) {
	for mu := range l.Ghost {
		if l.Open(mu) {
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

// Owned is the part of the block that a lane's cell holds.
func (l *Layout) Owned(lane int) (box Box) {
	for mu, cell := range Site(lane%l.NumCells(), l.Cells) {
		box.Lo[mu], box.Hi[mu] = l.Cuts[mu][cell], l.Cuts[mu][cell+1]
	}
	return box
}

// Corner is the global site of the first site of a lane's cell.
func (l *Layout) Corner(lane int) Coord {
	corner := l.Owned(lane).Lo
	for mu := range corner {
		corner[mu] += l.Origin[mu]
	}
	return corner
}

// Locate gives the tile and the cell that hold a site, counted from the block's origin,
// and how many sites the cell has along x from there on.
func (l *Layout) Locate(site Coord) (tile, cell, left int) {
	var cells Coord
	for mu, x := range site {
		for x >= l.Cuts[mu][cells[mu]+1] {
			cells[mu]++
		}
		site[mu] -= l.Cuts[mu][cells[mu]]
	}
	return l.Tile(site), Index(cells, l.Cells), l.Cuts[0][cells[0]+1] - l.Cuts[0][cells[0]] - site[0]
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
