package run

import (
	"fmt"

	"latflow/action"
	"latflow/measure"
	"latflow/params"
)

// theoryName describes an action with all its couplings. It seeds the random numbers, so it must not change.
func theoryName(t params.Theory) string {
	switch t.Kind {
	case params.Phi4:
		return fmt.Sprintf("phi4, m2 = %v, lambda = %v", t.M2, t.Lambda)
	case params.Matrix:
		return fmt.Sprintf("one %v matrix, beta = %v, coefficients = %v", t.Group, t.Beta, t.Coefficients)
	}
	return fmt.Sprintf("%v, %s action, beta = %v", t.Group, t.Action, t.Beta)
}

func (s *session) gauge() action.Gauge {
	return action.Gauge{Beta: s.job.Theory.Beta, C1: s.job.Theory.Action.C1()}
}

func (s *session) phi4() action.Phi4 {
	return action.Phi4{M2: s.job.Theory.M2, Lambda: s.job.Theory.Lambda}
}

func (s *session) bindTheory(space *action.Space) action.Theory {
	if s.job.Theory.Kind == params.Phi4 {
		return s.phi4().Bind(space)
	}
	return s.gauge().Bind(space)
}

// bindStart sets up a hot start, or else a cold one.
func (s *session) bindStart(space *action.Space, start params.Start) action.Start {
	switch scalar, hot := s.job.Theory.Kind == params.Phi4, start == params.Hot; {
	case scalar && hot:
		return s.phi4().Start(space, 0, 1)
	case scalar:
		return s.phi4().Start(space, 1, 0)
	case hot:
		return space.HotStart()
	}
	return space.ColdStart()
}

func (s *session) bindMeter(space *action.Space) measure.Meter {
	if s.job.Theory.Kind == params.Phi4 {
		return measure.Scalar(space)
	}
	return measure.Gauge(space, s.job.Measure.WilsonLoops)
}
