package run

import (
	"fmt"
	"slices"

	"latflow/action"
	"latflow/fields"
	"latflow/integrator"
	"latflow/io/runfolder"
	"latflow/measure"
	"latflow/params"
	"latflow/sampler"
)

// An ensemble is a job's sampler, and what looks at its configurations. The lists go by member of the team.
type ensemble struct {
	team         *action.Team
	sampler      sampler.Sampler
	fingerprints []*measure.Fingerprint // for gauge fields
	wilsonFlows  []*measure.WilsonFlow  // if the job asks for them
	checks       []measure.Meter        // on a lattice
	// startErrors are those of reading the first configurations.
	startErrors []error
}

// newEnsemble builds the objects of a job. They take no memory to speak of until they are used. Collective.
func (s *session) newEnsemble() (*ensemble, error) {
	job := s.job
	w := workload{lattice: s.lattice, samples: job.Sample.Count, grid: job.Parallel.Grid}
	if job.Sample.Method.Local() {
		w.samples, w.resident = job.Sample.Chains, true
	} else if job.Prior.Set {
		w.samples, w.resident = s.priorRound(), true
	}
	if _, ok := s.model.(*couplingModel); ok {
		w.alone, w.serial = true, true
	}
	team, err := s.newTeam(w)
	if err != nil {
		return nil, err
	}
	e := &ensemble{team: team, startErrors: make([]error, len(team.Members))}
	for _, space := range team.Members {
		if job.Theory.Kind == params.Gauge {
			e.fingerprints = append(e.fingerprints, measure.NewFingerprint(space))
		}
		if job.Theory.Kind != params.Matrix {
			e.checks = append(e.checks, s.bindChecks(space))
		}
		if job.Measure.WilsonFlow() {
			e.wilsonFlows = append(e.wilsonFlows, measure.NewWilsonFlow(space, s.flowSchedule()))
		}
	}
	switch key := s.key().For(string(job.Sample.Method)); {
	case job.Sample.Method.Local():
		e.sampler, err = s.newLocal(e, key)
	case job.Prior.Set:
		e.sampler, err = s.newAnneal(e)
	default:
		e.sampler = s.newIndependence(team, key)
	}
	if err != nil {
		team.Close()
		return nil, err
	}
	return e, nil
}

func (s *session) newIndependence(team *action.Team, key fields.Key) sampler.Sampler {
	var members []sampler.FlowMember
	for _, space := range team.Members {
		member := sampler.FlowMember{Proposer: s.model.bind(space)}
		if s.job.Theory.Kind == params.Matrix {
			one := oneMatrix{member.Proposer.(*couplingProposer)}
			member.Theory, member.Meter = one, one
		} else {
			member.Theory, member.Meter = s.bindTheory(space), s.bindMeter(space)
		}
		members = append(members, member)
	}
	// A flow that has not forgotten its start after a quarter of the run is too poor to give results anyway.
	// Where steps are cheap, even a short run waits for long, and so discards as many as a longer one would.
	patience := max(ceilDiv(s.job.Sample.Count, 4), min(64, 1<<16/s.lattice.Volume()))
	return sampler.NewIndependence(team, members, sampler.FlowOptions{Key: key, Thermalize: s.job.Sample.Thermalize.Or(sampler.Automatic), Patience: patience})
}

func (s *session) newLocal(e *ensemble, key fields.Key) (*sampler.Local, error) {
	job := s.job.Sample
	var starts []action.Start
	for _, space := range e.team.Members {
		starts = append(starts, s.bindStart(space, job.Start))
	}
	options := sampler.LocalOptions{Key: key, Cold: job.Start == params.Cold, Settled: job.Start == params.StartFromFile,
		Patience: max(2000, job.Count/job.Chains),
		Start: func(member int, U action.Field, draw fields.Draw) {
			if job.Start == params.StartFromFile {
				e.startErrors[member] = s.readStart(e, member, U)
			} else {
				starts[member].Fill(U, draw)
			}
		}}
	if s.job.Measure.WilsonFlow() {
		// Flowed observables are slower than those that are watched, and the more so on larger lattices.
		options.Least = 10 * slices.Max(s.job.Lattice.Size)
		options.Patience = max(options.Patience, options.Least)
	}
	return s.newChains(e.team, options)
}

// newChains completes the options with the job's chains, thermalisation and update.
func (s *session) newChains(team *action.Team, options sampler.LocalOptions) (*sampler.Local, error) {
	job := s.job.Sample
	options.Chains, options.Thermalize = job.Chains, job.Thermalize.Or(sampler.Automatic)
	var update func(action.Theory) sampler.Update
	switch job.Method {
	case params.HMC:
		splitting, err := integrator.NamedSplitting(string(job.MDIntegrator))
		if err != nil {
			return nil, err
		}
		if options.Setting = float64(job.MDSteps.Value); !job.MDSteps.Set {
			options.Tuner = sampler.StepTuner{Splitting: splitting, Length: job.Trajectory, Most: params.MaxSteps}
		}
		update = func(theory action.Theory) sampler.Update { return sampler.NewHMC(theory, splitting, job.Trajectory) }
		options.Variant = fmt.Sprint(job.MDIntegrator, " ", job.Trajectory)
	case params.Metropolis:
		if options.Setting, update = job.StepSize.Value, sampler.NewMetropolis; !job.StepSize.Set {
			options.Tuner = sampler.WidthTuner{}
		}
	default:
		if job.Overrelax != params.DefaultOverrelax {
			options.Variant = fmt.Sprint("overrelax ", job.Overrelax)
		}
		update = func(theory action.Theory) sampler.Update {
			return sampler.NewHeatbath(theory.(*action.GaugeTheory), job.Overrelax)
		}
	}
	var members []sampler.LocalMember
	for _, space := range team.Members {
		members = append(members, sampler.LocalMember{Update: update(s.bindTheory(space)), Meter: s.bindMeter(space)})
	}
	return sampler.NewLocal(team, members, options), nil
}

// recordWarmup writes what the sampler has chosen into the job and the facts.
func (s *session) recordWarmup(w sampler.Warmup) {
	job, facts := &s.job.Sample, &s.saved.Facts
	job.Thermalize = params.Some(w.Discarded)
	facts.Thermalization = runfolder.Thermalization{Steps: w.Discarded, Checked: w.Checked}
	switch job.Method {
	case params.HMC:
		job.MDSteps, facts.Tuned = params.Some(int(w.Setting)), map[string]float64{"md_steps": w.Setting}
	case params.Metropolis:
		job.StepSize, facts.Tuned = params.Some(w.Setting), map[string]float64{"step_size": w.Setting}
	}
}
