package action

import (
	"slices"

	"latflow/action/loop"
	"latflow/action/program"
	"latflow/decomp"
	"latflow/fields"
)

// A DefectBox is a gauge action S_c near a defect, on a batch of boxes that each have their own c. The defect's links
// are stored times c. Lists hold a number for each sample, and one that a method returns lasts until the next call.
type DefectBox struct {
	Defect
	theory *GaugeTheory
	// U holds the links, and saved the near ones as they were.
	U, saved Field

	weigh, scale, slope, save, restore *program.Program
	heatbath                           []*program.Program
	pulls                              []pullPass
	classes                            int

	factors, work []float64
}

// The parameters of a box's programs.
const (
	boxCoupling = iota
	boxReversed
)

// BindDefect sets up the action on a space whose lattice is the defect's box.
func (g Gauge) BindDefect(space *Space, d Defect) *DefectBox {
	s := space.Weighted()
	b := &DefectBox{Defect: d, theory: g.Bind(s), U: s.NewConfiguration(), saved: s.NewConfiguration(),
		factors: make([]float64, s.Samples()), work: make([]float64, s.Samples())}
	time := d.Box.Dims - 1
	onDefect := func(describe func(p *program.Builder, U program.Value)) *program.Program {
		return s.Compile(func(p *program.Builder) { describe(p, p.Field(program.U, fields.Matrix, time)) }).On(decomp.ListColour(d.Box, slices.Collect(d.cube.Sites())))
	}
	b.weigh = onDefect(func(p *program.Builder, U program.Value) {
		p.Store(program.U, time, p.Mul(p.PerSample(0), p.Apply(program.Unitarize, fields.Matrix, nil, U)))
	})
	b.scale = onDefect(func(p *program.Builder, U program.Value) { p.Store(program.U, time, p.Mul(p.PerSample(0), U)) })
	b.slope = onDefect(func(p *program.Builder, U program.Value) {
		p.Output(0, program.RealTrace(one, U, b.staple(p, time).Adjoint()))
	})
	near := decomp.ListColour(d.Box, slices.Collect(d.Near.Sites()))
	b.save, b.restore = s.copy.On(near), s.choose.On(near)
	order := []program.Coefficient{program.Param(boxCoupling), program.Param(boxReversed)}
	for mu := range d.Box.Dims {
		links := s.Compile(func(p *program.Builder) {
			p.Store(program.U, mu, p.Draw(program.Heatbath, fields.Matrix, mu, order, p.Field(program.U, fields.Matrix, mu), b.staple(p, mu)))
		})
		for _, colour := range d.colours(mu, d.nearLinks(mu)) {
			b.heatbath = append(b.heatbath, links.On(colour))
		}
	}
	b.compilePulls()
	return b
}

// staple is that of one link by itself, so that any set of links may be updated, and in any order.
func (b *DefectBox) staple(p *program.Builder, mu int) program.Value {
	var here program.Offset
	bridges := b.theory.bridges(p, here, mu)
	if len(bridges) == 1 {
		return bridges[0]
	}
	return lineStaple(p, mu, bridges[0], bridges[1], b.theory.bridges(p, here.Move(-loop.Forward(mu)), mu)[1])
}

// Links counts those that a sweep updates.
func (d Defect) Links() (count int) {
	for mu := range d.Box.Dims {
		count += len(d.nearLinks(mu))
	}
	return count
}

func (b *DefectBox) call(reversed bool, perSample ...[]float64) Call {
	call := Call{Fields: Fields{b.U}, Params: []float64{boxCoupling: b.theory.coupling(), boxReversed: 0}, PerSample: perSample}
	if reversed {
		call.Params[boxReversed] = 1
	}
	return call
}

// inOrder yields the passes of a sweep, or of its reverse.
func inOrder[T any](passes []T, reversed bool) func(func(int, T) bool) {
	if reversed {
		return slices.Backward(passes)
	}
	return slices.All(passes)
}

// Weigh gives the defect's links the weights c, whichever they had.
func (b *DefectBox) Weigh(c []float64) { b.theory.space.Run(b.weigh, b.call(false, c)) }

func (b *DefectBox) reweigh(from, to []float64) {
	for s := range b.factors {
		b.factors[s] = to[s] / from[s]
	}
	b.theory.space.Run(b.scale, b.call(false, b.factors))
}

// Slope is ∂S/∂c at the present weights c.
func (b *DefectBox) Slope(c []float64) []float64 {
	for s, sum := range b.theory.space.Run(b.slope, b.call(false)) {
		b.work[s] = -b.theory.coupling() * sum / c[s]
	}
	return b.work
}

// Change takes the weights from those that the links have to others, and returns ΔS. A loop crosses
// the defect twice at most, so S is quadratic in c, and the slope halfway gives the exact difference.
func (b *DefectBox) Change(from, to []float64) []float64 {
	middle := Halfway(from, to)
	b.reweigh(from, middle)
	work := b.Slope(middle)
	b.reweigh(middle, to)
	for s := range work {
		work[s] *= to[s] - from[s]
	}
	return work
}

// Halfway lists the means of two lists of weights.
func Halfway(from, to []float64) []float64 {
	middle := make([]float64, len(from))
	for s := range middle {
		middle[s] = (from[s] + to[s]) / 2
	}
	return middle
}

// Heatbath redraws the near links. Reversed, it is the adjoint of that sweep.
func (b *DefectBox) Heatbath(draw fields.Draw, reversed bool) {
	call := b.call(reversed)
	call.Draw = draw
	for _, pass := range inOrder(b.heatbath, reversed) {
		b.theory.space.Run(pass, call)
	}
}

// Save keeps the near links.
func (b *DefectBox) Save() { b.theory.space.Run(b.save, Call{Fields: Fields{b.saved, b.U}}) }

// Restore takes the flagged samples back to them.
func (b *DefectBox) Restore(flags []bool) {
	b.theory.space.Run(b.restore, Call{Fields: Fields{b.U, b.saved}, Flags: flags})
}
