package run

import (
	"math"

	"latflow/action"
	"latflow/decomp/comm"
	"latflow/fields"
	"latflow/measure/analysis"
	"latflow/params"
	"latflow/sampler"
)

// A coupling flow learns from its own samples, so it can drop a mode of the target and never notice. Where no
// exact answer would show that, a witness takes the place of the rivals: a local chain that weighs its configurations.

const (
	// firstWitness is the number of samples after which a long run is first checked. The check sharpens as the run grows.
	firstWitness = 8192
	// The witness passes over this many steps between two weights, which cost more than steps do.
	witnessSkip = 4
	// It discards at most this many.
	witnessPatience = 500
)

func (s *session) needsWitness() bool {
	_, coupling := s.model.(*couplingModel)
	return coupling && s.lattice.Dims > 0 && !comm.Any(s.World, s.root() && s.saved.Facts.ExactLogZ != nil)
}

// testify runs the witness of the given run, and returns the reason if its flow misses a part of the target. Collective.
func (s *session) testify(run *session) (fault string, err error) {
	s.job = run.rivalJob(rival{})
	s.job.Sample.Thermalize = params.Optional[int]{}
	team, err := s.newTeam(workload{lattice: s.lattice, samples: 1, resident: true, alone: true})
	if err != nil {
		return "", err
	}
	defer team.Close()
	space := team.Members[0]
	start, theory := s.bindStart(space, params.Cold), s.bindTheory(space)
	density := (&couplingInspector{flow: run.model.(*couplingModel).flow}).bind(space)
	chain, err := s.newChains(team, sampler.LocalOptions{Key: s.key().For("witness"), Cold: true, Skip: witnessSkip, Patience: witnessPatience,
		Start: func(_ int, U action.Field, draw fields.Draw) { start.Fill(U, draw) }})
	if err != nil {
		return "", err
	}
	witness := sampler.NewWitness(chain, func(U action.Field) float64 {
		d, err := density(U)
		if err != nil {
			return math.Inf(1)
		}
		return -theory.Action(U)[0] - d.LogQ // the job's couplings may not be the model's
	}, analysis.TargetSamples(run.saved.Rows))
	if err := s.runAside(run, &ensemble{team: team, sampler: witness}, chain); err != nil {
		return "", err
	}
	return comm.FromRoot(s.World, func() (string, error) {
		history, err := readTable(s.folder.path(historyFile), run.saved.Rows)
		if err != nil {
			return "", err
		}
		return analysis.CoverageFault(history, witness.LogWeights()), nil
	})
}
