package runfolder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"latflow/decomp/comm"
	"latflow/params"
)

// Match checks that the folder is free or holds the same job, and takes over what that has chosen.
// It writes nothing. Collective.
func (f *Folder) Match(job *params.Job) error {
	text, err := comm.FromRoot(f.world, func() ([]byte, error) { return f.storedJob(job) })
	if len(text) == 0 {
		return err
	}
	stored, err := params.Parse(f.Path(JobFile), text, nil)
	if err != nil {
		return err
	}
	priorConfigs := stored.Prior.Configs
	f.inputs = storedInputs(text)
	if err := f.followInputs(job, stored); err != nil {
		return err
	}
	f.allowChanges(job, stored)
	if err := job.Diff(stored); err != nil {
		return err
	}
	job.Inherit(stored)
	f.PriorConfigs = priorConfigs
	return nil
}

// storedJob returns the text of the folder's job, or nil if the folder is free for the given one.
func (f *Folder) storedJob(job *params.Job) ([]byte, error) {
	refusal := func(holds string) ([]byte, error) {
		return nil, job.Refuse("output.dir", "%s holds %s: choose another folder with --out", f.Dir, holds)
	}
	// A starting run writes its job before all else, so this order is safe without the lock.
	name := Occupant(f.Dir)
	if name == "" {
		if IsScan(f.Dir) {
			return refusal("a scan, not a run")
		}
		return nil, nil
	}
	text, err := os.ReadFile(f.Path(JobFile))
	switch {
	case errors.Is(err, fs.ErrNotExist) || err == nil && len(text) == 0:
		return refusal(fmt.Sprintf("%s but no job in %s, so it is not this job's", name, JobFile))
	case err == nil && !HoldsRun(f.Dir):
		return refusal(fmt.Sprintf("a %s that no run has written, and the run would replace it", JobFile))
	}
	return text, err
}

// allowChanges makes the stored job agree with the given one where the difference cannot matter. Collective.
func (f *Folder) allowChanges(job, stored *params.Job) {
	if !f.Has(ModelFile) {
		return
	}
	// The folder's copy of a model serves, and the run compares the two.
	if job.Sample.Model != "" && stored.Sample.Model != "" {
		stored.Sample.Model = job.Sample.Model
	}
	if job.NeedsTraining() && stored.NeedsTraining() {
		job.Train.Minutes = stored.Train.Minutes // the limit that the model had
	}
	saved, damage := ReadCheckpoint(f.world, f.Path(CheckpointFile))
	sampled := damage != nil || saved != nil && saved.Sampler != nil || slices.ContainsFunc([]string{HistoryFile, SummaryFile, ConfigsDir}, f.Has)
	if !sampled {
		stored.Measure, stored.Output, stored.Sample.Thermalize = job.Measure, job.Output, job.Sample.Thermalize
		stored.Flow.Steps = job.Flow.Steps
	}
}

// WriteJob stores the job without its grid, so that it runs on any number of ranks. Collective.
func (f *Folder) WriteJob(job *params.Job) error {
	stored := *job
	stored.Parallel.Grid = nil
	text := stored.Marshal()
	if f.world.Rank() == 0 {
		text = append(text, f.describeInputs(job)...)
	}
	return f.Write(JobFile, text)
}

// LoadJob reads the job of a folder, on this rank.
func LoadJob(dir string) (*params.Job, error) { return params.Load(filepath.Join(dir, JobFile), nil) }
