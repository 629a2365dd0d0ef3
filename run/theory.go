package run

import (
	"fmt"

	"latflow/action"
	"latflow/fields"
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

func (s *session) bindTheory(space *action.Space) action.Theory {
	if t := s.job.Theory; t.Kind == params.Phi4 {
		return action.Phi4{M2: t.M2, Lambda: t.Lambda}.Bind(space)
	}
	return s.gauge().Bind(space)
}

// bindStart sets up the job's cold or hot start.
func (s *session) bindStart(space *action.Space) func(action.Field, fields.Draw) {
	switch t, hot := s.job.Theory, s.job.Sample.Start == params.Hot; {
	case t.Kind == params.Phi4:
		return action.Phi4{M2: t.M2, Lambda: t.Lambda}.Start(space, hot)
	case hot:
		return space.Hot
	}
	return func(U action.Field, _ fields.Draw) { space.Cold(U) }
}

func (s *session) bindMeter(space *action.Space) measure.Meter {
	if s.job.Theory.Kind == params.Phi4 {
		return measure.Scalar(space)
	}
	return measure.Gauge(space, s.job.Measure.WilsonLoops)
}
