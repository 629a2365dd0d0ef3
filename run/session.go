package run

import (
	"cmp"
	"math/rand/v2"

	"latflow/decomp"
	"latflow/decomp/comm"
	"latflow/flow"
	"latflow/internal/phrase"
	"latflow/io/runfolder"
	"latflow/machine"
	"latflow/measure/analysis"
	"latflow/measure/results"
	"latflow/params"
	"latflow/sampler"
	"latflow/sampler/anneal"
	"latflow/sampler/tempering"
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
	priorFiles *anneal.Files
	method     sampler.Method
}

func (m *Machine) newSession(job *params.Job, options Options) *session {
	if options.Progress == nil {
		options.Progress = silence{}
	}
	return &session{Machine: m.Machine, Options: options, job: job, place: m.Place(job), folder: runfolder.New(m.World, job.Output.Dir), builder: m.Builder(job)}
}

// chooseMethod sets the method, for the session's present flow.
func (s *session) chooseMethod() (err error) {
	switch job := s.job; {
	case job.Tempering.Enabled:
		s.method = tempering.New(sampler.Chains{Job: job, Threads: s.Threads})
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
	if job.Shape().Open {
		subject += " with open boundaries"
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
		err = s.ledger.PlanRedraw(results.Published)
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
