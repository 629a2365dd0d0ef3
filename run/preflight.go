package run

import (
	"latflow/action"
	"latflow/decomp/comm"
	"latflow/internal/memory"
	"latflow/params"
)

// preflight refuses a job that cannot run, before any work and before its folder is touched.
// If the folder is the job's own, a model in it serves.
func (s *session) preflight(own bool) error {
	if !s.Sample && !s.job.NeedsTraining() {
		return s.refuse("", "there is nothing to train: the job has a model, or no flow")
	}
	if err := s.checkFootprint(); err != nil {
		return err
	}
	if own && comm.Any(s.World, s.root() && s.folder.has(modelFile)) {
		if _, err := s.loadModel(s.folder.path(modelFile)); err != nil {
			return err
		}
	} else if err := s.prepareModel(); err != nil {
		return err
	}
	if err := s.prepareGPU(); err != nil {
		return err
	}
	if err := s.preparePrior(); err != nil {
		return err
	}
	if !s.Sample {
		return nil
	}
	if !s.Train && s.job.NeedsTraining() {
		if text, err := s.readOptional(s.job.Output.Dir, modelFile); err != nil || text == nil {
			return s.refuse("sample.model", "%s holds no model: train it first, or name one", s.job.Output.Dir)
		}
	}
	if err := s.checkStart(); err != nil {
		return err
	}
	if err := s.checkPriorFiles(); err != nil {
		return err
	}
	e, err := s.newEnsemble()
	if err != nil {
		return err
	}
	defer e.team.Close()
	// The analysis holds the history, and a few copies of a column.
	history := 8 * float64(s.job.Sample.Count) * float64(2*len(e.sampler.Columns())+16)
	if bytes := e.team.Bytes(); history > bytes {
		return s.checkMemory("sample.count", history+bytes)
	}
	return s.checkMemory("lattice.size", history+e.team.Bytes())
}

// checkFootprint compares the configurations alone with the memory of all ranks,
// so that a hopeless job is refused before anything is made for it.
func (s *session) checkFootprint() error {
	reals := s.lattice.Dims * s.group.Reals()
	if s.job.Theory.Kind == params.Phi4 {
		reals = 1
	}
	bytes := 8 * float64(reals) * float64(s.lattice.Volume()) * float64(s.job.Sample.Chains)
	if ranks := float64(s.World.Size()); s.Sample && bytes > 4*s.Memory*ranks {
		return s.refuse("lattice.size", "the configurations alone take %s, and the run has %s of memory: use a smaller lattice, or more nodes",
			memory.Size(bytes), memory.Size(s.Memory*ranks))
	}
	return nil
}

func (s *session) checkMemory(key string, bytes float64) error {
	const program = 50e6
	if bytes+program > s.Memory {
		return s.refuse(key, "the job needs about %s of memory on each rank, which has %s: make it smaller, or use more nodes",
			memory.Size(bytes+program), memory.Size(s.Memory))
	}
	return nil
}

// newTeam makes a team for lattices of the job's theory.
func (s *session) newTeam(w workload) (*action.Team, error) {
	w.group, w.scalar = s.group, s.job.Theory.Kind == params.Phi4
	team, err := s.split(w)
	return team, s.blame("parallel.grid", err)
}
