package halo

import "latflow/decomp"

// Sites is a set of global sites. Values that are equal must be the same set.
type Sites interface {
	Contains(site decomp.Coord) bool
}

// A reach is the ghosts that an exchange fills.
type reach struct {
	depth   int
	changed Sites
}

// includes reports whether a site of one cell, or of any, is to be exchanged.
func (r reach) includes(l *decomp.Layout, site decomp.Coord, cell int) bool {
	if r.changed == nil {
		return true
	}
	for c := range l.NumCells() {
		global := l.Corner(c)
		for mu, x := range site {
			_, global[mu] = decomp.Wrap(global[mu]+x, l.Size[mu])
		}
		if (cell == c || cell == wholeTiles) && r.changed.Contains(global) {
			return true
		}
	}
	return false
}

// A route carries the sites that lie in the block a fixed hop away. All blocks are
// alike, so a rank's ghosts on one side tell it what its neighbour on the other needs.
type route struct {
	from, to      int // ranks
	send, receive spans
}

// A span is consecutive tiles: one cell of each, or all of their lanes.
type span struct{ tile, count, cell int }

const wholeTiles = -1

type spans []span

func (s spans) add(tile, cell int) spans {
	if n := len(s) - 1; n >= 0 && s[n].cell == cell && s[n].tile+s[n].count == tile {
		s[n].count++
		return s
	}
	return append(s, span{tile, 1, cell})
}

func findRoutes(l *decomp.Layout, reach reach) []*route {
	inside := decomp.Box{Hi: l.Cell}
	around := inside
	cells := []int{wholeTiles}
	for mu, ranks := range l.Grid {
		if ranks == 1 {
			continue
		}
		around.Lo[mu], around.Hi[mu] = -reach.depth, l.Cell[mu]+reach.depth
		if l.Cells[mu] > 1 {
			// The lanes of a ghost tile then come from different blocks.
			cells = make([]int, l.NumCells())
			for cell := range cells {
				cells[cell] = cell
			}
		}
	}
	routes, byHop := []*route{}, map[decomp.Coord]*route{}
	for _, cell := range cells {
		corner := l.Corner(max(cell, 0))
		for ghost := range around.Sites() {
			if inside.Contains(ghost) {
				continue
			}
			var hop, back, source decomp.Coord
			for mu := range hop {
				hop[mu], source[mu] = decomp.Wrap(corner[mu]-l.Origin[mu]+ghost[mu], l.Block[mu])
				back[mu] = -hop[mu]
			}
			r := byHop[hop]
			if r == nil {
				r = &route{from: l.Neighbour(hop), to: l.Neighbour(back)}
				byHop[hop], routes = r, append(routes, r)
			}
			tile, sourceCell := l.Locate(source)
			if cell == wholeTiles {
				sourceCell = wholeTiles
			}
			for mu := range source {
				source[mu] %= l.Cell[mu]
			}
			if reach.includes(l, source, sourceCell) {
				r.send = r.send.add(tile, sourceCell)
			}
			if reach.includes(l, ghost, cell) {
				r.receive = r.receive.add(l.Tile(ghost), cell)
			}
		}
	}
	return routes
}

func (s spans) length(l *decomp.Layout, reals int) (length int) {
	for _, span := range s {
		if span.cell == wholeTiles {
			length += span.count * reals * l.Lanes
		} else {
			length += span.count * reals * l.Samples
		}
	}
	return length
}

// contiguous returns the part of data that s covers, if that is one piece, and else nil.
func (s spans) contiguous(data []float64, tile int) []float64 {
	if len(s) > 1 || s[0].cell != wholeTiles {
		return nil
	}
	return data[s[0].tile*tile:][:s[0].count*tile]
}

// A message of single cells goes sample by sample, so that its order does not depend on
// how the tiles join into spans. Sender and receiver may join them differently.

func (s spans) passes(l *decomp.Layout) int {
	if len(s) == 0 || s[0].cell == wholeTiles {
		return 1
	}
	return l.Samples
}

func (s spans) gather(buffer, data []float64, l *decomp.Layout, reals int) {
	for sample := range s.passes(l) {
		for _, span := range s {
			tiles := data[span.tile*reals*l.Lanes:][:span.count*reals*l.Lanes]
			if span.cell == wholeTiles {
				buffer = buffer[copy(buffer, tiles):]
				continue
			}
			part, lane := buffer[:span.count*reals], sample*l.NumCells()+span.cell
			for i := range part {
				part[i] = tiles[i*l.Lanes+lane]
			}
			buffer = buffer[len(part):]
		}
	}
}

func (s spans) scatter(data, buffer []float64, l *decomp.Layout, reals int) {
	for sample := range s.passes(l) {
		for _, span := range s {
			tiles := data[span.tile*reals*l.Lanes:][:span.count*reals*l.Lanes]
			if span.cell == wholeTiles {
				buffer = buffer[copy(tiles, buffer):]
				continue
			}
			part, lane := buffer[:span.count*reals], sample*l.NumCells()+span.cell
			for i, x := range part {
				tiles[i*l.Lanes+lane] = x
			}
			buffer = buffer[len(part):]
		}
	}
}
