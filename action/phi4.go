package action

import (
	"math"

	"latflow/action/loop"
	"latflow/action/program"
	"latflow/fields"
	"latflow/params"
)

// Phi4 is the action S = Σ_x [-2 Σ_μ φ(x) φ(x+μ) + (2D + M2) φ² + Lambda φ⁴].
type Phi4 struct {
	M2, Lambda float64
}

// Phi4Of is the action of a φ⁴ job.
func Phi4Of(t params.Theory) Phi4 { return Phi4{M2: t.M2, Lambda: t.Lambda} }

// Terms defines the action, for the engine and for coupling flows alike:
// S = Σ_x [hop Σ_μ φ(x) φ(x+μ) + potential[0] φ² + potential[1] φ⁴ + ...].
func (a Phi4) Terms(dims int) (hop float64, potential []float64) {
	return -2, []float64{float64(2*dims) + a.M2, a.Lambda}
}

// Amplitude is the typical size of φ: from the Hartree variance of one site, and the minimum of the potential.
func (a Phi4) Amplitude(dims int) float64 {
	_, potential := a.Terms(dims)
	mass := max(0, potential[0])
	variance := 1 / (mass + math.Sqrt(mass*mass+12*a.Lambda))
	return math.Sqrt(variance + a.minimumSquared()/2)
}

// minimumSquared is φ² in the uniform field of least action.
func (a Phi4) minimumSquared() float64 {
	if a.M2 >= 0 {
		return 0
	}
	return -a.M2 / (2 * a.Lambda)
}

type phi4Theory struct {
	Phi4
	hop, quadratic, quartic float64

	space           *Space
	value, add, set *program.Program
	params          [2]float64
}

// Bind sets up the action on a space of scalars.
func (a Phi4) Bind(s *Space) Runnable {
	hop, potential := a.Terms(s.Lattice().Dims)
	t := &phi4Theory{Phi4: a, hop: hop, quadratic: potential[0], quartic: potential[1], space: s}
	t.value = s.Compile(func(p *program.Builder) {
		phi := p.Field(program.U, fields.Real, 0)
		// Each bond is seen from both ends.
		p.Output(0, t.local(p, 1, phi, p.Sum(fields.Real, program.Scaled(program.Number(0.5), neighbours(p, phi))))...)
	})
	kick := func(before func(*program.Builder) program.Value) *program.Program {
		return s.Compile(func(p *program.Builder) {
			gradient := t.gradient(p, program.Param(0), p.Field(program.U, fields.Real, 0))
			p.Store(program.X, 0, p.Sum(fields.Real, append([]program.Term{program.Scaled(program.Param(1), before(p))}, gradient...)...))
		})
	}
	t.add = kick(func(p *program.Builder) program.Value { return p.Field(program.X, fields.Real, 0) })
	t.set = kick(func(p *program.Builder) program.Value { return p.Sum(fields.Real) })
	return t
}

// gradient is h ∂S/∂φ.
func (t *phi4Theory) gradient(p *program.Builder, h program.Coefficient, phi program.Value) []program.Term {
	return []program.Term{
		program.Scaled(h.Times(t.hop), neighbours(p, phi)),
		program.Scaled(h.Times(2*t.quadratic), phi),
		program.Inner(h.Times(4*t.quartic), phi, square(p, phi)),
	}
}

func square(p *program.Builder, x program.Value) program.Value {
	return p.Sum(fields.Real, program.Inner(one, x, x))
}

func neighbours(p *program.Builder, phi program.Value) program.Value {
	var terms []program.Term
	for mu := range p.Dims {
		step := program.Offset{}.Move(loop.Forward(mu))
		terms = append(terms, program.Scaled(one, phi.Shift(step)), program.Scaled(one, phi.Shift(step.Neg())))
	}
	return p.Sum(fields.Real, terms...)
}

// local is sign times the part of the action that depends on one site, given the sum of its neighbours.
func (t *phi4Theory) local(p *program.Builder, sign float64, phi, around program.Value) []program.Term {
	phi2 := square(p, phi)
	return []program.Term{
		program.Inner(program.Number(sign*t.hop), phi, around),
		program.Scaled(program.Number(sign*t.quadratic), phi2),
		program.Inner(program.Number(sign*t.quartic), phi2, phi2),
	}
}

func (t *phi4Theory) On() *Space { return t.space }

func (t *phi4Theory) Action(phi Field) []float64 {
	return t.space.Run(t.value, Call{Fields: Fields{phi}})
}

func (t *phi4Theory) Force(phi, P Field, keep, h float64) {
	t.params = [2]float64{h, keep}
	force := t.add
	if keep == 0 { // P may be a NaN
		force = t.set
	}
	t.space.Run(force, Call{Fields: Fields{phi, P}, Params: t.params[:]})
}

// Metropolis proposes φ ← φ + width·η, with η normal.
func (t *phi4Theory) Metropolis() MetropolisSweep {
	whole := t.space.Compile(func(p *program.Builder) {
		phi := p.Field(program.U, fields.Real, 0)
		around := neighbours(p, phi)
		for hit := range hits {
			proposal := p.Sum(fields.Real, program.Scaled(one, phi), program.Scaled(first[0], p.Draw(program.Gaussian, fields.Real, 2*hit, nil)))
			gain := p.Sum(fields.Real, append(t.local(p, 1, phi, around), t.local(p, -1, proposal, around)...)...)
			phi = accept(p, 2*hit+1, gain, proposal, phi, fields.Real)
		}
		p.Store(program.U, 0, phi)
	})
	var passes []*program.Program
	lattice := t.space.Lattice()
	for _, colour := range colouring(lattice, lattice.Dims, 1) {
		passes = append(passes, whole.On(colour))
	}
	return t.space.metropolis(passes, nil, func() float64 { return 0 })
}

// SchwingerDyson describes the identity's sides.
func (t *phi4Theory) SchwingerDyson(p *program.Builder) {
	phi := p.Field(program.U, fields.Real, 0)
	force := p.Sum(fields.Real, t.gradient(p, one, phi)...)
	p.Output(SquaredForce, program.Inner(one, force, force))
	p.Output(Laplacian, program.Constant(program.Number(2*t.quadratic)), program.Inner(program.Number(12*t.quartic), phi, phi))
}
