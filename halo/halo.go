// Package halo fills the ghosts of fields from the cells that own those sites, on this rank or on others.
// It fills only the sides that a program reads, and of those only what has changed. It goes to any depth, past the nearest
// block too, and edges come directly from their owners, so that an exchange is one round of messages, one to each neighbour.
package halo

import (
	"slices"

	"latflow/decomp"
	"latflow/decomp/comm"
	"latflow/internal/kernel"
	"latflow/internal/memory"
)

// An Exchanger serves all fields of one layout. All ranks make the same calls.
type Exchanger struct {
	layout  *decomp.Layout
	comm    comm.Comm
	kernels *kernel.Set
	ways    map[wayKey]*way
	copiers map[int]*copier // by the reals of a tile
	// These are the messages of the present exchange.
	out, in  []message
	requests []comm.Request
	buffers  [][]float64 // outside the heap, and used in the same order by every exchange
	taken    int

	// Messages and Bytes count what this rank has sent.
	Messages, Bytes int64
}

type wayKey struct {
	part
	reals int
}

// A message is pieces of arrays, for or from one rank.
type message struct {
	rank   int
	pieces []piece
	length int
	buffer []float64
}

type piece struct {
	spans
	data  []float64
	reals int
}

// New returns an Exchanger for the ranks of the layout's grid, which c numbers with x fastest.
// The kernels move ghosts between cells, so a layout of one lane needs none.
func New(layout *decomp.Layout, c comm.Comm, kernels *kernel.Set) *Exchanger {
	return &Exchanger{layout: layout, comm: c, kernels: kernels, ways: map[wayKey]*way{}, copiers: map[int]*copier{}}
}

// Need adds a side of an array to the next exchange, unless it is up to date. The array's tiles have the given number of reals.
func (e *Exchanger) Need(ghosts *Ghosts, data []float64, reals int, side Side) {
	if ghosts.Has(side) {
		return
	}
	key := wayKey{ghosts.renew(side), reals}
	w := e.ways[key]
	if w == nil {
		w = findWay(e.layout, key.part, reals)
		e.ways[key] = w
	}
	for _, c := range w.copies {
		if e.copiers[reals] == nil {
			e.copiers[reals] = newCopier(e.kernels, reals)
		}
		e.copiers[reals].copy(data, c)
	}
	for _, r := range w.routes {
		e.out, e.in = e.add(e.out, r.to, piece{r.send, data, reals}), e.add(e.in, r.from, piece{r.receive, data, reals})
	}
}

// add puts a piece into the message of a rank. Sender and receiver add their pieces in one order.
func (e *Exchanger) add(messages []message, rank int, p piece) []message {
	if len(p.spans) == 0 {
		return messages
	}
	i := slices.IndexFunc(messages, func(m message) bool { return m.rank == rank })
	if i < 0 {
		i, messages = len(messages), slices.Grow(messages, 1)[:len(messages)+1]
		messages[i] = message{rank: rank, pieces: messages[i].pieces[:0]}
	}
	messages[i].pieces, messages[i].length = append(messages[i].pieces, p), messages[i].length+p.length(e.layout, p.reals)
	return messages
}

// Start sends what is needed. Until Finish, nothing may touch the ghosts that other ranks fill.
func (e *Exchanger) Start() {
	for i := range e.in {
		m := &e.in[i]
		m.buffer = e.buffer(m.length)
		e.requests = append(e.requests, e.comm.Irecv(m.buffer, m.rank, 0))
	}
	for _, m := range e.out {
		buffer := e.buffer(m.length)
		rest := buffer
		for _, p := range m.pieces {
			rest = p.gather(rest, p.data, e.layout, p.reals)
		}
		e.requests = append(e.requests, e.comm.Isend(buffer, m.rank, 0))
		e.Messages, e.Bytes = e.Messages+1, e.Bytes+8*int64(m.length)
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
	for _, m := range e.in {
		for _, p := range m.pieces {
			m.buffer = p.scatter(p.data, m.buffer, e.layout, p.reals)
		}
	}
	e.requests, e.out, e.in, e.taken = e.requests[:0], e.out[:0], e.in[:0], 0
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
