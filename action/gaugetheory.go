package action

import (
	"math"

	"latflow/action/loop"
	"latflow/action/program"
	"latflow/fields"
)

// A GaugeTheory is a gauge action on one Backend.
type GaugeTheory struct {
	space *Space
	// S = β Σ c_i terms[i]
	beta  float64
	terms []loop.Term
	c     []float64
	// The staple weighs the terms in units of the largest |c_i|, and holds links up to reach sites away.
	unit  float64
	reach int

	value, force *program.Program
	params       [2]float64
	action       []float64
}

// Bind sets up the action on a space of links.
func (g Gauge) Bind(s *Space) *GaugeTheory {
	t := &GaugeTheory{beta: g.Beta, space: s, action: make([]float64, s.Samples())}
	t.terms, t.c = g.Terms(Algebra(s.Lattice().Dims, s.Group()))
	for i, term := range t.terms {
		t.unit, t.reach = max(t.unit, math.Abs(t.c[i])), max(t.reach, term.Span())
	}
	t.value = s.Compile(func(p *program.Builder) { p.Values(0, t.terms) })
	t.force = s.each(func(p *program.Builder, mu int) {
		k := []program.Coefficient{program.Param(0), program.Param(1)}
		U, P := p.Field(program.U, fields.Matrix, mu), p.Field(program.X, fields.Algebra, mu)
		p.Store(program.X, mu, p.Apply(program.Project, fields.Algebra, k, U, t.staple(p, mu), P))
	})
	return t
}

// staple is the Σ for which the action depends on the link U as -coupling() Re tr U Σ†.
func (t *GaugeTheory) staple(p *program.Builder, mu int) program.Value {
	if len(t.terms) == 1 {
		return p.Staple(t.terms[0], mu)
	}
	var weighted []program.Term
	for i, term := range t.terms {
		weighted = append(weighted, program.Scaled(program.Number(-t.c[i]/t.unit), p.Staple(term, mu)))
	}
	return p.Sum(fields.Matrix, weighted...)
}

// coupling has the sign of β, whatever those of the terms are. The heatbath needs that.
func (t *GaugeTheory) coupling() float64 { return 2 * t.beta * t.unit }

// A linkUpdate describes the new value of the link U along mu.
type linkUpdate func(p *program.Builder, mu int, U, staple program.Value) program.Value

// updateLinks compiles an update of the links along mu, which must then be restricted to a colour.
func (t *GaugeTheory) updateLinks(mu int, update linkUpdate) *program.Program {
	return t.space.Compile(func(p *program.Builder) {
		p.Store(program.U, mu, update(p, mu, p.Field(program.U, fields.Matrix, mu), t.staple(p, mu)))
	})
}

// On is the space of links.
func (t *GaugeTheory) On() *Space { return t.space }

// Action is S for each sample.
func (t *GaugeTheory) Action(U Field) []float64 { return t.actionAt(U, t.beta) }

func (t *GaugeTheory) actionAt(U Field, beta float64) []float64 {
	values := t.space.Run(t.value, Call{Fields: Fields{U}})
	clear(t.action)
	for i, c := range t.c {
		for s := range t.action {
			t.action[s] += beta * c * values[i*len(t.action)+s]
		}
	}
	return t.action
}

// Force is P ← keep·P + h ∂S.
func (t *GaugeTheory) Force(U, P Field, keep, h float64) {
	t.params = [2]float64{-h * t.coupling(), keep}
	t.space.Run(t.force, Call{Fields: Fields{U, P}, Params: t.params[:]})
}
