package run

import (
	"latflow/action"
	"latflow/integrator"
	"latflow/measure"
	"latflow/params"
	"latflow/sampler"
)

// checksFile holds the sums that test a chain, for some of its steps.
const checksFile = "checks.csv"

const (
	// forcesPerCheck is the work between two checks. A check costs one or two forces, and so stays under 2% of the run.
	forcesPerCheck = 120
	// checkedTogether is the number of successive samples that are checked where there are no chains. They fill the lanes and threads.
	checkedTogether = 32
)

func (s *session) bindChecks(space *action.Space) measure.Meter {
	return measure.Checks(space, s.bindTheory(space).SchwingerDyson, space.HasLinks())
}

// forcesPerStep is a low estimate of the cost of a step with its measurements, once all is tuned.
func (s *session) forcesPerStep() int {
	const (
		measuring, heatbath, metropolis, haar, coupling = 1, 3, 3, 1, 20
		// A step of a continuous flow takes at least two forces and two Laplacians.
		flowStep = 4
	)
	job := s.job
	switch _, couples := s.model.(*couplingModel); {
	case job.Sample.Method == params.Heatbath:
		return measuring + heatbath + job.Sample.Overrelax
	case job.Sample.Method == params.Metropolis:
		return measuring + metropolis
	case job.Sample.Method == params.HMC:
		splitting, _ := integrator.NamedSplitting(string(job.Sample.MDIntegrator)) // params knows the same names
		return measuring + splitting.Forces()*job.Sample.MDSteps.Value
	case couples:
		return measuring + coupling
	}
	flow := 0
	if s.continuousFlow() != nil && job.Flow.Integrator != params.Euler {
		flow = flowStep * job.Flow.Steps.Value
	}
	if job.Prior.Set {
		return measuring + job.Prior.Stages.Value*(heatbath+job.Sample.Overrelax+flow)
	}
	return measuring + haar + flow
}

// check measures the configurations that those of the rows drew which are due. Collective.
func (l *sampling) check(rows [][]float64) [][]float64 {
	together, every := checkedTogether, ceilDiv(forcesPerCheck, l.forcesPerStep())
	if l.job.Sample.Method.Local() || l.job.Prior.Chain() {
		together = l.job.Sample.Chains
	}
	indices := indicesOf(rows, func(index int) bool { return index/together%every == 0 })
	if l.checks == nil || indices == nil {
		return nil
	}
	l.control.charge(&l.saved.Facts.Seconds.Measure)
	width, points := len(l.checks[0].Names()), make([][]float64, len(l.checks))
	l.sampler.VisitDrawn(indices, func(member int, U action.Field, held []sampler.Held) {
		values := measure.Values(l.checks[member], l.team.Members[member], U)
		for _, h := range held {
			points[member] = append(append(points[member], float64(h.Index)), values[h.Sample]...)
		}
	})
	return l.gatherRows(points, 1+width)
}
