package cpu

import (
	"math"
	"unsafe"

	"latflow/action/program"
	"latflow/decomp"
	"latflow/fields"
	"latflow/internal/kernel"
	"latflow/internal/memory"
)

const kinds = int(fields.Algebra) + 1

// A worker sweeps boxes. All that it writes, apart from fields, is its own.
type worker struct {
	backend *Backend
	index   int
	unit    *kernel.Unit
	// The programs take turns with this memory.
	rings, scratch []float64

	permute                   [kinds]kernel.Kernel
	dense                     [kinds]*int64
	identity, flags, counters *kernel.Operand
	perSample                 []*kernel.Operand
	mask, turn                kernel.Operand
	gather                    kernel.Op
	from                      kernel.Operand
	noTurns                   *int64
	laneSites                 []int // the global index of each lane's first site
	bound                     map[phaseKey]*boundPhase
	located                   location // the sheet at which the inputs point
	firstChain                int      // of the counters
	totals
}

// A phaseKey names the code of a phase. All colours of a local update share that, which keeps it in cache.
type phaseKey struct {
	code     *program.Instruction
	coloured bool
}

type location struct {
	phase *boundPhase
	z, t  int
}

func newWorker(b *Backend, index int) *worker {
	u := kernel.NewUnit(b.Kernels, b.Group())
	w := &worker{backend: b, index: index, unit: u, noTurns: kernel.Strided(0), bound: map[phaseKey]*boundPhase{},
		identity: u.Identity(), flags: u.Repeated(1), counters: u.Scratch(2)}
	for kind := range kinds {
		reals := fields.Kind(kind).Reals(u.Group)
		w.permute[kind], w.dense[kind] = u.Permute(reals), kernel.Strided(8*reals*u.Lanes)
	}
	for _, cell := range b.cells {
		w.laneSites = append(w.laneSites, decomp.Index(cell.corner, b.layout.Size))
	}
	w.countChains(0)
	w.mask.Base = start(b.masks)
	w.gather.Arg[2] = &w.turn
	w.totals = totals{layout: b.layout, limbs: kernel.Operand{Offsets: w.noTurns}}
	return w
}

func start(data []float64) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(data)) }

func (w *worker) run(j *job) {
	sh := &j.plan.shares[w.index]
	boxes := sh.shell
	if !j.shell {
		boxes = sh.interior
		w.prepare(j, sh)
	}
	for _, box := range boxes {
		w.sweep(j, sh, box)
	}
}

// prepare gives the kernels the arguments of the call.
func (w *worker) prepare(j *job, sh *share) {
	pl, l := j.plan, j.plan.layout
	if sh.phases == nil {
		for i := range pl.Phases {
			key := phaseKey{unsafe.SliceData(pl.Phases[i].Code), pl.colours[i] != nil}
			if w.bound[key] == nil {
				w.bound[key] = w.bind(pl, i)
			}
			sh.phases = append(sh.phases, w.bound[key])
		}
		memory.Grow(&w.rings, sh.ringBytes/8)
		memory.Grow(&w.scratch, pl.scratchBytes()/8)
		w.reserve(pl.Outputs)
	}
	draw := j.call.Draw
	for at, phase := range sh.phases {
		if at > 0 && phase == sh.phases[at-1] {
			continue
		}
		for i := range phase.scratch {
			phase.scratch[i].operand.Base = unsafe.Add(start(w.scratch), phase.scratch[i].start)
		}
		for _, c := range phase.calls {
			for i, k := range c.k {
				c.op.K[c.firstK+i] = k.Value(j.call.Params)
			}
			if c.random {
				c.op.Seed(uint64(draw.Key), uint32(draw.Step), c.tag)
			}
		}
		if phase.random && w.firstChain != draw.FirstChain {
			w.countChains(draw.FirstChain)
		}
	}
	flags := w.flags.Tile(0, l.Lanes)
	for lane := range flags {
		flags[lane] = 0
		if sample := lane / l.NumCells(); sample < len(j.call.Flags) && j.call.Flags[sample] {
			flags[lane] = 1
		}
	}
	for i, values := range j.call.PerSample[:min(len(j.call.PerSample), len(w.perSample))] {
		tile := w.perSample[i].Tile(0, l.Lanes)
		for lane := range tile {
			tile[lane] = values[min(lane/l.NumCells(), len(values)-1)] // the last lanes may be idle
		}
	}
}

// countChains gives the random kernels the chain of each lane.
func (w *worker) countChains(first int) {
	l := w.backend.layout
	for i := range kernel.MaxRun {
		chains := w.counters.Tile(i, 2*l.Lanes)[l.Lanes:]
		for lane := range chains {
			chains[lane] = math.Float64frombits(uint64(first + lane/l.NumCells()))
		}
	}
	w.firstChain = first
}

// sweep takes all phases through a box. At each step a phase is as far ahead as later ones need.
// Phases that need no other sheet's temporaries take each sheet in turn instead.
func (w *worker) sweep(j *job, sh *share, box *boxPlan) {
	pl := j.plan
	w.located = location{}
	if pl.inSheets {
		for at, s := range box.order {
			for i := range sh.phases {
				w.sheet(j, sh, i, s, box.order[min(at+1, len(box.order)-1)])
			}
		}
		return
	}
	first := box.Lo[pl.t]
	for i := range pl.Phases {
		first = min(first, box.phases[i].region.Lo[pl.t]-pl.Phases[i].Hi[pl.t])
	}
	for step := first; step < box.Hi[pl.t]; step++ {
		for i := range sh.phases {
			region, t := &box.phases[i].region, step+pl.Phases[i].Hi[pl.t]
			for z := region.Lo[pl.z]; z < region.Hi[pl.z] && t >= region.Lo[pl.t] && t < region.Hi[pl.t]; z++ {
				w.sheet(j, sh, i, sheetAt{box, z, t}, sheetAt{})
			}
		}
	}
}

// sheet takes one sheet through a phase. The next one is for phases that fetch.
func (w *worker) sheet(j *job, sh *share, index int, s, next sheetAt) {
	pl, phase, box, z, t := j.plan, sh.phases[index], s.box, s.z, s.t
	visits := s.visits(pl, index)
	if len(visits) == 0 {
		return
	}
	if box.closedT {
		t, _ = pl.layout.Fold(pl.t, t)
	}
	if here := (location{phase, z, t}); w.located != here {
		w.located = here
		for i := range phase.inputs {
			in := &phase.inputs[i]
			in.sheet, in.turn = w.findSheet(j, box, in, z, t)
		}
	}
	if len(phase.fetched) > 0 {
		if len(next.visits(pl, index)) == 0 {
			next = s
		}
		tables := next.visits(pl, index)[0].tables
		for _, i := range phase.fetched {
			in := &phase.inputs[i]
			in.nextSheet.Base, _ = w.findSheet(j, box, in, next.z, next.t)
			in.nextSheet.Offsets = &tables[i].offsets[0]
		}
	}
	for _, v := range visits {
		w.visit(pl, phase, v, z, t)
	}
	if w.index == 0 && pl.hasShell && !j.shell {
		w.backend.halo.Poll()
	}
}

// findSheet gives the sheet from which an input is read, and the turn of its lanes.
func (w *worker) findSheet(j *job, box *boxPlan, in *input, z0, t0 int) (sheet unsafe.Pointer, turn int) {
	pl := j.plan
	frame, base := &box.field, start(w.rings)
	if in.Space == program.InField {
		base = start(j.fields[in.Index].Data[in.Component])
	} else {
		frame = &box.temps[in.Index]
	}
	z, t := frame.z[z0-box.Lo[pl.z]+pl.reach+in.Offset[pl.z]], frame.t[t0-box.Lo[pl.t]+pl.reach+in.Offset[pl.t]]
	return unsafe.Add(base, frame.start+(z.tile+t.tile)*in.tileBytes), z.turn + t.turn
}

// visit runs a phase on a patch, a run of tiles at a time.
func (w *worker) visit(pl *plan, phase *boundPhase, v *visit, z, t int) {
	calls := phase.calls
	if v.rim {
		calls = phase.rimCalls
	}
	runs := (len(v.sites) + phase.run - 1) / phase.run
	for first := 0; first < len(v.sites); runs-- {
		n := (len(v.sites) - first) / runs
		for i := range phase.inputs {
			in, table := &phase.inputs[i], v.tables[i]
			in.stored = kernel.Operand{Base: in.sheet, Offsets: &table.offsets[first]}
			in.operand, in.turns = in.stored, nil
			if table.turns != nil && table.turned[first+n] > table.turned[first] {
				in.turns = &table.turns[first]
			} else if in.turn != 0 {
				in.turns = w.noTurns
			}
		}
		for _, i := range phase.fetched {
			in := &phase.inputs[i]
			if in.next = in.nextSheet; runs > 1 {
				in.next = kernel.Operand{Base: in.sheet, Offsets: &v.tables[i].offsets[first+n]}
			}
		}
		w.mask.Offsets = nil
		if v.masks != nil {
			w.mask.Offsets = &v.masks[first]
		}
		if phase.random {
			w.count(pl, v.sites[first:first+n], z, t)
		}
		for _, c := range calls {
			for _, in := range c.reads {
				if in.turns != nil {
					w.turnLanes(in, n)
				}
			}
			c.kernel(&c.op, n)
		}
		w.added(n, pl.Outputs)
		first += n
	}
}

// turnLanes replaces an input by a copy in which each lane has its own neighbour. That is made just before its first use.
func (w *worker) turnLanes(in *input, n int) {
	in.operand = kernel.Operand{Base: unsafe.Add(start(w.scratch), in.spare), Offsets: in.dense}
	w.turn = kernel.Operand{Base: start(w.backend.turns[in.turn*w.unit.Lanes:]), Offsets: in.turns}
	w.gather.Arg[0], w.gather.Arg[1], in.turns = &in.operand, &in.stored, nil
	in.permute(&w.gather, n)
}

// count gives the random kernels the global site of each lane.
func (w *worker) count(pl *plan, sites []decomp.Coord, z, t int) {
	lanes, size := len(w.laneSites), pl.layout.Size
	sheet := decomp.Index(pl.corner(z, t), size)
	counters := w.counters.Tile(0, 2*lanes*len(sites))
	for i := range sites {
		site := &sites[i]
		index, tile := sheet+site[0]+size[0]*(site[1]+size[1]*(site[2]+size[2]*site[3])), counters[2*i*lanes:][:lanes]
		for lane, first := range w.laneSites {
			tile[lane] = math.Float64frombits(uint64(first + index))
		}
	}
}
