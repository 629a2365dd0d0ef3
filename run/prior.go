package run

import (
	"cmp"

	"latflow/action"
	"latflow/fields"
	"latflow/integrator"
	"latflow/io/runfolder"
	"latflow/luscher"
	"latflow/measure/exact"
	"latflow/params"
	"latflow/sampler"
)

// A protocol is the way from the prior's coupling to the theory's.
type protocol struct {
	stages     int
	integrator params.Integrator
	steps      int     // of each stage
	gain       float64 // scales an Euler sweep
}

// protocol is the job's. Stand-ins for what is still open serve to size the job.
func (s *session) protocol() protocol {
	job := s.job
	return protocol{job.Prior.Stages.Or(2), cmp.Or(job.Flow.Integrator, params.RK4), job.Flow.Steps.Or(1), job.Prior.Gain.Or(1)}
}

func (s *session) ladder(stages int) sampler.Ladder {
	return sampler.Ladder{Path: s.couplings(), Stages: stages}
}

// priorTheory is the job's theory at the prior's coupling.
func (s *session) priorTheory() params.Theory {
	theory := s.job.Theory
	theory.Beta = s.job.Prior.Beta
	return theory
}

func (s *session) priorKey() fields.Key { return s.key().For(theoryName(s.priorTheory())) }

// continuousFlow is nil for plain reweighting and annealing.
func (s *session) continuousFlow() *luscher.Flow {
	if m, ok := s.model.(*luscherModel); ok {
		return m.flow
	}
	return nil
}

// takesEuler reports whether Euler sweeps can integrate the job's flow.
func (s *session) takesEuler() bool {
	flow := s.continuousFlow()
	return flow != nil && flow.PlaquetteOnly() && s.gauge().C1 == 0 && s.group.HasHeatbath()
}

// checkPriorModel refuses a model that the job's protocol cannot use.
func (s *session) checkPriorModel() error {
	switch flow := s.job.Flow; {
	case s.continuousFlow() == nil && flow.Kind != params.NoFlow:
		return s.refuse("sample.model", "only a continuous flow can start from a [prior]")
	case flow.Integrator == params.Euler && !s.takesEuler():
		return s.refuse("flow.integrator", "%q needs flow.order = 0, the Wilson action, and U(1) or SU(N); leave the key out", params.Euler)
	}
	return nil
}

// scheme is that of a protocol which does not take Euler sweeps.
func (p protocol) scheme() integrator.Scheme {
	scheme, _ := integrator.Named(string(p.integrator)) // params knows the same names
	return scheme
}

func (s *session) bindSegment(theory *action.PathTheory, p protocol) sampler.Segment {
	flow := s.continuousFlow()
	switch {
	case flow == nil:
		return sampler.FlowSegment(theory, nil, p.stages > 1)
	case p.integrator == params.Euler:
		return sampler.EulerSegment(theory, p.steps, func(from, to float64) float64 { return p.gain * flow.EulerSize(from, to) })
	}
	m := flow.Bind(theory.On(), p.scheme(), p.steps)
	return sampler.FlowSegment(theory, func(U action.Field, from, to float64) []float64 { return m.Transport(U, from, to, p.steps) }, p.stages > 1)
}

func (s *session) bindClimber(space *action.Space, p protocol) *sampler.Climber {
	theory := s.couplings().Bind(space)
	return sampler.NewClimber(s.ladder(p.stages), theory, s.bindSegment(theory, p), s.job.Sample.Overrelax)
}

// priorRound is the number of configurations that climb together. A checkpoint holds them, so it depends on the job alone.
func (s *session) priorRound() int {
	switch {
	case s.job.Prior.Chain():
		return s.job.Sample.Chains
	case s.lattice.Volume() <= params.SmallVolume:
		return 8
	}
	return 1
}

func (s *session) newAnneal(e *ensemble) (sampler.Sampler, error) {
	var prior sampler.Prior
	if s.job.Prior.Chain() {
		// The chain is the job's heatbath baseline, at the other coupling.
		job := *s.job
		job.Theory, job.Sample.Method = s.priorTheory(), params.Heatbath
		chain, err := s.Machine.newSession(&job, s.Options).newLocal(e, s.priorKey().For("chain"))
		if err != nil {
			return nil, err
		}
		// Slow modes of the prior survive a climb, and correlate the weights. Beside many stages, steps between samples cost little.
		chain.Skip, prior = min(s.protocol().stages/8, 32), chain
	} else {
		prior = s.newFilePrior(e)
	}
	var members []sampler.AnnealMember
	for _, space := range e.team.Members {
		members = append(members, sampler.AnnealMember{Climber: s.bindClimber(space, s.protocol()), Meter: s.bindMeter(space)})
	}
	anneal := sampler.NewAnneal(e.team, prior, members, s.priorKey().For("stages"))
	anneal.Cold = s.job.Sample.Start == params.Cold && s.job.Sample.Overrelax == params.DefaultOverrelax
	return anneal, nil
}

// recordPrior notes what the analysis must know of the ladder, with the exact values along it.
func (s *session) recordPrior() {
	job, facts, ladder := *s.job, &s.saved.Facts, s.ladder(s.job.Prior.Stages.Value)
	facts.Prior = &runfolder.Prior{Beta: ladder.Start, Stages: ladder.Stages, Chain: job.Prior.Chain()}
	facts.Fault = s.priorFiles.Fault
	end := facts.ExactLogZ // at the theory's coupling, on rank 0
	job.Theory.Beta = ladder.Start
	start, err := exact.Answers{}, exact.ErrUnknown
	if s.root() {
		start, err = exact.ForJob(&job)
	}
	facts.Prior.Exact, job.Measure.WilsonLoops = start.Values, nil
	// At a large β each answer takes seconds, so the stages on the way share a part of the work that one may take.
	const mostEffort = 0.25
	effort := start.Effort
	for _, k := range ladder.Marks() {
		mark := runfolder.Mark{Stage: k, Beta: ladder.Beta(k)}
		switch job.Theory.Beta = mark.Beta; {
		case err != nil:
		case k == ladder.Stages && end != nil:
			mark.ExactLogZ = new(*end - start.LogZ)
		case effort < mostEffort:
			var here exact.Answers
			if here, err = exact.ForJob(&job); err == nil {
				mark.ExactLogZ, effort = new(here.LogZ-start.LogZ), effort+here.Effort
			}
		}
		facts.Prior.Marks, facts.ExactLogZ = append(facts.Prior.Marks, mark), mark.ExactLogZ
	}
}

// priorFailure is the error that has kept the prior from giving a round. All ranks have the same.
func (e *ensemble) priorFailure() error {
	if anneal, ok := e.sampler.(*sampler.Anneal); ok {
		if files, ok := anneal.Prior.(*filePrior); ok {
			return files.failure
		}
	}
	return nil
}
