package cpu

import (
	"fmt"
	"slices"
	"unsafe"

	"latflow/action/program"
	"latflow/fields"
	"latflow/internal/kernel"
)

// A boundPhase is the code of a phase as calls of one worker's kernels.
type boundPhase struct {
	// calls holds the code, and rimCalls the same without what only serves the outputs.
	calls, rimCalls []*call
	inputs          []input // for the phase's places
	fetched         []int   // the inputs whose next run is brought into the cache
	scratch         []scratchValue
	run             int
	random          bool
}

type call struct {
	kernel kernel.Kernel
	op     kernel.Op
	// op.K[firstK+i] is k[i].
	k      []program.Coefficient
	firstK int
	random bool
	tag    int
	// reads are the arguments in memory, which may lie in other lanes.
	reads []*input
}

// An input is a place in a field or a temporary. It is moved along the sheets.
type input struct {
	program.Place
	// operand is what kernels read: stored, or a copy of it with turned lanes.
	operand, stored kernel.Operand
	// These are the next run, and the first run of the next sheet.
	next, nextSheet kernel.Operand
	sheet           unsafe.Pointer
	turn            int    // of the whole sheet
	turns           *int64 // of the run's tiles, or nil if operand needs none
	spare           int    // where the copy lies in the scratch, in bytes
	tileBytes       int
	permute         kernel.Kernel
	dense           *int64
}

type scratchValue struct {
	operand kernel.Operand
	start   int // bytes
}

func (w *worker) bind(pl *plan, index int) *boundPhase {
	phase := &pl.Phases[index]
	bp := &boundPhase{run: pl.runLength(phase), inputs: make([]input, len(phase.Places)), scratch: make([]scratchValue, len(phase.Scratch))}
	inputs, used := map[program.Place]*input{}, 0
	for i, p := range phase.Places {
		bp.inputs[i] = input{Place: p, tileBytes: pl.tileBytes(p.Kind), permute: w.permute[p.Kind], dense: w.dense[p.Kind]}
		inputs[p] = &bp.inputs[i]
	}
	for i, kind := range phase.Scratch {
		bp.scratch[i] = scratchValue{kernel.Operand{Offsets: w.dense[kind]}, used}
		used += bp.run * pl.tileBytes(kind)
	}
	operand := func(p program.Place) *kernel.Operand {
		switch p.Space {
		case program.InScratch:
			return &bp.scratch[p.Index].operand
		case program.Identity:
			return w.identity
		case program.Flag:
			return w.flags
		case program.PerSample:
			for len(w.perSample) <= p.Index {
				w.perSample = append(w.perSample, w.unit.Repeated(2))
			}
			return w.perSample[p.Index]
		}
		return &inputs[p].operand
	}
	reads := placeCopies(phase.Code, inputs, used, bp.run)
	needed := neededOnRim(phase.Code)
	fetches := pl.fetches(index)
	for i, in := range phase.Code {
		var args []*kernel.Operand
		for _, p := range in.Args {
			args = append(args, operand(p))
		}
		calls := w.lower(in, operand(in.Dst), args)
		calls[0].reads = reads[i]
		if next, ok := fetches[i]; ok {
			k := w.unit.MulFetch(in.Adjoint[0], in.Adjoint[1], in.Add)
			if in.Op == program.Staple {
				k = w.unit.Staple(in.Adjoint[0], in.Add, true)
			}
			if k != nil {
				tiles := &bp.inputs[next.place].stored
				if pl.inSheets {
					tiles, bp.fetched = &bp.inputs[next.place].next, append(bp.fetched, next.place)
				}
				calls[0].kernel, calls[0].op.Arg[4], calls[0].op.Shift[4] = k, tiles, next.ahead
			}
		}
		bp.calls = append(bp.calls, calls...)
		if needed[i] {
			bp.rimCalls = append(bp.rimCalls, calls...)
		}
		bp.random = bp.random || in.Op.Random()
	}
	if last := len(phase.Code) - 1; last > 0 && phase.Code[last].Op == program.Store {
		if in := phase.Code[last-1]; (in.Op == program.Heatbath || in.Op == program.Overrelax) && in.Args[0] == phase.Code[last].Dst {
			w.updateInPlace([3]*call(bp.calls[len(bp.calls)-3:]))
		}
	}
	return bp
}

// updateInPlace takes the calls that copy a link to the scratch, update it and store it. Where all lanes take part, it spares the copies.
func (w *worker) updateInPlace(calls [3]*call) {
	load, update, store := calls[0], calls[1], calls[2]
	nothing, hit := func(*kernel.Op, int) {}, update.kernel
	on := func(link *kernel.Operand) kernel.Kernel {
		return func(op *kernel.Op, n int) {
			op.Arg[0] = link
			hit(op, n)
		}
	}
	update.kernel = w.masked(on(load.op.Arg[1]), on(load.op.Arg[0]))
	load.kernel, store.kernel = w.masked(nothing, load.kernel), w.masked(nothing, store.kernel)
}

// placeCopies lists the inputs of each instruction, and gives them room for turned copies,
// from the given byte of the scratch on. A copy takes the room of one that is dead, which is still in cache.
func placeCopies(code []program.Instruction, inputs map[program.Place]*input, end, run int) [][]*input {
	reads, first, last := make([][]*input, len(code)), map[*input]int{}, map[*input]int{}
	for i, instruction := range code {
		for _, p := range instruction.Args {
			if in := inputs[p]; in != nil && !slices.Contains(reads[i], in) {
				if _, seen := last[in]; !seen {
					first[in] = i
				}
				reads[i], last[in] = append(reads[i], in), i
			}
		}
	}
	free := map[fields.Kind][]int{}
	for i, list := range reads {
		for _, in := range list {
			if dead := free[in.Kind]; first[in] == i && len(dead) > 0 {
				in.spare, free[in.Kind] = dead[len(dead)-1], dead[:len(dead)-1]
			} else if first[in] == i {
				in.spare, end = end, end+run*in.tileBytes
			}
		}
		for _, in := range list {
			if last[in] == i {
				free[in.Kind] = append(free[in.Kind], in.spare)
			}
		}
	}
	return reads
}

// neededOnRim marks the instructions on which a field or a temporary depends.
func neededOnRim(code []program.Instruction) []bool {
	needed, live := make([]bool, len(code)), map[int]bool{}
	for i, in := range slices.Backward(code) {
		if in.Op == program.Accumulate || in.Dst.Space == program.InScratch && !live[in.Dst.Index] {
			continue
		}
		needed[i] = true
		if in.Dst.Space == program.InScratch && !in.Add {
			live[in.Dst.Index] = false
		}
		for _, arg := range in.Args {
			if arg.Space == program.InScratch {
				live[arg.Index] = true
			}
		}
	}
	return needed
}

// lower turns an instruction into kernel calls. Accumulate has no result, and ignores dst.
func (w *worker) lower(in program.Instruction, dst *kernel.Operand, args []*kernel.Operand) []*call {
	u := w.unit
	reals := in.Dst.Kind.Reals(u.Group)
	with := func(k kernel.Kernel, args ...*kernel.Operand) *call {
		c := &call{kernel: k, k: in.K, random: in.Op.Random(), tag: in.Tag}
		if c.random {
			c.firstK = kernel.Coupling
		}
		c.op.Arg[0] = dst
		copy(c.op.Arg[1:], args)
		return c
	}
	one := func(k kernel.Kernel) []*call { return []*call{with(k, args...)} }
	// inPlace is for kernels that change their result: it first makes that a copy of argument i.
	inPlace := func(i int, c *call) []*call {
		if args[i] == dst {
			return []*call{c}
		}
		return []*call{{kernel: u.Copy(reals), op: kernel.Op{Arg: [6]*kernel.Operand{dst, args[i]}}}, c}
	}
	switch in.Op {
	case program.Combine:
		return one(u.Combine(reals, len(args), in.Add))
	case program.Mix:
		return one(u.Mix(len(args), in.Add))
	case program.Adjoint:
		return one(u.Adjoint(in.Add))
	case program.Mul:
		switch {
		case in.Dst.Kind == fields.Complex:
			return one(u.ComplexMul(in.Adjoint[0], in.Adjoint[1], in.Add))
		case in.Args[0].Kind == fields.Complex:
			return one(u.Scale(in.Adjoint[0], in.Adjoint[1], in.Add))
		}
		return one(u.Mul(in.Adjoint[0], in.Adjoint[1], in.Add))
	case program.Staple:
		return one(u.Staple(in.Adjoint[0], in.Add, false))
	case program.Trace:
		return one(u.Trace(in.Adjoint[1], in.Add))
	case program.ReTrace:
		return one(u.ReTrace(in.Adjoint[1], in.Add))
	case program.Dot:
		return one(u.Dot(in.Args[0].Kind.Reals(u.Group), in.Add))
	case program.Fill:
		return one(u.Fill())
	case program.Tangent:
		return one(u.Tangent())
	case program.Project:
		set, add := u.Project(false), u.Project(true)
		if len(args) == 2 {
			return one(set)
		}
		return inPlace(2, with(func(op *kernel.Op, n int) {
			if op.K[1] == 0 { // so that an old NaN is forgotten
				set(op, n)
			} else {
				add(op, n)
			}
		}, args...))
	case program.Exp:
		return one(u.Exp())
	case program.Unitarize:
		return one(u.Unitarize())
	case program.Angle:
		return one(u.Angle())
	case program.Choose:
		return one(u.Choose(reals))
	case program.Gaussian:
		return []*call{with(u.Gaussian(reals), w.counters)}
	case program.Haar:
		return []*call{with(u.Haar(), w.counters)}
	case program.Accept:
		return []*call{with(u.Accept(), w.counters, args[0])}
	case program.Heatbath:
		return inPlace(0, with(u.Heatbath(), w.counters, args[1]))
	case program.Overrelax:
		return inPlace(0, with(u.Overrelax(), nil, args[1]))
	case program.Pull:
		jacobian := u.Scratch(1)
		return append(inPlace(0, with(u.Pull(), jacobian, args[1])), w.accumulator(in.Tag, jacobian))
	case program.Store:
		return []*call{with(w.masked(u.Copy(reals), u.Choose(reals)), args[0], dst, &w.mask)}
	case program.Accumulate:
		return []*call{w.accumulator(in.Tag, args[0])}
	}
	panic(fmt.Sprint("cpu: unknown opcode ", in.Op))
}

// masked is the kernel whole, or partial where only some lanes have the program's colour.
func (w *worker) masked(whole, partial kernel.Kernel) kernel.Kernel {
	return func(op *kernel.Op, n int) {
		if w.mask.Offsets == nil {
			whole(op, n)
		} else {
			partial(op, n)
		}
	}
}
