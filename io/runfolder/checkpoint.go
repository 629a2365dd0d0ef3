package runfolder

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"latflow/decomp/comm"
	"latflow/fields"
	"latflow/internal/phrase"
	"latflow/io/state"
	"latflow/params"
)

// checkpointFormat is the version of the metadata below, within the container of package state.
const checkpointFormat = 2

// A Checkpoint is the state of a run, apart from the sampler's fields.
type Checkpoint struct {
	Format int
	Job    string // tells a checkpoint that was copied from another run
	Facts  Facts

	Training    []byte   `json:",omitempty"`
	TrainingLog []string `json:",omitempty"` // the lines of train.csv

	// Pilot is what a method's calibration has found, beside the job's keys.
	Pilot   json.RawMessage `json:",omitempty"`
	Sampler json.RawMessage `json:",omitempty"`
	Warm    bool
	// Tables gives the part of each table that belongs to this state. The files may hold more, which a resumed run draws again.
	Tables map[string]Extent
	// Chosen holds the settings that observables have chosen for the whole ensemble, by their tables.
	Chosen map[string]float64
	// Unmeasured lists the indices of the last step whose measurements were cut short by a stop.
	Unmeasured []int `json:",omitempty"`
	// Redrawn counts the steps that the folder held when it was found to hold more than its checkpoint.
	Redrawn int `json:",omitempty"`
	// CheckedFiles counts the files of prior.configs that were found fit.
	CheckedFiles int `json:",omitempty"`
	// Contest is only in the checkpoint of a rival.
	Contest Contest `json:",omitzero"`
}

// A Contest is how far the check of a run against other chains has come.
type Contest struct {
	// Rows are the run's, Rival counts the chains that are over, and Steps their steps.
	Rows, Rival, Steps int
}

func newCheckpoint() Checkpoint {
	return Checkpoint{Tables: map[string]Extent{}, Chosen: map[string]float64{}}
}

// Rows counts those of the history.
func (c *Checkpoint) Rows() int { return c.Tables[HistoryFile].Rows }

// Complete reports whether the state holds at least count steps, with all their measurements.
func (c *Checkpoint) Complete(count int) bool { return c.Rows() >= count && len(c.Unmeasured) == 0 }

// format1 holds the keys in which format 1 differs: it had fields of their own for each table.
type format1 struct {
	Rows, FlowRows, CheckRows   int
	History, WilsonFlow, Checks Extent
	FlowTime                    float64
	Unflowed                    []int
}

func (old format1) migrate(c *Checkpoint) {
	old.History.Rows, old.WilsonFlow.Rows, old.Checks.Rows = old.Rows, old.FlowRows, old.CheckRows
	c.Tables = map[string]Extent{HistoryFile: old.History, WilsonFlowFile: old.WilsonFlow, ChecksFile: old.Checks}
	c.Chosen, c.Unmeasured = map[string]float64{WilsonFlowFile: old.FlowTime}, old.Unflowed
}

// errNewer marks a checkpoint that is sound, but of a later release.
var errNewer = errors.New("upgrade latflow")

func decodeCheckpoint(metadata []byte) (*Checkpoint, error) {
	keys := struct {
		Checkpoint
		format1
	}{Checkpoint: newCheckpoint()}
	err := json.Unmarshal(metadata, &keys)
	c := &keys.Checkpoint
	switch {
	case c.Format > checkpointFormat:
		return nil, fmt.Errorf("it has format %d, and this version reads up to %d: %w", c.Format, checkpointFormat, errNewer)
	case err != nil:
		return nil, err
	case c.Format < 1:
		return nil, errors.New("it states no format")
	case c.Format == 1:
		keys.migrate(c)
	case c.Tables == nil || c.Chosen == nil:
		return nil, errors.New("it has no account of the tables")
	}
	for name, extent := range c.Tables {
		if !slices.Contains(tableFiles(), name) || extent.Rows < 0 || extent.Bytes < 0 {
			return nil, fmt.Errorf("its account of the table %q makes no sense", name)
		}
	}
	return c, nil
}

// ReadCheckpoint returns the checkpoint in a file, or nil if there is none. Collective.
func ReadCheckpoint(world comm.Comm, path string) (*Checkpoint, error) {
	file, err := state.Open(world, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, withRemedy(err)
	}
	defer file.Close()
	saved, err := decodeCheckpoint(file.Metadata)
	if errors.Is(err, errNewer) {
		return nil, fmt.Errorf("%s: %w", path, err)
	} else if err != nil {
		return nil, withRemedy(fmt.Errorf("%s: %w", path, err))
	}
	return saved, nil
}

// withRemedy says what to do about a file from which the run cannot go on.
func withRemedy(err error) error {
	return fmt.Errorf("%w\nNo result was touched. Restore the file from a copy, or delete %s: the run then draws the same steps again from its seed", err, CheckpointFile)
}

// Damaged says what to do about a checkpoint whose contents make no sense.
func (f *Folder) Damaged(err error) error {
	return withRemedy(fmt.Errorf("%s: %w", f.Path(CheckpointFile), err))
}

// A State is what a sampler keeps in a checkpoint: some JSON, and configurations.
type State interface {
	json.Marshaler
	json.Unmarshaler
	// Blocks gives this rank's block of each configuration, which is nil if only other ranks hold it.
	Blocks() []fields.Block
}

func partsOf(s State) (count int, parts []state.Part) {
	blocks := s.Blocks()
	for index, block := range blocks {
		if block != nil {
			parts = append(parts, state.Part{Index: index, Block: block})
		}
	}
	return len(blocks), parts
}

// Store replaces the checkpoint file of the given name. The sampler is nil during training and calibration. Collective.
func (l *Ledger) Store(name string, c *Checkpoint, sampler State) (err error) {
	contents := state.Contents{Shape: l.job.Shape()}
	var parts []state.Part
	c.Format, c.Job = checkpointFormat, l.identity()
	if sampler != nil {
		contents.Count, parts = partsOf(sampler)
		c.Sampler, err = sampler.MarshalJSON()
	}
	if err == nil {
		contents.Metadata, err = json.Marshal(c)
	}
	if err := comm.Agree(l.world, err); err != nil {
		return err
	}
	if err := l.Change(func() error { return nil }); err != nil { // only to see that the lock still holds
		return err
	}
	return state.Write(l.world, l.Path(name), contents, parts, l.threads)
}

// Restore puts a sampler where the checkpoint from the file of the given name left it. Collective.
func (l *Ledger) Restore(name string, c *Checkpoint, sampler State) error {
	if c.Sampler == nil {
		return nil
	}
	if err := sampler.UnmarshalJSON(c.Sampler); errors.As(err, new(*params.Error)) {
		return err
	} else if err != nil {
		return l.Damaged(err)
	}
	file, err := state.Open(l.world, l.Path(name))
	if err != nil {
		return err
	}
	defer file.Close()
	count, parts := partsOf(sampler)
	if count != file.Count {
		return l.Damaged(fmt.Errorf("it holds %s, and the job has %d", phrase.Count(file.Count, "chain"), count))
	}
	if err := file.Read(parts, l.threads); err != nil {
		return withRemedy(err)
	}
	return nil
}
