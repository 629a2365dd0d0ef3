package crosscheck

import (
	"latflow/action"
	"latflow/io/table"
	"latflow/measure"
	"latflow/measure/analysis"
	"latflow/params"
	"latflow/sampler"
)

const (
	// The witness passes over this many steps between two weights, which cost more than steps do.
	witnessSkip = 4
	// It discards at most this many.
	witnessPatience = 500
)

// testify runs the witness, and returns the reason if the run's flow misses a part of the target. The chain finds huge weights there.
func (c Check) testify(host Host) (fault string, err error) {
	job := c.chainJob(false)
	job.Sample.Thermalize = params.Optional[int]{}
	team, err := host.Team(action.Workload{Shape: job.Shape(), Samples: 1, Resident: true, Alone: true})
	if err != nil {
		return "", err
	}
	defer team.Close()
	cold := sampler.BindStarts(job, team, func(theory action.Runnable) []action.Start { return []action.Start{theory.Cold()} })
	w := newChain(job, team, sampler.LocalOptions{Key: sampler.Key(job).For("witness"), Cold: true, Skip: witnessSkip, Patience: witnessPatience, Start: cold})
	// The theory is the job's, whose couplings may not be the model's.
	theory, logQ := action.Bind(job.Theory, team.Members[0]), c.Density(team.Members[0])
	w.record = func([]float64) {
		logW := team.Collect(1, 1, func(m int, rows [][]float64) { rows[0][0] = -logQ(w.U[m]) - theory.Action(w.U[m])[0] })[0]
		w.trace[measure.LogWeight] = append(w.trace[measure.LogWeight], logW...)
	}
	w.over = func() bool { return len(w.trace[measure.LogWeight]) == analysis.TargetSamples(c.Saved.Rows()) }
	if err := host.Finish(w); err != nil {
		return "", err
	}
	return onHistory(c, host, func(history *table.Table) (string, error) {
		return analysis.CoverageFault(history, w.trace[measure.LogWeight]), nil
	})
}
