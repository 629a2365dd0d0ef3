package run

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"latflow/action"
	"latflow/decomp/comm"
	"latflow/io/config"
	"latflow/params"
	"latflow/sampler"
)

// Replay draws one configuration of a flow run again, from the folder's job and model. In
// the run's own format the file has the bytes of a saved one. The folder is only read. Collective.
func (m *Machine) Replay(dir string, index int, target Target, progress Progress) (FileFacts, error) {
	job, err := m.Load(filepath.Join(dir, jobFile), nil)
	if err != nil {
		return FileFacts{}, err
	}
	job.Parallel.Grid, job.Parallel.Device = nil, params.CPU // the run's own may not suit this machine
	s := m.newSession(job, Options{Sample: true, Progress: progress})
	s.folder = &folder{Machine: m, dir: dir}
	switch {
	case job.Sample.Method.Local():
		return FileFacts{}, badRequest{fmt.Errorf("%s holds a run of %s, where each step needs all before it: only a flow can be replayed", dir, job.Sample.Method)}
	case job.Prior.Set:
		return FileFacts{}, badRequest{fmt.Errorf("%s holds a run from a [prior], whose configurations have weights and need the prior's: only a flow from the Haar measure can be replayed", dir)}
	case index < 0 || index >= job.Sample.Count:
		return FileFacts{}, badRequest{fmt.Errorf("--index must be from 0 to %d for %s", job.Sample.Count-1, dir)}
	}
	options := s.configOptions()
	if job.Output.Configs == params.NoConfigs {
		options.Format = ""
	}
	var inputs []string
	for _, name := range []string{jobFile, modelFile, historyFile, checkpointFile} {
		inputs = append(inputs, s.folder.path(name))
	}
	if options, err = target.apply(m, options, inputs...); err != nil {
		return FileFacts{}, err
	}
	job.Output.Configs = options.Format
	if err := s.loadOwnModel(); err != nil {
		return FileFacts{}, err
	}
	return describeFile(target.Path, config.Header{Shape: options.Shape, Format: options.Format}), s.replay(index, target.Path, options)
}

// loadOwnModel takes the model from the folder of a run that has begun to sample.
func (s *session) loadOwnModel() error {
	job := s.job
	if !job.NeedsTraining() && job.Sample.Model == "" {
		if err := s.prepareModel(); err != nil {
			return err
		}
	} else if _, err := s.loadModel(s.folder.path(modelFile)); err != nil {
		return err
	}
	if _, continuous := s.model.(*luscherModel); !job.Seed.Set || !job.Sample.Thermalize.Set || continuous && !job.Flow.Steps.Set {
		return fmt.Errorf("%s holds no run that has begun to sample", s.folder.dir)
	}
	return nil
}

// recall looks a step up in the history. It gives the last row up to it that accepted its proposal,
// and the step's plaquette. Where the history does not tell, they are -1 and NaN. Collective.
func (s *session) recall(index int) (accepted int, plaquette float64) {
	found := []float64{-1, math.NaN()}
	if s.root() {
		if history, err := readTable(s.folder.path(historyFile), index+1); err == nil && history.Len() == index+1 {
			if indices := history.Column("index"); indices != nil && slices.IsSorted(indices) && indices[index] == float64(index) {
				for row, yes := range history.Column("accepted") {
					if yes == 1 {
						found[0] = float64(row)
					}
				}
				if column := history.Column("plaquette"); column != nil {
					found[1] = column[index]
				}
			}
		}
	}
	found = comm.AllgatherFloat64(s.World, found)[0]
	return int(found[0]), found[1]
}

func (s *session) replay(index int, path string, options config.Options) error {
	accepted, plaquette := s.recall(index)
	if accepted >= 0 {
		s.job.Sample.Count = 1 // all ranks and lanes work on the one lattice
	}
	e, err := s.newEnsemble()
	if err != nil {
		return err
	}
	defer e.team.Close()
	if err := s.checkMemory("lattice.size", e.team.Bytes()); err != nil {
		return err
	}
	failures := make([]error, len(e.team.Members))
	write := func(member int, U action.Field, held []sampler.Held) {
		if e.fingerprints != nil {
			// Other kernels change the last digits, and another model or seed the first.
			if drawn, _ := e.fingerprints[member].Of(U, held[0].Sample); math.Abs(drawn-plaquette) > 1e-6 {
				failures[member] = fmt.Errorf("step %d comes out with the plaquette %.9g, but %s has %.9g: the folder's files are not of one run", index, drawn, s.folder.path(historyFile), plaquette)
				return
			}
		}
		failures[member] = e.write(path, options, member, U, held[0])
	}
	if chain, ok := e.sampler.(*sampler.Independence); ok && accepted >= 0 {
		chain.VisitProposal(s.job.Sample.Thermalize.Value+accepted, index, write)
		return comm.Agree(s.World, cmp.Or(failures...))
	}
	s.Progress.Stage("running the chain up to that step", 0, index+1)
	for !e.sampler.Warm() {
		s.Progress.Advance(0)
	}
	for rows := 0; rows <= index; s.Progress.Advance(rows) {
		rows += len(e.sampler.Next(index + 1 - rows))
	}
	e.sampler.Visit([]int{index}, write)
	return comm.Agree(s.World, cmp.Or(failures...))
}
