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
