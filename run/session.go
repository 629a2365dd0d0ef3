package run

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"latflow/decomp"
	"latflow/decomp/comm"
	"latflow/fields"
	"latflow/io/model"
	"latflow/io/table"
	"latflow/measure/analysis"
	"latflow/params"
)

// Progress is told how a run is going. It is called on every rank.
type Progress interface {
	// Note gives the user a line.
	Note(format string, args ...any)
	// Stage begins a part of the run, of which done of total units are already behind it. The total may be 0 if it is unknown.
	Stage(name string, done, total int)
	// Advance says how many units are done.
	Advance(done int)
}

// silence is the Progress of a caller that gives none.
type silence struct{}

func (silence) Note(string, ...any)    {}
func (silence) Stage(string, int, int) {}
func (silence) Advance(int)            {}

// Options say what to do with a job.
type Options struct {
	Train, Sample bool
	// Progress may be nil.
	Progress Progress
	// Stop, if not nil, is asked often, by several goroutines, whether to save the state and stop.
	Stop func() bool
	// Deadline, if not zero, is the time by which the run should have saved its state and stopped.
	// It gives way to a first piece of progress, so that repeated attempts finish the job.
	Deadline time.Time
}

// ErrStopped means that a run has stopped early, and that the same command resumes it.
var ErrStopped error = stopped{}

type stopped struct{}

func (stopped) Error() string   { return "stopped early; run the same command again to resume" }
func (stopped) ExitStatus() int { return 75 }

// A session is one attempt at a job.
type session struct {
	*Machine
	Options
	job     *params.Job
	lattice decomp.Lattice
	group   fields.Group
	folder  *folder
	// model is nil unless the job samples with a flow.
	model flowModel
	saved checkpoint
	// checkpointName is the file that takes it.
	checkpointName string
	// former is the history on rank 0, while steps that it holds are drawn again.
	former  *table.Table
	control control
	priorInput
}

// Load reads a job file on rank 0, and parses it on every rank. Collective.
func (m *Machine) Load(path string, sets []string) (*params.Job, error) {
	text, err := m.fromRoot(func() ([]byte, error) { return params.ReadFile(path) })
	if err != nil {
		return nil, err
	}
	return params.Parse(path, text, sets)
}

func (m *Machine) newSession(job *params.Job, options Options) *session {
	s := &session{Machine: m, Options: options, job: job, lattice: decomp.NewLattice(job.Lattice.Size...), group: job.Theory.Group, checkpointName: checkpointFile}
	if s.Progress == nil {
		s.Progress = silence{}
	}
	if job.Theory.Kind == params.Phi4 {
		s.group = fields.Group{N: 1} // unused
	}
	return s
}

// Run trains and samples, or resumes or extends what the job's folder holds. It fills in the values
// that the job leaves open. The summary is nil on other ranks than 0, and without Options.Sample. Collective.
func (m *Machine) Run(job *params.Job, options Options) (*analysis.Summary, error) {
	s := m.newSession(job, options)
	if err := s.admit(); err != nil {
		return nil, err
	}
	for _, note := range job.Notes {
		s.Progress.Note("%s", note)
	}
	if done, summary, err := s.finished(); done || err != nil {
		return summary, err
	}
	if err := s.folder.acquire(s.Progress); err != nil {
		return nil, err
	}
	defer s.folder.close()
	// The folder may have changed hands meanwhile.
	if err := s.folder.match(job); err != nil {
		return nil, err
	}
	fresh := occupant(s.folder.dir) == ""
	summary, err := s.attempt()
	if fresh && err != nil && !errors.Is(err, ErrStopped) {
		s.folder.disown()
	}
	return summary, err
}

// admit refuses a job that cannot run, or that is not its folder's. It writes nothing. Collective.
func (s *session) admit() error {
	s.folder = &folder{Machine: s.Machine, dir: s.job.Output.Dir}
	foreign := s.folder.match(s.job)
	// A fault of the job itself is the more useful to hear of.
	return cmp.Or(s.preflight(foreign == nil), foreign)
}

// attempt goes on from what the locked folder holds.
func (s *session) attempt() (*analysis.Summary, error) {
	job := s.job
	subject := theoryName(job.Theory)
	if s.lattice.Dims > 0 {
		subject += " on " + s.lattice.String()
	}
	s.Progress.Note("%s, in %s; %v", subject, s.folder.dir, s.Machine)
	if !job.Seed.Set {
		seed, err := comm.FromRoot(s.World, func() (int64, error) { return rand.Int64(), nil })
		if err != nil {
			return nil, err
		}
		job.Seed = params.Some(seed)
	}
	if err := s.loadCheckpoint(); err != nil {
		return nil, err
	}
	if err := s.checkModel(); err != nil {
		return nil, err
	}
	if kept := max(s.saved.Rows, s.saved.Redrawn); job.Sample.Count < kept {
		s.Progress.Note("the folder holds %d steps already, and keeps them", kept)
		job.Sample.Count = kept
	}
	s.control.start(len(s.saved.TrainingLog))
	if err := s.folder.tidy(); err != nil {
		return nil, err
	}
	if err := s.folder.writeJob(job); err != nil {
		return nil, err
	}
	if err := s.obtainModel(); err != nil {
		return nil, err
	}
	if !s.Sample {
		return nil, nil
	}
	return s.sample()
}

// checkModel refuses to go on with another model than the one that drew the folder's steps. Collective.
func (s *session) checkModel() error {
	text, err := s.readOptional(s.folder.dir, modelFile)
	switch source := s.job.Sample.Model; {
	case err != nil:
		return err
	case text == nil && s.job.NeedsTraining() && (s.saved.Sampler != nil || s.saved.Redrawn > 0):
		return fmt.Errorf("%s is gone, and another model cannot continue the steps that it drew: put it back, or choose another folder with --out", s.folder.path(modelFile))
	case text != nil && source != "":
		return s.OnRoot(func() error {
			given, err := model.ReadFile(source)
			if err == nil && !sameModel(text, given) {
				return s.refuse("sample.model", "%s holds a run of another model than %s: choose another folder with --out", s.folder.dir, source)
			}
			return ignoreMissing(err) // the folder's copy serves
		})
	}
	return nil
}

// refuse blames a key of the job.
func (s *session) refuse(key, format string, args ...any) error {
	return &params.Error{File: s.job.File, Key: key, Msg: fmt.Sprintf(format, args...)}
}

// blame turns an error into a refusal of a key, unless it is one already.
func (s *session) blame(key string, err error) error {
	var refusal *params.Error
	if err == nil || errors.As(err, &refusal) {
		return err
	}
	return s.refuse(key, "%v", err)
}

// key is the root of all random numbers. Runs that differ in their theory or lattice are independent.
func (s *session) key() fields.Key {
	return fields.NewKey(s.job.Seed.Value).For(theoryName(s.job.Theory)).For(s.lattice.String())
}
