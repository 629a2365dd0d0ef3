package run

import (
	"latflow/action"
	"latflow/measure"
	"latflow/params"
)

// theoryName describes an action with all its couplings. It seeds the random numbers, so it must not change.
func theoryName(t params.Theory) string { return t.String() }

func (s *session) gauge() action.Gauge {
	return action.Gauge{Beta: s.job.Theory.Beta, C1: s.job.Theory.Action.C1()}
}

func (s *session) bindTheory(space *action.Space) action.Runnable {
	return action.Bind(s.job.Theory, space)
}

// bindStart sets up a hot start, or else a cold one.
func (s *session) bindStart(space *action.Space, start params.Start) action.Start {
	if start == params.Hot {
		return s.bindTheory(space).Hot()
	}
	return s.bindTheory(space).Cold()
}

func (s *session) bindMeter(space *action.Space) measure.Meter {
	if s.job.Theory.Kind == params.Phi4 {
		return measure.Scalar(space)
	}
	return measure.Gauge(space, s.job.Measure.WilsonLoops)
}
