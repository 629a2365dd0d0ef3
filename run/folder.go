package run

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"latflow/decomp/comm"
	"latflow/io/atomicfile"
	"latflow/io/lockfile"
	"latflow/params"
)

// The contents of a run folder.
const (
	jobFile        = "job.toml"
	modelFile      = "model.lfm"
	trainingFile   = "train.csv"
	historyFile    = "history.csv"
	wilsonFlowFile = "wilson_flow.csv"
	summaryFile    = "summary.json"
	checkpointFile = "checkpoint.lfc"
	configsDir     = "configs"
	lockFile       = ".lock"
)

// runFiles are the names that a run takes for its own.
func runFiles() []string {
	names := []string{jobFile, modelFile, trainingFile, summaryFile, checkpointFile, rivalFile, configsDir}
	for _, table := range new(checkpoint).tables() {
		names = append(names, table.name, table.name+setAside)
	}
	return names
}

// A folder is the run folder of a job.
type folder struct {
	*Machine
	dir  string
	lock *lockfile.Lock // on rank 0, while the run may write
	// What match has found of the folder's job: its inputs, and the last place of its prior.configs.
	inputs       map[string]input
	priorConfigs string
}

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

// readOptional returns a small file of a folder, or nil if it is not there. Collective.
func (m *Machine) readOptional(dir, name string) ([]byte, error) {
	text, err := m.fromRoot(func() ([]byte, error) {
		text, err := os.ReadFile(filepath.Join(dir, name))
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		return text, err
	})
	if len(text) == 0 {
		return nil, err
	}
	return text, err
}

// match checks that the folder is free or holds the same job, and takes over what that has chosen.
// It writes nothing. Collective.
func (f *folder) match(job *params.Job) error {
	text, err := f.fromRoot(func() ([]byte, error) {
		refusal := func(holds string) ([]byte, error) {
			return nil, &params.Error{File: job.File, Key: "output.dir", Msg: fmt.Sprintf("%s holds %s: choose another folder with --out", f.dir, holds)}
		}
		// A starting run writes its job before all else, so this order is safe without the lock.
		name := occupant(f.dir)
		if name == "" {
			if IsScan(f.dir) {
				return refusal("a scan, not a run")
			}
			return nil, nil
		}
		text, err := os.ReadFile(f.path(jobFile))
		switch {
		case errors.Is(err, fs.ErrNotExist) || err == nil && len(text) == 0:
			return refusal(fmt.Sprintf("%s but no job in %s, so it is not this job's", name, jobFile))
		case err == nil && !holdsRun(f.dir):
			return refusal(fmt.Sprintf("a %s that no run has written, and the run would replace it", jobFile))
		}
		return text, err
	})
	if len(text) == 0 {
		return err
	}
	stored, err := params.Parse(f.path(jobFile), text, nil)
	if err != nil {
		return err
	}
	priorConfigs := stored.Prior.Configs
	f.inputs = storedInputs(text)
	if err := cmp.Or(f.followInputs(job, stored), f.allowChanges(job, stored)); err != nil {
		return err
	}
	if err := job.Diff(stored); err != nil {
		return err
	}
	job.Inherit(stored)
	f.priorConfigs = priorConfigs
	return nil
}

// allowChanges makes the stored job agree with the given one where the difference cannot matter. Collective.
func (f *folder) allowChanges(job, stored *params.Job) error {
	facts, err := comm.FromRoot(f.World, func() ([2]bool, error) {
		saved, damage := readCheckpoint(comm.Self(), f.path(checkpointFile))
		sampled := damage != nil || saved != nil && saved.Sampler != nil || slices.ContainsFunc([]string{historyFile, summaryFile, configsDir}, f.has)
		return [2]bool{f.has(modelFile), sampled}, nil
	})
	if err != nil {
		return err
	}
	trained, sampled := facts[0], facts[1]
	// The folder's copy of a model serves, and checkModel compares the two.
	if trained && job.Sample.Model != "" && stored.Sample.Model != "" {
		stored.Sample.Model = job.Sample.Model
	}
	if trained && job.NeedsTraining() && stored.NeedsTraining() {
		job.Train.Minutes = stored.Train.Minutes // the limit that the model had
	}
	if trained && !sampled {
		stored.Measure, stored.Output, stored.Sample.Thermalize = job.Measure, job.Output, job.Sample.Thermalize
		stored.Flow.Steps = job.Flow.Steps
	}
	return nil
}

func (f *folder) has(name string) bool { return exists(f.path(name)) }

// lockPatience covers ranks that outlive their launcher.
const lockPatience = 5 * time.Second

// acquire makes the folder, and keeps other runs out of it until close. It refuses one in which
// the results would replace a scan's, or the user's files. Collective.
func (f *folder) acquire(progress Progress) error {
	return f.OnRoot(func() (err error) {
		if IsScan(f.dir) {
			return badRequest{fmt.Errorf("%s holds a scan, whose report must stay: choose another folder with --out", f.dir)}
		}
		if err := CheckResults(f.dir); err != nil {
			return err
		}
		if err = os.MkdirAll(f.dir, 0o777); err == nil {
			f.lock, err = lockfile.Acquire(f.path(lockFile), lockPatience, func(holder error, limit time.Duration) {
				progress.Note("%s is %v; waiting up to %v, in case that has ended", f.dir, holder, limit)
			})
		}
		if errors.Is(err, lockfile.ErrHeld) {
			return fmt.Errorf("%s is %w: let that end, or choose another folder with --out", f.dir, err)
		} else if err != nil {
			return fmt.Errorf("cannot write the folder %s: %w", f.dir, err)
		}
		return nil
	})
}

// tidy removes what killed writers have left. Collective.
func (f *folder) tidy() error {
	return f.OnRoot(func() error {
		return errors.Join(
			atomicfile.RemoveLeftovers(f.dir, func(name string) bool { return name == ReportFile || slices.Contains(runFiles(), name) }),
			atomicfile.RemoveLeftovers(f.path(configsDir), func(name string) bool { _, ours := configurationIndex(name); return ours }))
	})
}

func (f *folder) close() {
	if f.lock != nil {
		f.lock.Release()
		f.lock = nil
	}
}

// lost fails on rank 0 if another run was lately seen to have taken the folder over.
func (f *folder) lost() error {
	if f.lock == nil {
		return nil
	}
	return f.lock.Err()
}

// change does something on rank 0, unless another run has taken the folder over. Collective.
func (f *folder) change(do func() error) error {
	return f.OnRoot(func() error {
		if f.lock != nil {
			if err := f.lock.Check(); err != nil {
				return err
			}
		}
		return do()
	})
}

// write replaces a file, atomically, by what rank 0 passes, unless it holds that already. Collective.
func (f *folder) write(name string, text []byte) error {
	return f.change(func() error {
		if old, err := os.ReadFile(f.path(name)); err == nil && bytes.Equal(old, text) {
			return nil
		}
		return atomicfile.WriteFile(f.path(name), text)
	})
}

// writeJob leaves out the grid, so that the stored job runs on any number of ranks.
func (f *folder) writeJob(job *params.Job) error {
	stored := *job
	stored.Parallel.Grid = nil
	text := stored.Marshal()
	if f.root() {
		text = append(text, f.describeInputs(job)...)
	}
	return f.write(jobFile, text)
}

// disown removes the job from a folder that holds nothing else, so that a corrected job may have it.
func (f *folder) disown() {
	if entries, _ := os.ReadDir(f.dir); f.lock != nil && len(entries) == 2 && entries[0].Name() == lockFile && entries[1].Name() == jobFile {
		_ = os.Remove(f.path(jobFile)) // the run's own error is the one to report
	}
}
