package run

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"latflow/action"
	"latflow/decomp/comm"
	"latflow/internal/phrase"
	"latflow/io/runfolder"
	"latflow/io/state"
	"latflow/params"
	"latflow/sampler"
)

// checkpointFormat is the version of the metadata below, within the container of package state.
const checkpointFormat = 1

// A checkpoint is the state of a run, apart from the chains' fields.
type checkpoint struct {
	Format int
	Job    string // tells a checkpoint that was copied from another run
	Facts  runfolder.Facts

	Training    json.RawMessage `json:",omitempty"`
	TrainingLog []string        `json:",omitempty"`

	Sampler json.RawMessage `json:",omitempty"`
	Warm    bool
	// These count the lines of history.csv, wilson_flow.csv and checks.csv that belong to this state.
	// The files may hold more, which a resumed run draws again.
	Rows, FlowRows, CheckRows   int
	History, WilsonFlow, Checks extent
	// FlowTime is the time that flow_time = "auto" has chosen for all Wilson flows.
	FlowTime float64 `json:",omitempty"`
	// Unflowed lists the indices of the last step whose Wilson flows were cut short by a stop.
	Unflowed []int `json:",omitempty"`
	// Redrawn counts the steps that the folder held when it was found to hold more than its checkpoint.
	Redrawn int `json:",omitempty"`
	// CheckedFiles counts the files of prior.configs that were found fit.
	CheckedFiles int `json:",omitempty"`
	// Contest is only in the checkpoint of a rival.
	Contest contest `json:",omitzero"`
}

// A loggedTable is a checkpoint's account of one of the tables that grow.
type loggedTable struct {
	name    string
	rows    *int
	written *extent
}

func (c *checkpoint) tables() []loggedTable {
	return []loggedTable{{historyFile, &c.Rows, &c.History}, {wilsonFlowFile, &c.FlowRows, &c.WilsonFlow}, {checksFile, &c.CheckRows, &c.Checks}}
}

// complete reports whether the state holds at least count steps, with all their measurements.
func (c *checkpoint) complete(count int) bool { return c.Rows >= count && len(c.Unflowed) == 0 }

// identity holds what the random numbers depend on.
func (s *session) identity() string {
	return fmt.Sprintf("%s on %v, %s, seed %d", theoryName(s.job.Theory), s.lattice, s.job.Sample.Method, s.job.Seed.Value)
}

// withRemedy says what to do about a file from which the run cannot go on.
func withRemedy(err error) error {
	return fmt.Errorf("%w\nNo result was touched. Restore the file from a copy, or delete %s: the run then draws the same steps again from its seed", err, checkpointFile)
}

func (s *session) damaged(err error) error {
	return withRemedy(fmt.Errorf("%s: %w", s.folder.path(checkpointFile), err))
}

// readCheckpoint returns the checkpoint in a file, or nil if there is none. Collective.
func readCheckpoint(c comm.Comm, path string) (*checkpoint, error) {
	file, err := state.Open(c, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, withRemedy(err)
	}
	defer file.Close()
	saved := new(checkpoint)
	if err := json.Unmarshal(file.Metadata, saved); err != nil {
		return nil, withRemedy(fmt.Errorf("%s: %w", path, err))
	}
	if saved.Format != checkpointFormat {
		return nil, fmt.Errorf("%s has format %d, and this version reads up to %d: upgrade latflow", path, saved.Format, checkpointFormat)
	}
	return saved, nil
}

func (s *session) loadCheckpoint() error {
	saved, err := readCheckpoint(s.World, s.folder.path(checkpointFile))
	switch {
	case err != nil:
		return err
	case saved == nil:
		return s.planRedraw()
	case saved.Job != s.identity():
		return s.damaged(fmt.Errorf("it belongs to another run: %s", saved.Job))
	}
	s.saved = *saved
	return s.planRedraw()
}

// parts lists this rank's blocks of the chains, and of the configurations on their way from a prior.
func (e *ensemble) parts() (count int, parts []state.Part) {
	add := func(samples int, U []action.Field) {
		for sample := range samples {
			if member, place, here := e.team.Holder(sample); here {
				parts = append(parts, state.Part{Index: count + sample, Block: e.team.Members[member].Host(U[member], place)})
			}
		}
		count += samples
	}
	add(e.sampler.Chains())
	if anneal, ok := e.sampler.(*sampler.Anneal); ok {
		add(anneal.Round())
	}
	return count, parts
}

// saveCheckpoint replaces the checkpoint. The ensemble is nil during training. Collective.
func (s *session) saveCheckpoint(e *ensemble) error { return s.saveState(s.identity(), e) }

func (s *session) saveState(identity string, e *ensemble) (err error) {
	s.settleCosts()
	contents := state.Contents{Shape: s.job.Shape()}
	var parts []state.Part
	if s.saved.Format, s.saved.Job = checkpointFormat, identity; e != nil {
		contents.Count, parts = e.parts()
		s.saved.Sampler, err = e.sampler.MarshalJSON()
	}
	if err == nil {
		contents.Metadata, err = json.Marshal(s.saved)
	}
	if err := comm.Agree(s.World, err); err != nil {
		return err
	}
	if err := s.folder.change(func() error { return nil }); err != nil {
		return err
	}
	return state.Write(s.World, s.folder.path(s.checkpointName), contents, parts, s.Threads)
}

// restore puts the sampler where the checkpoint left it. Collective.
func (s *session) restore(e *ensemble) error {
	if s.saved.Sampler == nil {
		return nil
	}
	if err := e.sampler.UnmarshalJSON(s.saved.Sampler); errors.As(err, new(*params.Error)) {
		return err
	} else if err != nil {
		return s.damaged(err)
	}
	file, err := state.Open(s.World, s.folder.path(s.checkpointName))
	if err != nil {
		return err
	}
	defer file.Close()
	count, parts := e.parts()
	if count != file.Count {
		return s.damaged(fmt.Errorf("it holds %s, and the job has %d", phrase.Count(file.Count, "chain"), count))
	}
	if err := file.Read(parts, s.Threads); err != nil {
		return withRemedy(err)
	}
	return nil
}

func (s *session) checkpointSize(e *ensemble) int64 {
	chains, _ := e.sampler.Chains()
	if s.job.Prior.Set {
		chains += s.priorRound()
	}
	return state.Contents{Count: chains, Shape: s.job.Shape()}.FileSize()
}
