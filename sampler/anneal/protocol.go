package anneal

import (
	"cmp"

	"latflow/action"
	"latflow/integrator"
	"latflow/params"
)

// A protocol is the way from the prior's coupling to the theory's.
type protocol struct {
	stages     int
	integrator params.Integrator
	steps      int     // of each stage
	gain       float64 // scales an Euler sweep
}

// protocol is the job's. Stand-ins for what is still open serve to size the job.
func (m *Method) protocol() protocol {
	job := m.job
	return protocol{job.Prior.Stages.Or(2), cmp.Or(job.Flow.Integrator, params.RK4), job.Flow.Steps.Or(1), job.Prior.Gain.Or(1)}
}

func (m *Method) ladder(stages int) ladder {
	return ladder{Path: action.PathOf(m.job), Stages: stages}
}

// takesEuler reports whether Euler sweeps can integrate the job's flow.
func (m *Method) takesEuler() bool {
	return m.flow != nil && m.flow.PlaquetteOnly() && m.job.Theory.C1 == 0 && m.job.Theory.Group.HasHeatbath()
}

// scheme is that of a protocol which does not take Euler sweeps.
func (p protocol) scheme() integrator.Scheme {
	scheme, _ := integrator.Named(string(p.integrator)) // params knows the same names
	return scheme
}

func (m *Method) bindSegment(theory *action.PathTheory, p protocol) segment {
	flow := m.flow
	switch {
	case flow == nil:
		return flowSegment(theory, nil, p.stages > 1)
	case p.integrator == params.Euler:
		return eulerSegment(theory, p.steps, func(from, to float64) float64 { return p.gain * flow.EulerSize(from, to) })
	}
	bound := flow.Bind(theory.On(), p.scheme(), p.steps)
	return flowSegment(theory, func(U action.Field, from, to float64) []float64 { return bound.Transport(U, from, to, p.steps) }, p.stages > 1)
}

func (m *Method) bindClimber(space *action.Space, p protocol) *climber {
	theory := action.PathOf(m.job).Bind(space)
	return newClimber(m.ladder(p.stages), theory, m.bindSegment(theory, p), m.job.Sample.Overrelax)
}
