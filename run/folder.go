package run

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"latflow/io/atomicfile"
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
)

// A folder is the run folder of a job.
type folder struct {
	*Machine
	dir string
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

// openFolder makes the job's folder, or checks that it holds the same job and takes over what that has chosen. Collective.
func openFolder(m *Machine, job *params.Job) (*folder, error) {
	f := &folder{m, job.Output.Dir}
	text, err := m.readOptional(f.dir, jobFile)
	if err != nil {
		return nil, err
	}
	if text != nil {
		stored, err := params.Parse(f.path(jobFile), text, nil)
		if err != nil {
			return nil, err
		}
		if err := job.Diff(stored); err != nil {
			return nil, err
		}
		job.Inherit(stored)
	}
	return f, m.onRoot(func() error {
		for _, name := range []string{modelFile, trainingFile, historyFile, wilsonFlowFile, summaryFile, checkpointFile, configsDir} {
			if _, err := os.Lstat(f.path(name)); text == nil && err == nil {
				return &params.Error{File: job.File, Key: "output.dir",
					Msg: fmt.Sprintf("%s holds %s but no %s, so it is not this job's: choose another folder with --out", f.dir, name, jobFile)}
			}
		}
		if err := os.MkdirAll(f.dir, 0o777); err != nil {
			return err
		}
		return errors.Join(atomicfile.RemoveLeftovers(f.dir), atomicfile.RemoveLeftovers(f.path(configsDir)))
	})
}

func (f *folder) close() {}

// write replaces a file, atomically, by what rank 0 passes. Collective.
func (f *folder) write(name string, text []byte) error {
	return f.onRoot(func() error { return atomicfile.WriteFile(f.path(name), text) })
}

func (f *folder) writeJob(job *params.Job) error { return f.write(jobFile, job.Marshal()) }
