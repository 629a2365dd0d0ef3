package halo

import (
	"slices"

	"latflow/decomp"
)

// A route carries the sites that lie in the block a fixed hop away. All blocks are
// alike, so a rank's ghosts on one side tell it what its neighbour on the other needs.
type route struct {
	from, to      int // ranks
	send, receive spans
}

// A way is all that fills a part of the ghosts.
type way struct {
	routes []*route
	copies []*laneCopy
}

// box is the sites of a side, for a cell of the given extents.
func (p part) box(extents decomp.Coord) decomp.Box {
	box := decomp.Box{Hi: extents}
	for mu, layers := range p.side {
		if layers < 0 {
			box.Lo[mu], box.Hi[mu] = layers, 0
		} else if layers > 0 {
			box.Lo[mu], box.Hi[mu] = extents[mu], extents[mu]+layers
		}
	}
	return box
}

// findWay works out how a part of the ghosts is filled, for tiles of the given number of reals.
func findWay(l *decomp.Layout, p part, reals int) *way {
	// Unless the cells differ along an open axis, all lanes of a ghost come from one tile.
	whole, cells, corners := true, 1, []decomp.Coord{l.Origin}
	for mu, n := range l.Cells {
		if l.Open(mu) && n > 1 {
			whole, cells = false, l.NumCells()
		}
	}
	for cell := 1; whole && cell < l.NumCells(); cell++ {
		corners = append(corners, l.Corner(cell))
	}
	// stale takes a site counted from the block's origin. A whole tile moves if that of any cell has changed.
	stale := func(site decomp.Coord) bool {
		return p.all || slices.ContainsFunc(corners, func(global decomp.Coord) bool {
			for mu, x := range site {
				_, global[mu] = decomp.Wrap(global[mu]+x, l.Size[mu])
			}
			return p.contains(global)
		})
	}
	w, byHop, pairs := &way{}, map[decomp.Coord]*route{}, map[[2]int]sources{}
	for cell := range cells {
		owned := l.Owned(cell)
		for ghost := range p.box(owned.Size()).Sites() {
			var site, hop, back, source decomp.Coord
			for mu := range hop {
				site[mu] = owned.Lo[mu] + ghost[mu]
				hop[mu], source[mu] = decomp.Wrap(site[mu], l.Block[mu])
				_, hop[mu] = decomp.Wrap(hop[mu], l.Grid[mu])
				back[mu] = -hop[mu]
			}
			tile, sourceCell, _ := l.Locate(source)
			to, toCell := l.Tile(ghost), cell
			if hop == (decomp.Coord{}) && !whole {
				if stale(site) {
					lanes := pairs[[2]int{tile, to}]
					for first := 0; first < l.Samples*cells; first += cells {
						lanes[first+cell] = uint8(1 + first + sourceCell)
					}
					pairs[[2]int{tile, to}] = lanes
				}
				continue
			}
			r := byHop[hop]
			if r == nil {
				r = &route{from: l.Neighbour(hop), to: l.Neighbour(back)}
				byHop[hop], w.routes = r, append(w.routes, r)
			}
			if whole {
				sourceCell, toCell = wholeTiles, wholeTiles
			}
			if stale(source) {
				r.send = r.send.add(tile, sourceCell)
			}
			if stale(site) {
				r.receive = r.receive.add(to, toCell)
			}
		}
	}
	w.copies = groupCopies(l, pairs, reals)
	return w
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

// A message of single cells goes sample by sample, so that its order does not depend on
// how the tiles join into spans. Sender and receiver may join them differently.

func (s spans) passes(l *decomp.Layout) int {
	if len(s) == 0 || s[0].cell == wholeTiles {
		return 1
	}
	return l.Samples
}

// gather and scatter return the rest of the buffer.
func (s spans) gather(buffer, data []float64, l *decomp.Layout, reals int) []float64 {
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
	return buffer
}

func (s spans) scatter(data, buffer []float64, l *decomp.Layout, reals int) []float64 {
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
	return buffer
}
