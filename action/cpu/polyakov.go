package cpu

import (
	"latflow/action"
	"latflow/decomp"
	"latflow/fields"
	"latflow/internal/kernel"
	"latflow/internal/memory"
)

// polyakov is the work space of Backend.Polyakov. A slice of partial products passes from cell to cell, and from rank to rank.
type polyakov struct {
	*Backend
	memory  []float64
	offsets []int64 // of the tiles of the first time slice of a field
	kept    []int64 // for each of those, the mask of the lanes that own it and begin at the first time
	links   []float64
	first   bool // this rank starts the products
	last    bool // and it ends them
	threads []*polyakovThread
	task    func(worker int) // extend, bound once
	traces  []complex128
}

type polyakovThread struct {
	mul, assign, trace, choose kernel.Kernel
	work                       [2]*kernel.Operand
	z, zero                    *kernel.Operand
	partial, link, kept        kernel.Operand
	op                         kernel.Op
	totals                     [2]*call
}

func (b *Backend) newPolyakov() *polyakov {
	l, time, reals := b.layout, b.layout.Dims-1, b.Group().Reals()
	p := &polyakov{Backend: b, traces: make([]complex128, b.Samples())}
	p.task = p.extend
	slice := decomp.Box{Hi: l.Cell}
	slice.Hi[time] = 1
	for site := range slice.Sites() {
		p.offsets = append(p.offsets, int64(8*reals*l.Lanes*l.Tile(site)))
		lanes := 0
		for lane, cell := range b.cells {
			if cell.owns(site) && cell.corner[time] == l.Origin[time] {
				lanes |= 1 << lane
			}
		}
		p.kept = append(p.kept, int64(8*l.Lanes*lanes))
	}
	p.memory = memory.Map(len(p.offsets) * reals * l.Lanes)
	for _, w := range b.workers {
		u := w.unit
		t := &polyakovThread{mul: u.Mul(false, false, false), assign: u.Copy(reals), trace: u.Trace(false, false), choose: u.Choose(2),
			work: [2]*kernel.Operand{u.Scratch(reals), u.Scratch(reals)}, z: u.Scratch(2), zero: u.Repeated(2)}
		w.reserve(2)
		for part := range t.totals {
			t.totals[part] = w.accumulator(part, t.z)
			t.totals[part].op.Shift[1] = 8 * part * l.Lanes
		}
		p.threads = append(p.threads, t)
	}
	return p
}

// Polyakov returns the sum over space of the trace of the links around time.
func (b *Backend) Polyakov(links action.Field) []complex128 {
	f := b.use(links)
	if b.polyakov == nil {
		b.polyakov = b.newPolyakov()
	}
	p := b.polyakov
	return action.AroundTime(b.layout, b.Comm, p.memory, p.traces, func(first, last bool) {
		p.links, p.first, p.last = f.Data[b.layout.Dims-1], first, last
		b.pool.Run(p.task)
	}, func(outputs int) []float64 { return b.reduce(b.workers, outputs) })
}

// extend takes one worker's part of the slice through this rank's block. Every lane goes
// once around the block's cells, and those that began in the first cell are the ones kept.
func (p *polyakov) extend(worker int) {
	const run = 16 // tiles at a time: more spread the cost of a call, and fewer keep the products in cache
	w, th, l, time := p.workers[worker], p.threads[worker], p.layout, p.layout.Dims-1
	tile := p.Group().Reals() * l.Lanes
	perSlice := stride(time, l.Padded()) * tile
	_, back := l.Fold(time, -1)
	w.turn, w.mask.Offsets = kernel.Operand{Base: start(p.turns[back*l.Lanes:]), Offsets: w.noTurns}, nil
	end := len(p.offsets) * (worker + 1) / len(p.workers)
	for first := len(p.offsets) * worker / len(p.workers); first < end; first += run {
		n := min(run, end-first)
		th.partial = kernel.Operand{Base: start(p.memory[first*tile:]), Offsets: w.dense[fields.Matrix]}
		product, next := &th.partial, 0
		if p.first {
			product = w.identity
		}
		apply := func(k kernel.Kernel, dst, a, b *kernel.Operand) {
			th.op.Arg[0], th.op.Arg[1], th.op.Arg[2] = dst, a, b
			k(&th.op, n)
		}
		for cell := range l.Cells[time] {
			for t := range l.Cuts[time][cell+1] - l.Cuts[time][cell] {
				th.link = kernel.Operand{Base: start(p.links[t*perSlice:]), Offsets: &p.offsets[first]}
				apply(th.mul, th.work[next], product, &th.link)
				product, next = th.work[next], 1-next
			}
			apply(w.permute[fields.Matrix], th.work[next], product, &w.turn)
			product, next = th.work[next], 1-next
		}
		if !p.last {
			apply(th.assign, &th.partial, product, nil)
			continue
		}
		apply(th.trace, th.z, product, w.identity)
		th.kept = kernel.Operand{Base: start(p.masks), Offsets: &p.kept[first]}
		th.op.Arg[3] = &th.kept
		apply(th.choose, th.z, th.z, th.zero)
		for _, c := range th.totals {
			c.kernel(&c.op, n)
		}
		w.added(n, 2)
	}
}
