// Package halo fills the ghost layers of fields from the ranks that own those sites.
// It goes to any depth, past the nearest block too, and corners come directly from
// their owners, so that an exchange is one round of non-blocking messages.
package halo

import (
	"latflow/decomp"
	"latflow/decomp/comm"
	"latflow/internal/memory"
)

// An Exchanger serves all fields of one layout. Its methods are collective.
type Exchanger struct {
	layout   *decomp.Layout
	comm     comm.Comm
	routes   map[reach][]*route
	requests []comm.Request
	arrivals []arrival
	buffers  [][]float64 // outside the heap, and used in the same order by every exchange
	taken    int

	// Messages and Bytes count what this rank has sent.
	Messages, Bytes int64
}

// An arrival is a message that must still be spread over the ghosts.
type arrival struct {
	route  *route
	buffer []float64
	data   []float64
	reals  int
}

// New returns an Exchanger for the ranks of the layout's grid, which c numbers with x fastest.
func New(layout *decomp.Layout, c comm.Comm) *Exchanger {
	return &Exchanger{layout: layout, comm: c, routes: map[reach][]*route{}}
}

// Start begins to fill the ghosts of data, whose tiles have the given number of reals, to
// the given depth. Until Finish, nothing may touch the ghosts, or write within that depth of them.
func (e *Exchanger) Start(data []float64, reals, depth int) { e.Refresh(data, reals, depth, nil) }

// Refresh is Start for ghosts that are up to date but for the sites that have changed. With nil, all have.
func (e *Exchanger) Refresh(data []float64, reals, depth int, changed Sites) {
	key := reach{depth, changed}
	if e.routes[key] == nil {
		e.routes[key] = findRoutes(e.layout, key)
	}
	tile := reals * e.layout.Lanes
	for _, r := range e.routes[key] {
		if r.from == e.comm.Rank() {
			buffer := e.buffer(r.send.length(e.layout, reals))
			r.send.gather(buffer, data, e.layout, reals)
			r.receive.scatter(data, buffer, e.layout, reals)
			continue
		}
		// Each rank posts its routes in one order, so one tag is enough.
		if len(r.receive) > 0 {
			in := r.receive.contiguous(data, tile)
			if in == nil {
				in = e.buffer(r.receive.length(e.layout, reals))
				e.arrivals = append(e.arrivals, arrival{r, in, data, reals})
			}
			e.requests = append(e.requests, e.comm.Irecv(in, r.from, 0))
		}
		if len(r.send) > 0 {
			out := r.send.contiguous(data, tile)
			if out == nil {
				out = e.buffer(r.send.length(e.layout, reals))
				r.send.gather(out, data, e.layout, reals)
			}
			e.requests = append(e.requests, e.comm.Isend(out, r.to, 0))
			e.Messages++
			e.Bytes += 8 * int64(len(out))
		}
	}
}

// Poll lets messages move. Most MPIs move nothing outside their own calls.
func (e *Exchanger) Poll() {
	if len(e.requests) > 0 && e.comm.Test(e.requests) {
		e.requests = e.requests[:0]
	}
}

// Finish waits for all that Start began.
func (e *Exchanger) Finish() {
	if len(e.requests) > 0 {
		e.comm.Wait(e.requests)
	}
	for _, a := range e.arrivals {
		a.route.receive.scatter(a.data, a.buffer, e.layout, a.reals)
	}
	e.requests, e.arrivals, e.taken = e.requests[:0], e.arrivals[:0], 0
}

func (e *Exchanger) buffer(length int) []float64 {
	if e.taken == len(e.buffers) {
		e.buffers = append(e.buffers, nil)
	}
	e.taken++
	return memory.Grow(&e.buffers[e.taken-1], length)
}

// Free releases the buffers.
func (e *Exchanger) Free() {
	for _, b := range e.buffers {
		memory.Unmap(b)
	}
	e.buffers = nil
}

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
