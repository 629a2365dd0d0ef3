package run

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"latflow/action"
	"latflow/decomp/comm"
	"latflow/fields"
	"latflow/io/runfolder"
	"latflow/measure/analysis"
	"latflow/measure/stats"
	"latflow/params"
	"latflow/sampler"
)

// A chain cannot see a phase that it never enters. So a run of chains is checked by rivals: short chains
// from other starts, which must come to the run's distribution. They use the memory of the run's
// chains, which wait in their checkpoint, and they change nothing of its history.

// rivalFile is the checkpoint of a rival, while the start is being checked.
const rivalFile = "rival.lfc"

const (
	// firstStartCheck is the number of steps per chain after which a long run is first checked.
	// While it fails, the check is repeated at four times the length, and at the end.
	firstStartCheck = 512
	// A rival has this many steps, or more where the run is slow: as many as it discarded, or rivalTimes × tau_int.
	leastRivalBudget, rivalTimes = 128, 20
	// In a mixed start, one in this many layers is on the run's side. Near coexistence so few lose.
	minority = 4
)

// A rival is a start from which a chain should come to the run's distribution.
type rival struct {
	// ofPrior says that it runs at the prior's coupling.
	ofPrior bool
	// cold or else disordered.
	cold bool
	// mixed puts a slab of the other start into it.
	mixed bool
}

// rivals lists those of the job, in pairs. The second of a pair runs only if the first stays apart, in another phase or with
// a defect. If the run's phase then takes over from a thin slab, it is the stable one.
func (s *session) rivals() (list []rival) {
	job := s.job
	add := func(ofPrior bool, start params.Start) {
		if start != params.Cold {
			list = append(list, rival{ofPrior, true, false}, rival{ofPrior, true, true})
		}
		if start != params.Hot {
			list = append(list, rival{ofPrior, false, false}, rival{ofPrior, false, true})
		}
	}
	switch {
	case job.Sample.Method.Local():
		add(false, job.Sample.Start)
	case job.Prior.Set: // the stages may cross a transition in either direction
		add(true, job.Sample.Start)
		add(false, params.StartFromFile)
	}
	return list
}

// nextStartCheck is the number of rows at which the start is next checked, or 0 if it need not be.
func (s *session) nextStartCheck() int {
	count, last, first := s.job.Sample.Count, s.saved.Facts.StartCheck, firstStartCheck*s.job.Sample.Chains
	if s.needsWitness() {
		first = firstWitness
	} else if s.rivals() == nil || last.Samples > 0 && last.Fault == "" {
		return 0
	}
	if 2*count < stats.MinTimes || last.Samples >= count {
		return 0
	}
	for rows := first; 2*rows <= count; rows *= 4 {
		if rows > last.Samples && rows >= s.saved.Rows {
			return rows
		}
	}
	return count
}

// A contest is how far the check of the start has come.
type contest struct {
	// Rows are the run's, and Rival counts the rivals that are over.
	Rows, Rival, Steps int
}

// checkStartMatters runs the rivals, or resumes that, and records the outcome. Collective.
func (s *session) checkStartMatters() error {
	r := *s
	r.model, r.checkpointName = nil, rivalFile
	r.saved = checkpoint{Facts: s.saved.Facts, Contest: contest{Rows: s.saved.Rows}}
	// A checkpoint of the rivals that is unreadable or stale only costs their steps.
	if saved, _ := readCheckpoint(s.World, s.folder.path(rivalFile)); saved != nil && saved.Job == s.identity() && saved.Contest.Rows == s.saved.Rows {
		r.saved = *saved
	}
	r.control.charge(&r.saved.Facts.Seconds.Thermalize)
	defer func() {
		r.control.charge(nil)
		s.control, s.saved.Facts.Seconds = r.control, r.saved.Facts.Seconds
	}()
	check, stage := r.raceAll, "checking the start"
	if s.needsWitness() {
		check, stage = r.testify, "checking the flow against a local chain"
	}
	s.Progress.Stage(stage, 0, 0)
	fault, err := check(s)
	if err != nil {
		return err
	}
	state := r.saved.Contest
	s.saved.Facts.StartCheck = runfolder.StartCheck{Samples: state.Rows, Steps: state.Steps, Fault: fault}
	if fault != "" && !s.saved.complete(s.job.Sample.Count) {
		s.Progress.Note("so far, %s", fault)
	}
	return nil
}

// raceAll runs the rivals of the given run, up to the first pair that stays apart, and says how it does. Collective.
func (s *session) raceAll(run *session) (fault string, err error) {
	var levels map[string]stats.Estimate
	for state, rivals := &s.saved.Contest, run.rivals(); state.Rival < len(rivals); state.Rival++ {
		rival := rivals[state.Rival]
		// The history is read once for each coupling.
		if levels == nil || rival.ofPrior != rivals[state.Rival-1].ofPrior {
			if levels, err = run.levels(rival.ofPrior); err != nil {
				return "", err
			}
		}
		apart, err := s.race(run, rival, levels)
		if err != nil || rival.mixed && apart != "" {
			return apart, err
		}
		if s.saved.Sampler = nil; !rival.mixed && apart == "" {
			state.Rival++ // the second of the pair is not needed
		}
	}
	return "", nil
}

// runAside takes a chain that checks the given run to its end, from its checkpoint if there is one. Collective.
func (s *session) runAside(run *session, e *ensemble, chain *sampler.Local) error {
	if err := s.restore(e); err != nil {
		// The next attempt begins the check anew.
		return errors.Join(fmt.Errorf("%s is damaged, and has been removed: run the same command again", s.folder.path(rivalFile)), s.OnRoot(s.endContest))
	}
	for !e.sampler.Warm() {
		s.control.advanced = true
		s.Progress.Advance(s.saved.Contest.Steps + chain.Steps())
		if err := s.tick(nil, func() error { return s.saveState(run.identity(), e) }); err != nil {
			return err
		}
	}
	s.saved.Contest.Steps += chain.Steps()
	return nil
}

// endContest removes the checkpoint of the rivals, once the run's own has passed it. On rank 0.
func (s *session) endContest() error {
	return ignoreMissing(os.Remove(s.folder.path(rivalFile)))
}

// rivalJob is one chain of the job's method, or of the cheapest local one if the job has a flow.
func (s *session) rivalJob(r rival) *params.Job {
	job := *s.job
	if r.ofPrior {
		job.Theory = s.priorTheory()
	}
	if !job.Sample.Method.Local() {
		job.Sample = params.Sample{Method: params.Heatbath, Overrelax: params.DefaultOverrelax}
		if job.Theory.Kind == params.Phi4 || !job.HasHeatbath() {
			job.Sample = params.Sample{Method: params.HMC, Trajectory: params.DefaultTrajectory, MDIntegrator: params.OMF4}
		}
	}
	job.Prior, job.Sample.Chains, job.Sample.Thermalize = params.Prior{}, 1, params.Some(0)
	job.Measure = params.Measure{WilsonLoops: slices.DeleteFunc(slices.Clone(job.Measure.WilsonLoops), func(l params.Loop) bool {
		return !slices.Contains(analysis.Monitored(), l.Observable())
	})}
	return &job
}

// race runs one rival of the given run, and says how it stays apart, or "" if it joins. Collective.
func (s *session) race(run *session, r rival, levels map[string]stats.Estimate) (apart string, err error) {
	slowest := float64(run.saved.Facts.Thermalization.Steps)
	for _, level := range levels {
		if level.Tau > 0 { // not that of a constant
			slowest = max(slowest, rivalTimes*level.Tau)
		}
	}
	length := run.saved.Rows / run.job.Sample.Chains
	budget := max(leastRivalBudget, min(int(slowest), length))
	if r.mixed { // a wall between phases moves slowly, and the error bars depend on it
		budget = max(budget, length/2)
	}

	s.job = run.rivalJob(r)
	team, err := s.newTeam(workload{lattice: s.lattice, samples: 1, grid: s.job.Parallel.Grid, resident: true})
	if err != nil {
		return "", err
	}
	defer team.Close()
	starts := s.bindRivalStarts(team.Members[0], r, levels)
	chain, err := s.newChains(team, sampler.LocalOptions{Key: s.key().For(fmt.Sprint("rival ", s.saved.Contest.Rows, s.saved.Contest.Rival)),
		Start: func(_ int, U action.Field, draw fields.Draw) {
			for _, start := range starts {
				start.Fill(U, draw)
			}
		}})
	if err != nil {
		return "", err
	}
	racer := sampler.NewRival(chain, levels, budget)
	if err := s.runAside(run, &ensemble{team: team, sampler: racer}, chain); err != nil {
		return "", err
	}
	name, mean := racer.Apart()
	if name == "" {
		return "", nil
	}
	from := "disordered"
	if r.cold {
		from = "cold"
	}
	apart = fmt.Sprintf("the start matters: %s is %.4g from a %s one, not %.4g", name, mean, from, levels[name].Mean)
	if r.ofPrior {
		apart += " (in the prior)"
	}
	return apart, nil
}

// bindRivalStarts returns the rival's start, and any slab that is laid over it.
func (s *session) bindRivalStarts(space *action.Space, r rival, levels map[string]stats.Estimate) []action.Start {
	starts := []action.Start{s.bindRivalStart(space, r.cold, levels)}
	spatial := s.job.Lattice.Size[:s.lattice.Dims-1] // a slab across time would cut the Polyakov loops
	longest := slices.Max(spatial)
	layers := ceilDiv(longest, minority)
	if r.cold { // disorder spreads to the next layers at once, and would be no minority on a short axis
		layers = longest/minority - 1
	}
	if r.mixed && layers > 0 {
		starts = append(starts, s.bindRivalStart(space, !r.cold, levels).Slab(slices.Index(spatial, longest), layers))
	}
	return starts
}

func (s *session) bindRivalStart(space *action.Space, cold bool, levels map[string]stats.Estimate) action.Start {
	if cold {
		return s.bindTheory(space).Cold()
	}
	return s.bindTheory(space).Disordered(levels["plaquette"].Mean)
}

// levels returns the run's estimates of the observables that a rival must match. Collective.
func (s *session) levels(ofPrior bool) (map[string]stats.Estimate, error) {
	return comm.FromRoot(s.World, func() (map[string]stats.Estimate, error) {
		history, err := readTable(s.folder.path(historyFile), s.saved.Rows)
		if err != nil {
			return nil, err
		}
		return analysis.Levels(history, ofPrior)
	})
}
