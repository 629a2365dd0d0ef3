package anneal

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/stat"

	"latflow/action"
	"latflow/integrator"
	"latflow/params"
)

const (
	// A free field's action has the variance 1/2 for each generator and link. Without a climb, a twentieth of that stands in, as a low estimate.
	generatorsPerVariance = 40
	// Up to this many steps of second order are cheaper than one of fourth.
	mostSecondOrderSteps = 2
	// The pilot's few samples may give twice the true variance, so this share of theirs is a low estimate.
	lowShare = 0.5
	// probedStages are compared with twice their steps, each after probeThermalize steps at its coupling.
	probedStages, probeThermalize = 4, 12
	// Sweeps leave about this many stages correlated.
	correlatedStages = 4
)

// chooseIntegration gives a protocol the cheapest integrator and steps that are precise enough
// for count samples, as far as the job and the given steps leave them open. Collective.
func (t *pilot) chooseIntegration(p protocol, count int, steps params.Optional[int]) (protocol, integrator.WeightError, error) {
	job := t.job.Flow
	if t.eulerFirst() {
		ladder, links := t.ladder(p.stages), float64(t.job.Theory.Dims*t.job.Lattice.Volume())
		// Below β = 2N² the field is no longer free, and its action fluctuates less than a free one would.
		ratio := (ladder.Path.Beta - ladder.Start) / max(ladder.Path.Beta, ladder.Start, 2*float64(t.job.Theory.Group.N*t.job.Theory.Group.N))
		variance := cmp.Or(lowShare*t.spread, ratio*ratio*links*float64(t.job.Theory.Group.Generators())/generatorsPerVariance) / float64(p.stages)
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
		if p.steps = p.scheme().MoreSteps(p.steps, over); job.Integrator == "" && p.integrator == params.RK2 && p.steps > mostSecondOrderSteps {
			p.integrator, p.steps = params.RK4, 1
		}
	}
}

// eulerError bounds the error of the Jacobians. Those of different links are as good as independent.
func (t *pilot) eulerError(p protocol) integrator.WeightError {
	ladder, links, steps := t.ladder(p.stages), float64(t.job.Theory.Dims*t.job.Lattice.Volume()), float64(p.steps)
	perLink := 0.0
	for k := range p.stages {
		size := p.gain * t.flow.EulerSize(ladder.Time(k), ladder.Time(k+1))
		perLink += steps * action.EulerRemainder(t.job.Theory.Dims, t.job.Theory.Group, size/steps)
	}
	return integrator.WeightError{Steps: p.steps, Mean: links * perLink, Deviation: math.Sqrt(links) * perLink}
}

// schemeError measures the error of log w by comparing a few stages with twice their steps.
// It also returns a low estimate of Var log w. Collective.
func (t *pilot) schemeError(p protocol) (e integrator.WeightError, variance float64, err error) {
	coarse, fine := p, p
	fine.steps *= 2
	if p.stages == 1 {
		return t.flow.WholeError(t.host, t.small, p.scheme(), p.steps, t.key().For("steps"))
	}
	ladder, probes := t.ladder(p.stages), min(p.stages, probedStages)
	share := t.growth * float64(p.stages) / float64(probes)
	var climbers [][2]*climber
	bind := func(space *action.Space) {
		climbers = append(climbers, [2]*climber{t.bindClimber(space, coarse), t.bindClimber(space, fine)})
	}
	err = t.withChains(bind, func(team *action.Team, chains []*pilotChain) error {
		for probe := range probes {
			k := (2*probe + 1) * p.stages / (2 * probes)
			var logW [2][]float64
			for _, row := range team.Collect(pilotChains, 2, func(m int, rows [][]float64) {
				c := chains[m]
				c.run(ladder.Time(k), probeThermalize)
				for i, climber := range climbers[m] {
					team.Members[m].Copy(c.V, c.U)
					climber.advance(c.V, k, nil, rows, i, i)
				}
			}) {
				logW[0], logW[1] = append(logW[0], row[0]), append(logW[1], row[1])
			}
			if err := t.host.MayGoOn(); err != nil {
				return err
			}
			mean, spread := p.scheme().Richardson(logW[0], logW[1])
			correlated := float64(min(p.stages, correlatedStages))
			e.Mean, e.Deviation = e.Mean+share*mean, e.Deviation+share*correlated*spread
			variance += share * stat.Variance(logW[1], nil) * lowShare
		}
		return nil
	})
	e.Steps, e.Deviation = p.steps, math.Sqrt(e.Deviation)
	return e, variance, err
}
