package action

import (
	"math"

	"latflow/action/loop"
	"latflow/action/program"
	"latflow/fields"
	"latflow/params"
)

// Gauge is the action S = -(β/N) Re tr [(1 - 8 C1) Σ plaquettes + C1 Σ rectangles].
type Gauge struct {
	Beta, C1 float64
}

// GaugeOf is the action of a gauge job.
func GaugeOf(t params.Theory) Gauge { return Gauge{Beta: t.Beta, C1: t.C1} }

// Stiffness bounds the action's second derivatives, in units of those of the Wilson action at the same β.
func (g Gauge) Stiffness() float64 { return math.Abs(1-8*g.C1) + 8*math.Abs(g.C1) }

// Algebra is the algebra of loops for a lattice and a group.
func Algebra(dims int, g fields.Group) loop.Algebra {
	return loop.Algebra{Dims: dims, N: g.N, Special: g.Special}
}

// Terms writes the action as S = β Σ c_i terms[i].
func (g Gauge) Terms(a loop.Algebra) (terms []loop.Term, c []float64) {
	scale := -1 / float64(2*a.N)
	if g.C1 == 0 {
		return []loop.Term{a.Plaquette()}, []float64{scale}
	}
	return []loop.Term{a.Plaquette(), a.Rectangle()}, []float64{scale * (1 - 8*g.C1), scale * g.C1}
}

// A GaugeTheory is a gauge action on one Backend.
type GaugeTheory struct {
	beta         float64
	space        *Space
	terms        []loop.Term
	c            []float64
	value, force *program.Program
	params       [2]float64
	action       []float64
}

// Bind sets up the action on a space of links.
func (g Gauge) Bind(s *Space) *GaugeTheory {
	t := &GaugeTheory{beta: g.Beta, space: s, action: make([]float64, s.Samples())}
	t.terms, t.c = g.Terms(Algebra(s.Lattice().Dims, s.Group()))
	t.value = s.Compile(func(p *program.Builder) { p.Values(0, t.terms) })
	t.force = s.each(func(p *program.Builder, mu int) {
		k := []program.Coefficient{program.Param(0), program.Param(1)}
		p.Store(1, mu, p.Apply(program.Project, fields.Algebra, k, p.Field(0, fields.Matrix, mu), t.staple(p, mu), p.Field(1, fields.Algebra, mu)))
	})
	return t
}

// staple is the Σ for which the action depends on the link U as -coupling() Re tr U Σ†.
func (t *GaugeTheory) staple(p *program.Builder, mu int) program.Value {
	sum := p.PathSum(program.Offset{}, program.Staples(t.terms[0], mu))
	if len(t.terms) == 1 {
		return sum
	}
	rectangles := p.PathSum(program.Offset{}, program.Staples(t.terms[1], mu))
	return p.Sum(fields.Matrix, program.Scaled(one, sum), program.Scaled(program.Number(t.c[1]/t.c[0]), rectangles))
}

func (t *GaugeTheory) coupling() float64 { return -2 * t.beta * t.c[0] }

// On is the space of links.
func (t *GaugeTheory) On() *Space { return t.space }

// Action is S for each sample.
func (t *GaugeTheory) Action(U Field) []float64 { return t.actionAt(U, t.beta) }

func (t *GaugeTheory) actionAt(U Field, beta float64) []float64 {
	values := t.space.Run(t.value, Call{Fields: [3]Field{U}})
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
	t.space.Run(t.force, Call{Fields: [3]Field{U, P}, Params: t.params[:]})
}

// passes compiles a local update of the links: for each direction, a pass over each colour.
func (t *GaugeTheory) passes(update func(p *program.Builder, mu int, U, staple program.Value) program.Value) (passes []*program.Program) {
	lattice := t.space.Lattice()
	for mu := range lattice.Dims {
		whole := t.space.Compile(func(p *program.Builder) {
			p.Store(0, mu, update(p, mu, p.Field(0, fields.Matrix, mu), t.staple(p, mu)))
		})
		for _, colour := range linkColours(lattice, mu, len(t.terms) > 1) {
			passes = append(passes, whole.On(colour))
		}
	}
	return passes
}

// Metropolis proposes U ← exp(width·X) U, with X a normal element of the algebra.
func (t *GaugeTheory) Metropolis() MetropolisSweep {
	passes := t.passes(func(p *program.Builder, mu int, U, staple program.Value) program.Value {
		k := program.Param(1)
		for hit := range hits {
			tag := 2 * (mu*hits + hit)
			proposal := p.Apply(program.Exp, fields.Matrix, first, p.Draw(program.Gaussian, fields.Algebra, tag, nil), U)
			gain := p.Sum(fields.Real, program.RealTrace(k, proposal, staple.Adjoint()), program.RealTrace(k.Times(-1), U, staple.Adjoint()))
			U = accept(p, tag+1, gain, proposal, U, fields.Matrix)
		}
		return U
	})
	return t.space.metropolis(passes, t.coupling)
}
