package run

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"latflow/action"
	"latflow/decomp"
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
	// Up to plannedCount, the integration does not depend on the count, so that a run can be extended.
	plannedCount = 16384
)

// A pilot chooses a protocol on small lattices: Var log w, and the mean of its integration error, grow like the volume.
// It has random numbers of its own, so a job that states the same protocol gives the same run.
type pilot struct {
	*vigil
	small  decomp.Lattice
	growth float64
	rounds int // of the chains, for one variance
	// spread is Var log w on the job's lattice times the stages, or 0 if no ladder has been climbed.
	spread float64
}

func (v *vigil) newPilot() *pilot {
	s := v.session
	extent, rounds := map[int]int{2: 12, 3: 6, 4: 4}[s.lattice.Dims], map[int]int{2: 16, 3: 12, 4: 12}[s.lattice.Dims]
	if flow := s.continuousFlow(); flow != nil && !s.takesEuler() {
		extent = max(extent, flow.MinExtent())
	} else { // stages are cheap, and 4⁴ lacks the slow modes that decide their number and gain
		extent = max(extent, 6)
	}
	small := decomp.NewLattice(s.shrunk(extent)...)
	return &pilot{v, small, float64(s.lattice.Volume()) / float64(small.Volume()), rounds, 0}
}

// calibratePrior fills in what the job leaves open of its protocol, and records the integration error. Collective.
func (s *session) calibratePrior() error {
	if s.saved.Facts.Prior != nil {
		return nil
	}
	return s.calibrating(func(v *vigil) error { return v.newPilot().calibrate() })
}

func (t *pilot) calibrate() error {
	s, job := t.session, t.job
	p, err := t.chooseLadder()
	if err != nil {
		return err
	}
	if s.continuousFlow() != nil {
		var e integrator.WeightError
		if p, e, err = t.chooseIntegration(p, max(job.Sample.Count, plannedCount), job.Flow.Steps); err != nil {
			return err
		}
		if math.IsNaN(e.Mean - e.Mean + e.Deviation - e.Deviation) {
			return s.refuse("flow.steps", "the flow needs more than %s of %s in each stage", phrase.Count(e.Steps, "step"), p.integrator)
		}
		job.Flow.Integrator, job.Flow.Steps = p.integrator, params.Some(p.steps)
		s.saved.Facts.Integration = &runfolder.Integration{Steps: e.Steps, Mean: e.Mean, Deviation: e.Deviation}
		if p.integrator == params.Euler {
			job.Prior.Gain = params.Some(p.gain)
		}
	}
	job.Prior.Stages = params.Some(p.stages)
	s.recordPrior()
	return s.folder.writeJob(job)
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
	for trial := 0; open(); trial++ {
		t.Progress.Stage("pilot run of "+phrase.Count(p.stages, "stage"), 0, t.rounds)
		if t.continuousFlow() != nil {
			// A rough integration is enough for a variance.
			if p, _, err = t.chooseIntegration(p, 1, params.Optional[int]{}); err != nil {
				return p, err
			}
		}
		byFlow, total, err := t.climb(p)
		if err != nil {
			return p, err
		}
		if spread := stat.Variance(byFlow, nil); p.integrator == params.Euler && !job.Gain.Set && p.stages > 1 && spread > 0 {
			// The flow's part of log w is linear in the gain. Three digits serve, and read better.
			gain := math.Round(100*min(max(p.gain*(1-stat.Covariance(byFlow, total, nil)/spread), 0), params.MaxGain)) / 100
			floats.AddScaled(total, gain/p.gain-1, byFlow)
			p.gain = gain
		}
		if t.spread = float64(p.stages) * t.growth * stat.Variance(total, nil); job.Stages.Set {
			break
		}
		need := math.Ceil(t.spread / -math.Log(job.ESS))
		if !(need <= params.MaxStages) {
			if p.stages == pilotStages {
				return p, t.refuse("prior.stages", "an ESS of %v needs about %.2g stages, and the limit is %d: take couplings that are closer", job.ESS, need, params.MaxStages)
			}
			need = params.MaxStages
		}
		wanted = max(int(need), 1)
		next := min(wanted, pilotStages)
		if near := 4*max(next-p.stages, p.stages-next) <= p.stages; near || trial == 4 {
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
	team, err := t.newTeam(workload{lattice: t.small, samples: pilotChains, resident: true, alone: true})
	if err != nil {
		return err
	}
	defer team.Close()
	var chains []*pilotChain
	for m, space := range team.Members {
		theory := t.couplings().Bind(space)
		chains = append(chains, &pilotChain{theory, sampler.NewHeatbath(theory, 2), space.NewConfiguration(), space.NewConfiguration(),
			fields.Draw{Key: t.priorKey().For("pilot"), FirstChain: team.First(m)}, t.halted})
		bind(space)
	}
	team.Each(pilotChains, func(m int) {
		team.Members[m].Cold(chains[m].U)
		chains[m].run(0, pilotThermalize)
	})
	return work(team, chains)
}

// climb returns log w of the pilot's samples, and the part of it that is due to the flow.
func (t *pilot) climb(p protocol) (byFlow, total []float64, err error) {
	var climbers []*sampler.Climber
	bind := func(space *action.Space) { climbers = append(climbers, t.bindClimber(space, p)) }
	err = t.withChains(bind, func(team *action.Team, chains []*pilotChain) error {
		for round := range t.rounds {
			t.Progress.Advance(round)
			for _, row := range team.Collect(pilotChains, sampler.Parts, func(m int, rows [][]float64) {
				c, draw := chains[m], fields.Draw{Key: t.priorKey().For("pilot stages"), FirstChain: round*pilotChains + team.First(m)}
				c.run(0, t.small.Dims-1)
				team.Members[m].Copy(c.V, c.U)
				for k := 0; k < p.stages && !t.halted(); k++ {
					climbers[m].Climb(c.V, k, draw, rows)
				}
			}) {
				byFlow, total = append(byFlow, row[sampler.ByFlow]), append(total, row[sampler.ByFlow]+row[sampler.ByStep])
			}
			if err := t.mayGoOn(); err != nil {
				return err
			}
		}
		return nil
	})
	return byFlow, total, err
}
