package run

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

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

// A folder is the run folder of a job.
type folder struct {
	*Machine
	dir  string
	lock *lockfile.Lock // on rank 0, while the run may write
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

// occupant names a file of a run that the folder holds, or is "".
func occupant(dir string) string {
	for _, name := range []string{jobFile, modelFile, trainingFile, historyFile, wilsonFlowFile, summaryFile, checkpointFile, configsDir} {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return name
		}
	}
	return ""
}

// match checks that the folder is free or holds the same job, and takes over what that has chosen.
// It writes nothing. Collective.
func (f *folder) match(job *params.Job) error {
	text, err := f.fromRoot(func() ([]byte, error) {
		// A starting run writes its job before all else, so this order is safe without the lock.
		name := occupant(f.dir)
		if name == "" {
			return nil, nil
		}
		text, err := os.ReadFile(f.path(jobFile))
		if errors.Is(err, fs.ErrNotExist) || err == nil && len(text) == 0 {
			err = &params.Error{File: job.File, Key: "output.dir",
				Msg: fmt.Sprintf("%s holds %s but no job in %s, so it is not this job's: choose another folder with --out", f.dir, name, jobFile)}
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
	if err := job.Diff(stored); err != nil {
		return err
	}
	job.Inherit(stored)
	return nil
}

// lockPatience covers ranks that outlive their launcher.
const lockPatience = 5 * time.Second

// acquire makes the folder, and keeps other runs out of it until close. Collective.
func (f *folder) acquire(progress Progress) error {
	return f.onRoot(func() (err error) {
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
	return f.onRoot(func() error {
		return errors.Join(atomicfile.RemoveLeftovers(f.dir), atomicfile.RemoveLeftovers(f.path(configsDir)))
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
	return f.onRoot(func() error {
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

func (f *folder) writeJob(job *params.Job) error { return f.write(jobFile, job.Marshal()) }

// disown removes the job from a folder that holds nothing else, so that a corrected job may have it.
func (f *folder) disown() {
	if entries, _ := os.ReadDir(f.dir); f.lock != nil && len(entries) == 2 && entries[0].Name() == lockFile && entries[1].Name() == jobFile {
		_ = os.Remove(f.path(jobFile)) // the run's own error is the one to report
	}
}
