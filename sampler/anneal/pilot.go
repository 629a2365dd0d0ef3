package anneal

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/floats/scalar"
	"gonum.org/v1/gonum/stat"

	"latflow/action"
	"latflow/fields"
	"latflow/integrator"
	"latflow/internal/phrase"
	"latflow/io/runfolder"
	"latflow/params"
	"latflow/sampler"
)

const (
	pilotChains = 16
	// pilotThermalize steps take a small lattice from a cold start to equilibrium.
	pilotThermalize = 60
	// pilotStages is the longest ladder that a pilot climbs. Beyond it, Var log w falls like 1/stages.
	pilotStages = 48
	// pilotOverrelax is the overrelaxation sweeps of a step of the pilot's chains.
	pilotOverrelax = 2
	// mostTrials ends a search for the stages that does not settle.
	mostTrials = 5
	// The search has settled when the next ladder differs from the last by at most one part in this many.
	settledParts = 4
	// Gains are rounded to this many decimals, which serve and read better.
	gainDigits = 2
)

// A pilot chooses a protocol on small lattices: Var log w, and the mean of its integration error, grow like the volume.
// It has random numbers of its own, so a job that states the same protocol gives the same run.
type pilot struct {
	*Method
	host   sampler.Host
	small  params.Shape
	growth float64
	rounds int // of the chains, for one variance
	// spread is Var log w on the job's lattice times the stages, or 0 if no ladder has been climbed.
	spread float64
}

// newPilot takes lattices of a few hundred sites, and rounds that give a variance to about a tenth.
func (m *Method) newPilot(host sampler.Host) *pilot {
	const (
		extent2D, extent3D, extent4D = 12, 6, 4
		rounds2D, roundsAbove2D      = 16, 12
		// Without a Runge-Kutta flow stages are cheap, and 4⁴ lacks the slow modes that decide their number and gain.
		cheapExtent = 6
	)
	extent, rounds := sampler.ByDims(m.job, extent2D, extent3D, extent4D), sampler.ByDims(m.job, rounds2D, roundsAbove2D, roundsAbove2D)
	least := cheapExtent
	if m.flow != nil && !m.takesEuler() {
		least = m.flow.MinExtent()
	}
	small := sampler.Shrunk(m.job, max(extent, least))
	return &pilot{Method: m, host: host, small: small, growth: float64(m.job.Lattice.Volume()) / float64(small.Volume()), rounds: rounds}
}

// Calibrate fills in what the job leaves open of its protocol, and records the integration error.
func (m *Method) Calibrate(host sampler.Host, saved *runfolder.Checkpoint) error {
	job, facts := m.job, &saved.Facts
	saved.CheckedFiles = m.files.checked
	if facts.Prior != nil {
		return nil
	}
	if m.flow != nil {
		m.flow.Halt = host.Halted
		defer func() { m.flow.Halt = nil }()
	}
	t := m.newPilot(host)
	p, err := t.chooseLadder()
	if err != nil {
		return err
	}
	if m.flow != nil {
		var e integrator.WeightError
		if p, e, err = t.chooseIntegration(p, integrator.PlannedCount(job.Sample.Count), job.Flow.Steps); err != nil {
			return err
		}
		if !e.Finite() {
			return job.Refuse("flow.steps", "the flow needs more than %s of %s in each stage", phrase.Count(e.Steps, "step"), p.integrator)
		}
		job.Flow.Integrator, job.Flow.Steps = p.integrator, params.Some(p.steps)
		facts.Integration = new(runfolder.Integration(e))
		if p.integrator == params.Euler {
			job.Prior.Gain = params.Some(p.gain)
		}
	}
	job.Prior.Stages = params.Some(p.stages)
	m.record(facts)
	return nil
}

// eulerFirst reports whether the job takes Euler sweeps, provided that they are precise enough.
func (t *pilot) eulerFirst() bool {
	return t.takesEuler() && (t.job.Flow.Integrator == "" || t.job.Flow.Integrator == params.Euler)
}

// chooseLadder finds the stages at which exp(-Var log w) is about prior.ess, and the gain that makes the variance least.
func (t *pilot) chooseLadder() (p protocol, err error) {
	job := t.job.Prior
	p = protocol{stages: min(job.Stages.Or(1), pilotStages), gain: job.Gain.Or(1)}
	open := func() bool { return !job.Stages.Set || t.eulerFirst() && !job.Gain.Set && job.Stages.Value > 1 }
	wanted := job.Stages.Or(1)
	for trial := 1; open(); trial++ {
		t.host.Stage("pilot run of "+phrase.Count(p.stages, "stage"), 0, t.rounds)
		if t.flow != nil {
			// A rough integration is enough for a variance.
			if p, _, err = t.chooseIntegration(p, 1, params.Optional[int]{}); err != nil {
				return p, err
			}
		}
		ofFlow, total, err := t.climb(p)
		if err != nil {
			return p, err
		}
		if spread := stat.Variance(ofFlow, nil); p.integrator == params.Euler && !job.Gain.Set && p.stages > 1 && p.gain > 0 && spread > 0 {
			// The flow's part of log w is linear in the gain.
			gain := scalar.Round(min(max(p.gain*(1-stat.Covariance(ofFlow, total, nil)/spread), 0), params.MaxGain), gainDigits)
			floats.AddScaled(total, gain/p.gain-1, ofFlow)
			p.gain = gain
		}
		if t.spread = float64(p.stages) * t.growth * stat.Variance(total, nil); job.Stages.Set {
			break
		}
		need := math.Ceil(t.spread / -math.Log(job.ESS))
		if !(need <= params.MaxStages) {
			if p.stages == pilotStages {
				return p, t.job.Refuse("prior.stages", "an ESS of %v needs about %.2g stages, and the limit is %d: take couplings that are closer", job.ESS, need, params.MaxStages)
			}
			need = params.MaxStages
		}
		wanted = max(int(need), 1)
		next := min(wanted, pilotStages)
		if near := settledParts*max(next-p.stages, p.stages-next) <= p.stages; near || trial == mostTrials {
			break
		}
		if p.stages = next; next == 1 {
			break
		}
	}
	if p.stages = wanted; wanted == 1 {
		p.gain = job.Gain.Or(1) // training has found the best
	}
	return p, nil
}

// A pilotChain is heatbath chains on one member, whose coupling may change.
type pilotChain struct {
	theory *action.PathTheory
	update sampler.Update
	U, V   action.Field
	draw   fields.Draw
	halted func() bool
}

func (c *pilotChain) run(time float64, steps int) {
	rows := slices.Repeat([][]float64{{0}}, c.theory.On().Samples())
	for c.theory.MoveTo(time); steps > 0 && !c.halted(); steps-- {
		c.draw.Step++
		c.update.Step(c.U, sampler.Move{Draw: c.draw}, rows)
	}
}

// withChains lets bind set up each member, and then work use the thermalised chains.
func (t *pilot) withChains(bind func(*action.Space), work func(*action.Team, []*pilotChain) error) error {
	team, err := t.host.Team(action.Workload{Shape: t.small, Samples: pilotChains, Resident: true, Alone: true})
	if err != nil {
		return err
	}
	defer team.Close()
	var chains []*pilotChain
	for m, space := range team.Members {
		theory := action.PathOf(t.job).Bind(space)
		chains = append(chains, &pilotChain{theory, sampler.NewHeatbath(theory, pilotOverrelax), space.NewConfiguration(), space.NewConfiguration(),
			fields.Draw{Key: t.key().For("pilot"), FirstChain: team.First(m)}, t.host.Halted})
		bind(space)
	}
	team.Each(pilotChains, func(m int) {
		team.Members[m].Cold(chains[m].U)
		chains[m].run(0, pilotThermalize)
	})
	return work(team, chains)
}

// climb returns log w of the pilot's samples, and the part of it that is due to the flow.
func (t *pilot) climb(p protocol) (ofFlow, total []float64, err error) {
	var climbers []*climber
	bind := func(space *action.Space) { climbers = append(climbers, t.bindClimber(space, p)) }
	err = t.withChains(bind, func(team *action.Team, chains []*pilotChain) error {
		for round := range t.rounds {
			t.host.Advance(round)
			for _, row := range team.Collect(pilotChains, parts, func(m int, rows [][]float64) {
				c, draw := chains[m], fields.Draw{Key: t.key().For("pilot stages"), FirstChain: round*pilotChains + team.First(m)}
				c.run(0, t.job.Theory.Dims-1) // the more dimensions, the longer a chain remembers
				team.Members[m].Copy(c.V, c.U)
				for k := 0; k < p.stages && !t.host.Halted(); k++ {
					climbers[m].Climb(c.V, k, draw, rows)
				}
			}) {
				ofFlow, total = append(ofFlow, row[byFlow]), append(total, row[byFlow]+row[byStep])
			}
			if err := t.host.MayGoOn(); err != nil {
				return err
			}
		}
		return nil
	})
	return ofFlow, total, err
}
