package run

import (
	"cmp"
	"math/rand/v2"

	"latflow/action"
	"latflow/decomp"
	"latflow/decomp/comm"
	"latflow/flow"
	"latflow/internal/phrase"
	"latflow/io/config"
	"latflow/io/runfolder"
	"latflow/machine"
	"latflow/measure/analysis"
	"latflow/measure/archive"
	"latflow/measure/results"
	"latflow/params"
	"latflow/sampler"
	"latflow/sampler/anneal"
)

// A session is one attempt at a job.
type session struct {
	*machine.Machine
	Options
	job    *params.Job
	place  *machine.Placement
	folder *runfolder.Folder
	// The ledger is nil until the folder is locked.
	ledger *runfolder.Ledger
	clock  clock

	builder    *flow.Builder
	flow       flow.Flow // nil for a local method
	priorFiles archive.Series
	method     sampler.Method
}

func (m *Machine) newSession(job *params.Job, options Options) *session {
	if options.Progress == nil {
		options.Progress = silence{}
	}
	return &session{Machine: m.Machine, Options: options, job: job, place: m.Place(job), folder: runfolder.New(m.World, job.Output.Dir), builder: m.Builder(job)}
}

// chooseMethod sets the method, for the session's present flow. It is the one place that chooses among them.
func (s *session) chooseMethod() (err error) {
	switch job := s.job; {
	case job.Sample.Method.Local():
		s.method = sampler.Chains{Job: job, Threads: s.Threads}
	case job.Prior.Set:
		s.method, err = anneal.New(job, s.flow.Segments(), s.priorFiles, s.World, s.Threads)
	default:
		s.method = sampler.Proposals{Job: job, Flow: s.flow}
	}
	return err
}

// finished finds a run that has ended with at least the job's count, and whose folder need not be touched. Collective.
func (s *session) finished() (done bool, summary *analysis.Summary, err error) {
	if s.Sample && s.Root() {
		summary = results.Finished(s.folder.Dir, s.job.Sample.Count)
	}
	if summary != nil {
		s.Progress.Note("%s holds the finished run, of %s; a larger sample.count extends it", s.folder.Dir, phrase.Count(summary.Drawn(), "step"))
	}
	if !comm.Any(s.World, summary != nil) {
		return false, nil, nil
	}
	return true, summary, s.checkModel(false)
}

// attempt goes on from what the locked folder holds.
func (s *session) attempt() (summary *analysis.Summary, err error) {
	job := s.job
	subject := job.Theory.String()
	if job.Lattice.Size != nil {
		subject += " on " + decomp.NewLattice(job.Lattice.Size...).String()
	}
	s.Progress.Note("%s, in %s; %v", subject, s.folder.Dir, s.Machine)
	if !job.Seed.Set {
		seed, err := comm.FromRoot(s.World, func() (int64, error) { return rand.Int64(), nil })
		if err != nil {
			return nil, err
		}
		job.Seed = params.Some(seed)
	}
	if err := s.openLedger(); err != nil {
		return nil, err
	}
	s.clock.start()
	if err := cmp.Or(s.folder.Tidy(), s.folder.WriteJob(job)); err != nil {
		return nil, err
	}
	if err := s.obtainModel(); err != nil || !s.Sample {
		return nil, err
	}
	return s.sample()
}

// openLedger reads the checkpoint, and finds the steps that the folder holds. The job keeps them all. Collective.
func (s *session) openLedger() (err error) {
	if s.ledger, err = s.folder.Open(s.job, s.Threads, s.Progress.Note); err != nil {
		return err
	}
	if s.Sample {
		err = s.ledger.PlanRedraw(func() int { return results.Published(s.folder.Dir) })
	}
	saved := &s.ledger.Saved
	if err := cmp.Or(err, s.checkModel(saved.Sampler != nil || saved.Redrawn > 0)); err != nil {
		return err
	}
	if kept := max(saved.Rows(), saved.Redrawn); s.job.Sample.Count < kept {
		s.Progress.Note("the folder holds %d steps already, and keeps them", kept)
		s.job.Sample.Count = kept
	}
	return nil
}

// admit refuses a job that cannot run, or that is not its folder's. It writes nothing. Collective.
func (s *session) admit() error {
	foreign := s.folder.Match(s.job)
	// A fault of the job itself is the more useful to hear of.
	return cmp.Or(s.preflight(foreign == nil), foreign)
}

// preflight builds the job's method, and refuses a job that cannot run. If the folder is the job's own, a model in it serves.
func (s *session) preflight(own bool) (err error) {
	job, hasModel := s.job, s.folder.Has(runfolder.ModelFile)
	if s.Sample {
		err = s.place.CheckFootprint()
	} else if !job.NeedsTraining() {
		err = job.Refuse("", "there is nothing to train: the job has a model, or no flow")
	}
	switch {
	case err != nil || job.Sample.Method.Local():
	case own && hasModel:
		s.flow, _, err = s.builder.Load(s.folder.Path(runfolder.ModelFile))
	default:
		s.flow, err = s.builder.New()
	}
	if err != nil {
		return err
	}
	if s.priorFiles, err = anneal.ListFiles(job, s.World); err != nil {
		return err
	}
	if err := s.chooseMethod(); err != nil {
		return err
	}
	if job.Parallel.Device == params.CUDA {
		err = s.place.PrepareGPU(s.method.Workload(), func(team *action.Team) { s.bind(team) }, s.Train, s.Sample, s.Progress.Note)
	}
	switch {
	case err != nil || !s.Sample:
		return err
	case !s.Train && job.NeedsTraining() && !hasModel:
		return job.Refuse("sample.model", "%s holds no model: train it first, or name one", job.Output.Dir)
	}
	if err := s.checkInputs(); err != nil {
		return err
	}
	return s.checkMemory()
}

// checkInputs lets the method read the files that the job names. The job's extents serve for those that state none.
func (s *session) checkInputs() error {
	reader := s.NewReader(config.Hints{Size: s.job.Lattice.Size})
	defer reader.Close()
	saved, _ := runfolder.ReadCheckpoint(s.World, s.folder.Path(runfolder.CheckpointFile)) // the attempt reports any damage
	return s.method.Admit(sampler.Inputs{Progress: s.Progress, Reader: reader, Folder: s.folder, Saved: saved,
		Stop: func() bool { return s.Stop != nil && comm.Any(s.World, s.Stop()) }})
}

func (s *session) checkMemory() error {
	team, err := s.place.Team(s.method.Workload())
	if err != nil {
		return err
	}
	defer team.Close()
	// The analysis holds the history twice, and this many further columns.
	const workingColumns = 16
	columns := 2*len(s.bind(team).sampler.Columns().Names) + workingColumns
	history, key := 8*float64(s.job.Sample.Count)*float64(columns), "lattice.size"
	if history > team.Bytes() {
		key = "sample.count"
	}
	return s.place.Fits(key, history+team.Bytes())
}
