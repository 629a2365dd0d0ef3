package run

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"latflow/decomp/comm"
	"latflow/io/state"
	"latflow/measure/analysis"
)

// checkpointFormat is the version of the metadata below, within the container of package state.
const checkpointFormat = 1

// A checkpoint is the state of a run, apart from the chains' fields.
type checkpoint struct {
	Format int
	Facts  analysis.Facts

	Training    json.RawMessage `json:",omitempty"`
	TrainingLog []string        `json:",omitempty"`

	Sampler json.RawMessage `json:",omitempty"`
	// Rows and FlowRows count the lines of history.csv and wilson_flow.csv that belong to this state.
	// The files may hold more, which a resumed run drops and writes again.
	Rows, FlowRows int
}

func (s *session) damaged(err error) error {
	return fmt.Errorf("%s: %w", s.folder.path(checkpointFile), err)
}

// readCheckpoint returns the checkpoint in a file, or nil if there is none. Collective.
func readCheckpoint(c comm.Comm, path string) (*checkpoint, error) {
	file, err := state.Open(c, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	saved := new(checkpoint)
	if err := json.Unmarshal(file.Metadata, saved); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if saved.Format != checkpointFormat {
		return nil, fmt.Errorf("%s has format %d, and this version reads up to %d: upgrade latflow", path, saved.Format, checkpointFormat)
	}
	return saved, nil
}

func (s *session) loadCheckpoint() error {
	saved, err := readCheckpoint(s.World, s.folder.path(checkpointFile))
	if saved != nil {
		s.saved = *saved
	}
	return err
}

// parts lists this rank's blocks of the chains.
func (e *ensemble) parts() (count int, parts []state.Part) {
	count, U := e.sampler.Chains()
	for chain := range count {
		if member, place, here := e.team.Holder(chain); here {
			parts = append(parts, state.Part{Index: chain, Block: e.team.Members[member].Host(U[member], place)})
		}
	}
	return count, parts
}

// saveCheckpoint replaces the checkpoint. The ensemble is nil during training. Collective.
func (s *session) saveCheckpoint(e *ensemble) (err error) {
	s.control.settle()
	contents := state.Contents{Shape: s.shape()}
	var parts []state.Part
	if s.saved.Format = checkpointFormat; e != nil {
		contents.Count, parts = e.parts()
		s.saved.Sampler, err = e.sampler.MarshalJSON()
	}
	if err == nil {
		contents.Metadata, err = json.Marshal(s.saved)
	}
	if err := comm.Agree(s.World, err); err != nil {
		return err
	}
	return state.Write(s.World, s.folder.path(checkpointFile), contents, parts, s.Threads)
}

// restore puts the sampler where the checkpoint left it. Collective.
func (s *session) restore(e *ensemble) error {
	if s.saved.Sampler == nil {
		return nil
	}
	if err := e.sampler.UnmarshalJSON(s.saved.Sampler); err != nil {
		return s.damaged(err)
	}
	file, err := state.Open(s.World, s.folder.path(checkpointFile))
	if err != nil {
		return err
	}
	defer file.Close()
	count, parts := e.parts()
	if count != file.Count {
		return s.damaged(fmt.Errorf("it holds %s, and the job has %d", counted(file.Count, "chain"), count))
	}
	return file.Read(parts, s.Threads)
}
