package action

import (
	"latflow/action/program"
	"latflow/fields"
)

// hits is the number of proposals to one variable in a sweep. They share the sum over its neighbours.
const hits = 4

// accept is the proposal with probability exp(gain), and else the old value. Output 0 counts the acceptances.
func accept(p *program.Builder, tag int, gain, proposal, old program.Value, kind fields.Kind) program.Value {
	accepted := p.Draw(program.Accept, fields.Real, tag, nil, gain)
	p.Output(0, program.Scaled(one, accepted))
	return p.Apply(program.Choose, kind, nil, proposal, old, accepted)
}

// metropolis runs passes whose parameters are the width and a coupling, and which may keep values in a field.
func (s *Space) metropolis(passes []*program.Program, stored Field, coupling func() float64) MetropolisSweep {
	accepted, params := make([]float64, s.Samples()), make([]float64, 2)
	idle := float64(hits * s.missingLinks()) // proposals to a zero, which change nothing and are all accepted
	proposals := float64(hits*s.point.Components*s.Lattice().Volume()) - idle
	return func(U Field, width float64, draw fields.Draw) []float64 {
		clear(accepted)
		params[0], params[1] = width, coupling()
		for _, pass := range passes {
			for sample, count := range s.Run(pass, Call{Fields: Fields{program.U: U, program.Y: stored}, Params: params, Draw: draw}) {
				accepted[sample] += count
			}
		}
		for sample := range accepted {
			accepted[sample] = (accepted[sample] - idle) / proposals
		}
		return accepted
	}
}

// Metropolis proposes U ← exp(width·X) U, with X a normal element of the algebra.
func (t *GaugeTheory) Metropolis() MetropolisSweep {
	passes := t.passes(hitLink)
	return t.space.metropolis(passes, t.stored, t.coupling)
}

func hitLink(p *program.Builder, mu int, U, staple program.Value) program.Value {
	k := program.Param(1)
	for hit := range hits {
		tag := 2 * (mu*hits + hit)
		proposal := p.Apply(program.Exp, fields.Matrix, first, p.Draw(program.Gaussian, fields.Algebra, tag, nil), U)
		gain := p.Sum(fields.Real, program.RealTrace(k, proposal, staple.Adjoint()), program.RealTrace(k.Times(-1), U, staple.Adjoint()))
		U = accept(p, tag+1, gain, proposal, U, fields.Matrix)
	}
	return U
}
