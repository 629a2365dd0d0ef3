package program

import (
	"slices"

	"latflow/fields"
	"latflow/internal/kernel"
)

// An emitter writes the code of one phase. It computes a value just before its
// first use, which keeps the scratch small and in cache.
type emitter struct {
	*compiler
	phase   int
	code    []Instruction
	done    map[*node]bool
	scratch int
}

func (c *compiler) emitPhase(phase int) {
	e := &emitter{compiler: c, phase: phase, done: map[*node]bool{}}
	if phase == c.last {
		for _, s := range c.stores {
			if e.storesDirectly(s) {
				c.home[s.value.node] = s.to
			}
		}
	}
	for _, n := range c.nodes {
		if n.phase == phase && c.isTemp(n) {
			e.place(Value{node: n})
		}
	}
	for _, o := range c.sums {
		if total := o.term.args[0]; total.node.phase == phase {
			e.code = append(e.code, Instruction{Op: Accumulate, Args: []Place{e.place(total)}, Tag: o.index})
		}
	}
	if phase == c.last {
		var copies []Instruction
		for _, s := range c.stores {
			if from := e.place(s.value); from != s.to {
				copies = append(copies, Instruction{Op: Store, Dst: s.to, Args: []Place{from}})
			}
		}
		e.code = append(e.code, copies...)
	}
	c.program.Phases[phase] = Phase{Code: e.code, Scratch: shareScratch(e.code), Places: inMemory(e.code)}
}

// storesDirectly reports whether a value can be computed in its field, without a copy.
func (e *emitter) storesDirectly(s store) bool {
	n := s.value.node
	if n.given != nil || len(e.users[n]) > 1 || e.isTemp(n) {
		return false
	}
	readers := e.users[e.places[s.to]]
	if len(readers) == 0 {
		return true
	}
	inPlace := len(n.terms) == 1 && operations[n.terms[0].op].inPlace
	return inPlace && !slices.ContainsFunc(readers, func(u use) bool { return u != use{user: n} })
}

// place returns where v is, after the code that computes it.
func (e *emitter) place(v Value) Place {
	n := v.node
	if n.given != nil {
		e.home[n] = *n.given
	} else if n.phase == e.phase && !e.done[n] {
		e.done[n] = true
		if _, ok := e.home[n]; !ok {
			e.home[n] = Place{Space: InScratch, Kind: n.kind, Index: e.scratch}
			e.scratch++
		}
		e.sum(n)
	}
	p := e.home[n]
	p.Offset = v.offset
	return p
}

func (e *emitter) sum(n *node) {
	started := false
	emit := func(t Term) {
		in := Instruction{Op: t.op, Dst: e.home[n], Add: started, K: t.k, Tag: t.tag}
		for i, v := range t.args {
			in.Args = append(in.Args, e.place(v))
			if i < len(in.Adjoint) && t.op != Combine {
				in.Adjoint[i] = v.adjoint
			}
		}
		e.code, started = append(e.code, in), true
	}
	var linear, others []Term
	var constant Coefficient
	for _, t := range n.terms {
		switch {
		case t.op == Fill:
			constant = constant.plus(1, t.k[0])
		case operations[t.op].linear:
			linear = append(linear, t)
		default:
			others = append(others, t)
		}
	}
	if n.kind == fields.Real && (!constant.isZero() || len(linear)+len(others) == 0) {
		emit(Constant(constant))
	}
	if len(others) > 0 && !others[0].op.Adds() {
		emit(others[0])
		others = others[1:]
	}
	for chunk := range slices.Chunk(linear, kernel.MaxTerms) {
		merged := Term{op: chunk[0].op}
		for _, t := range chunk {
			merged.args, merged.k = append(merged.args, t.args...), append(merged.k, t.k...)
		}
		if merged.op == Mix && !started {
			merged.k = slices.Concat(merged.k, make([]Coefficient, 2*kernel.MaxTerms-len(merged.k)), []Coefficient{constant})
		}
		emit(merged)
	}
	for _, t := range others {
		emit(t)
	}
}

// shareScratch renumbers the scratch values so that dead ones make room, and lists their kinds.
func shareScratch(code []Instruction) (kinds []fields.Kind) {
	lastUse := map[int]int{}
	for i, in := range code {
		for _, arg := range in.Args {
			if arg.Space == InScratch {
				lastUse[arg.Index] = i
			}
		}
	}
	slot, free := map[int]int{}, map[fields.Kind][]int{}
	for i := range code {
		in := &code[i]
		if dst := &in.Dst; dst.Space == InScratch && in.Op != Accumulate {
			if _, ok := slot[dst.Index]; !ok {
				if spare := free[dst.Kind]; len(spare) > 0 {
					slot[dst.Index], free[dst.Kind] = spare[len(spare)-1], spare[:len(spare)-1]
				} else {
					slot[dst.Index], kinds = len(kinds), append(kinds, dst.Kind)
				}
			}
			dst.Index = slot[dst.Index]
		}
		for j := range in.Args {
			if arg := &in.Args[j]; arg.Space == InScratch {
				value := arg.Index
				arg.Index = slot[value]
				if last, ok := lastUse[value]; ok && last == i {
					free[arg.Kind] = append(free[arg.Kind], arg.Index)
					delete(lastUse, value)
				}
			}
		}
	}
	return kinds
}

func inMemory(code []Instruction) (list []Place) {
	seen := map[Place]bool{}
	for _, in := range code {
		for _, place := range append(slices.Clip(in.Args), in.Dst) {
			if place.InMemory() && !seen[place] {
				list, seen[place] = append(list, place), true
			}
		}
	}
	return list
}
