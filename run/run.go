// Package run turns a job into objects, and runs them into a folder.
//
// Every rank makes the same calls, and gets the same errors.
package run

import (
	"errors"
	"time"

	"latflow/decomp/comm"
	"latflow/io/runfolder"
	"latflow/machine"
	"latflow/measure/analysis"
	"latflow/params"
	"latflow/sampler"
)

// A Machine runs jobs on some ranks.
type Machine struct{ *machine.Machine }

// NewMachine takes this rank's threads, the number of ranks on its node, and the name
// of a set of kernels, or "" for the fastest. Collective.
func NewMachine(world comm.Comm, threads, nodeRanks int, kernels string) (*Machine, error) {
	m, err := machine.New(world, threads, nodeRanks, kernels)
	return &Machine{m}, err
}

// Progress is told how a run is going.
type Progress = sampler.Progress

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
var ErrStopped = sampler.ErrStopped

// Admit refuses a job as Run would before any work. It writes nothing. Collective.
func (m *Machine) Admit(job *params.Job, options Options) error {
	return m.newSession(job, options).admit()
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
	if err := s.folder.Acquire(s.Progress.Note); err != nil {
		return nil, err
	}
	defer s.folder.Close()
	// The folder may have changed hands meanwhile.
	if err := s.folder.Match(job); err != nil {
		return nil, err
	}
	fresh := runfolder.Occupant(s.folder.Dir) == ""
	summary, err := s.attempt()
	if fresh && err != nil && !errors.Is(err, ErrStopped) {
		s.folder.Disown()
	}
	return summary, err
}
