package run

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/stat"

	"latflow/action"
	"latflow/integrator"
	"latflow/params"
	"latflow/sampler"
	"latflow/train"
)

// chooseIntegration gives a protocol the cheapest integrator and steps that are precise enough
// for count samples, as far as the job and the given steps leave them open. Collective.
func (t *pilot) chooseIntegration(p protocol, count int, steps params.Optional[int]) (protocol, integrator.WeightError, error) {
	job := t.job.Flow
	if t.eulerFirst() {
		// Without a climb, a twentieth of the variance of a free field's action stands in, as a low estimate.
		ladder, links := t.ladder(p.stages), float64(t.lattice.Dims*t.lattice.Volume())
		ratio := (ladder.Path.Beta - ladder.Start) / max(ladder.Path.Beta, ladder.Start, 2*float64(t.group.N*t.group.N))
		variance := cmp.Or(t.spread/2, ratio*ratio*links*float64(t.group.Generators())/40) / float64(p.stages)
		p.integrator = params.Euler
		for p.steps = steps.Or(1); p.steps <= params.MaxEulerSteps; p.steps++ {
			e := t.eulerError(p)
			if job.Integrator != "" && (steps.Set || p.steps == params.MaxEulerSteps) || e.Excess(min(variance, 1), count) <= 1 {
				return p, e, nil
			}
			if steps.Set {
				break
			}
		}
	}
	if p.integrator = job.Integrator; p.integrator == "" {
		p.integrator = params.RK2
		if steps.Set {
			p.integrator = params.RK4
		}
	}
	for p.steps = steps.Or(1); ; {
		e, variance, err := t.schemeError(p)
		over := e.Excess(min(variance, 1), count)
		if err != nil || steps.Set || over <= 1 || p.steps == integrator.MostSteps || integrator.Hopeless(variance, p.steps*p.stages) {
			return p, e, err
		}
		// Two steps of second order are cheaper than one of fourth; more are not.
		if p.steps = p.scheme().MoreSteps(p.steps, over); job.Integrator == "" && p.integrator == params.RK2 && p.steps > 2 {
			p.integrator, p.steps = params.RK4, 1
		}
	}
}

// eulerError bounds the error of the Jacobians. Those of different links are as good as independent.
func (t *pilot) eulerError(p protocol) integrator.WeightError {
	ladder, links, steps := t.ladder(p.stages), float64(t.lattice.Dims*t.lattice.Volume()), float64(p.steps)
	perLink := 0.0
	for k := range p.stages {
		size := p.gain * t.continuousFlow().EulerSize(ladder.Time(k), ladder.Time(k+1))
		perLink += steps * action.EulerRemainder(t.lattice.Dims, t.group, size/steps)
	}
	return integrator.WeightError{Steps: p.steps, Mean: links * perLink, Deviation: math.Sqrt(links) * perLink}
}

// schemeError measures the error of log w by comparing a few stages with twice their steps.
// It also returns a low estimate of Var log w. Collective.
func (t *pilot) schemeError(p protocol) (e integrator.WeightError, variance float64, err error) {
	coarse, fine := p, p
	fine.steps *= 2
	if p.stages == 1 {
		return t.wholeFlowError(p)
	}
	ladder, probes := t.ladder(p.stages), min(p.stages, 4)
	share := t.growth * float64(p.stages) / float64(probes)
	var theories []*action.PathTheory
	var segments [][2]sampler.Segment
	bind := func(space *action.Space) {
		theory := t.couplings().Bind(space)
		theories, segments = append(theories, theory), append(segments, [2]sampler.Segment{t.bindSegment(theory, coarse), t.bindSegment(theory, fine)})
	}
	err = t.withChains(bind, func(team *action.Team, chains []*pilotChain) error {
		for probe := range probes {
			k := (2*probe + 1) * p.stages / (2 * probes)
			var logW [2][]float64
			for _, row := range team.Collect(pilotChains, 2, func(m int, rows [][]float64) {
				c := chains[m]
				c.run(ladder.Time(k), 12)
				for i, segment := range segments[m] {
					team.Members[m].Copy(c.V, c.U)
					theories[m].MoveTo(ladder.Time(k))
					for s, gain := range segment(c.V, ladder.Time(k), ladder.Time(k+1), nil) {
						rows[s][i] = gain
					}
					for s, S := range theories[m].Change(c.V, ladder.Time(k), ladder.Time(k+1)) {
						rows[s][i] -= S
					}
				}
			}) {
				logW[0], logW[1] = append(logW[0], row[0]), append(logW[1], row[1])
			}
			if err := t.mayGoOn(); err != nil {
				return err
			}
			mean, spread := p.scheme().Richardson(logW[0], logW[1])
			// Sweeps leave about this many stages correlated.
			correlated := float64(min(p.stages, 4))
			e.Mean, e.Deviation = e.Mean+share*mean, e.Deviation+share*correlated*spread
			variance += share * stat.Variance(logW[1], nil) / 2
		}
		return nil
	})
	e.Steps, e.Deviation = p.steps, math.Sqrt(e.Deviation)
	return e, variance, err
}

// wholeFlowError is schemeError for one stage, where the theory may have no heatbath.
func (t *pilot) wholeFlowError(p protocol) (integrator.WeightError, float64, error) {
	team, err := t.newTeam(workload{lattice: t.small, samples: train.StepSamples, alone: true})
	if err != nil {
		return integrator.WeightError{}, 0, err
	}
	defer team.Close()
	gauge := train.NewStepGauge(team, t.continuousFlow(), t.couplings(), p.scheme(), t.lattice.Volume(), t.priorKey().For("steps"))
	gauge.Tick = func(int, float64) error { return t.mayGoOn() }
	e := gauge.Measure(p.steps)
	return e, gauge.Variance(p.steps), gauge.Err
}
