package runfolder

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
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

// inputsComment begins the last line of a stored job that names other files. Its number is the version of the JSON that follows.
const inputsComment = "# latflow-inputs-1 "

// An input tells a file that a job names from others, wherever it has moved.
type input struct {
	// Relative is its path from the run folder.
	Relative string `json:"relative"`
	// Checksum is the CRC-32C of the file, or of the first configuration of a folder.
	Checksum string `json:"crc32c"`
}

// inputPaths gives the keys that can name files. Those that do have absolute paths.
func inputPaths(job *params.Job) map[string]*string {
	return map[string]*string{"sample.start": &job.Sample.StartFile, "sample.model": &job.Sample.Model, "train.init": &job.Train.Init, "prior.configs": &job.Prior.Configs}
}

// inputChecksum is "" for what cannot be read. Whatever needs the file gives the cause.
func inputChecksum(path string) string {
	if paths, err := ListConfigurations(path); err == nil {
		path = paths[0]
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	if _, err := io.Copy(sum, file); err != nil {
		return ""
	}
	return fmt.Sprintf("%08x", sum.Sum32())
}

// storedInputs reads the comment of a stored job. Without it, nothing is known of the inputs.
func storedInputs(text []byte) (inputs map[string]input) {
	_, line, _ := bytes.Cut(text, []byte("\n"+inputsComment))
	if json.NewDecoder(bytes.NewReader(line)).Decode(&inputs) != nil {
		return nil
	}
	return inputs
}

// describeInputs returns that comment. An input keeps the checksum that it had when the run first saw it. On rank 0.
func (f *Folder) describeInputs(job *params.Job) []byte {
	inputs := map[string]input{}
	dir, _ := filepath.Abs(f.Dir) // the job's paths were made absolute in the same way
	for key, path := range inputPaths(job) {
		if filepath.IsAbs(*path) {
			known := f.inputs[key]
			if known.Checksum == "" {
				known.Checksum = inputChecksum(*path)
			}
			known.Relative, _ = filepath.Rel(dir, *path) // both are absolute
			inputs[key] = known
		}
	}
	if f.inputs = inputs; len(inputs) == 0 {
		return nil
	}
	text, _ := json.Marshal(inputs) // of strings alone
	return fmt.Appendf(nil, "\n%s%s\n", inputsComment, text)
}

// findInput returns the place of an input that the job seeks at given, and the folder's job had at stored,
// or "" if the job names another file. On rank 0.
func (f *Folder) findInput(key, given, stored string) string {
	known := f.inputs[key]
	if given == stored {
		if Exists(given) || known.Relative == "" {
			return given
		}
		// It may have moved with the folder.
		if moved, err := filepath.Abs(filepath.Join(f.Dir, known.Relative)); err == nil && known.Checksum != "" && inputChecksum(moved) == known.Checksum {
			return moved
		}
		return given
	}
	want, have := known.Checksum, inputChecksum(given)
	if want == "" {
		want = inputChecksum(stored)
	}
	same := want == have
	if want == "" || have == "" { // the name must do; the history tells the files of a prior
		same = key == "prior.configs" || filepath.Base(given) == filepath.Base(stored)
	}
	if !same {
		return ""
	}
	return given
}

// followInputs gives both jobs the present paths of the inputs that they share. Collective.
func (f *Folder) followInputs(job, stored *params.Job) error {
	places, err := comm.FromRoot(f.world, func() (map[string]string, error) {
		places := map[string]string{}
		for key, given := range inputPaths(job) {
			if old := *inputPaths(stored)[key]; filepath.IsAbs(*given) && filepath.IsAbs(old) {
				places[key] = f.findInput(key, *given, old)
			}
		}
		return places, nil
	})
	for key, place := range places {
		if place != "" {
			*inputPaths(job)[key], *inputPaths(stored)[key] = place, place
		}
	}
	return err
}
