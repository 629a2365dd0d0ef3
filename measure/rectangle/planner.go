package rectangle

import (
	"fmt"
	"slices"

	"latflow/action"
	"latflow/action/loop"
	"latflow/action/program"
	"latflow/fields"
)

// A pass is one program, and the loops that its outputs are.
type pass struct {
	program *program.Program
	outputs []Loop
}

// A slot holds a matrix at each site. It is a component of the links U, or of the work field X.
type slot struct{ field, component int }

func link(mu int) slot { return slot{program.U, mu} }

// A planner lists the passes of a measurement.
type planner struct {
	space  *action.Space
	closed [loop.MaxDims]bool // the axes without ghosts
	passes []pass
	busy   []bool // by component of the work field
	// known holds the programs by their code. Long walks repeat a few, and a GPU compiles each.
	known map[string]*program.Program
}

func newPlanner(space *action.Space) *planner {
	pl := &planner{space: space, known: map[string]*program.Program{}}
	for mu := range pl.closed {
		pl.closed[mu] = !space.Layout().Open(mu)
	}
	return pl
}

// A draft is a pass that is being described.
type draft struct {
	*program.Builder
	outputs []Loop
}

func (pl *planner) draft() *draft {
	d := &draft{Builder: program.New(pl.space.Lattice().Dims, pl.space.Group())}
	d.Closed = pl.closed
	return d
}

// read is the matrix that lies some steps further along an axis.
func (d *draft) read(s slot, axis, steps int) program.Value {
	var by program.Offset
	by[axis] = steps
	return d.Field(s.field, fields.Matrix, s.component).Shift(by)
}

// close measures a loop, given the two ways around it from one corner to another.
func (d *draft) close(l Loop, one, other program.Value) {
	d.Output(len(d.outputs), program.RealTrace(program.Number(1), one, other.Adjoint()))
	d.outputs = append(d.outputs, l)
}

// add ends a pass, which stores the given values in slots that were free.
func (pl *planner) add(d *draft, kept ...program.Value) (slots []slot) {
	for _, v := range kept {
		c := slices.Index(pl.busy, false)
		if c < 0 {
			c, pl.busy = len(pl.busy), append(pl.busy, false)
		}
		pl.busy[c], slots = true, append(slots, slot{program.X, c})
		d.Store(program.X, c, v)
	}
	p := d.Compile()
	code := fmt.Sprint(p.Phases)
	if pl.known[code] == nil {
		pl.known[code] = p
		pl.space.Prepare(p)
	}
	pl.passes = append(pl.passes, pass{pl.known[code], d.outputs})
	return slots
}

func (pl *planner) free(slots ...slot) {
	for _, s := range slots {
		if s.field == program.X {
			pl.busy[s.component] = false
		}
	}
}

// longestStride bounds the steps of a pass, so that what it reads stays in the cache.
const longestStride = 16

// stride is the number of steps that one pass takes along an axis. Where that has ghosts, it is one.
func (pl *planner) stride(axis int) int {
	if pl.closed[axis] {
		return longestStride
	}
	return 1
}

// A walk takes some matrices backwards along an axis: M_i(x) ← step(M_i(x + axis)), so many times.
type walk struct {
	from        []slot
	axis, steps int
	// step takes M_i to the site that lies at steps from that of the pass.
	step func(d *draft, i, at int, m program.Value) program.Value
	// measure, if not nil, sees the matrices at the start and after each step. They are then not kept.
	measure func(d *draft, steps int, matrices []program.Value)
}

// walk returns the slots of the matrices at the end, which are new ones. It leaves those of the start as they are.
func (pl *planner) walk(w walk) []slot {
	slots := w.from
	for done := 0; ; {
		d, first, stride := pl.draft(), done == 0, min(pl.stride(w.axis), w.steps-done)
		var matrices []program.Value
		for _, s := range slots {
			matrices = append(matrices, d.read(s, w.axis, stride))
		}
		if first && w.measure != nil {
			w.measure(d, 0, matrices)
		}
		for at := stride - 1; at >= 0; at-- {
			for i, m := range matrices {
				matrices[i] = w.step(d, i, at, m)
			}
			if done++; w.measure != nil {
				w.measure(d, done, matrices)
			}
		}
		if done == w.steps && w.measure != nil {
			matrices = nil
		}
		next := pl.add(d, matrices...)
		if !first {
			pl.free(slots...)
		}
		if slots = next; done == w.steps {
			return slots
		}
	}
}
