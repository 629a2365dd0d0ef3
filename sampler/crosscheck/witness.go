package crosscheck

import (
	"encoding/json"
	"math"

	"latflow/action"
	"latflow/io/table"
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

// testify runs the witness, and returns the reason if the run's flow misses a part of the target.
func (c Check) testify(host Host) (fault string, err error) {
	job := c.chainJob(false)
	job.Sample.Thermalize = params.Optional[int]{}
	team, err := host.Team(action.Workload{Shape: job.Shape(), Samples: 1, Resident: true, Alone: true})
	if err != nil {
		return "", err
	}
	defer team.Close()
	cold := sampler.BindStarts(job, team, func(theory action.Runnable) []action.Start { return []action.Start{theory.Cold()} })
	w := &witness{theory: action.Bind(job.Theory, team.Members[0]), density: c.Density(team.Members[0]), count: analysis.TargetSamples(c.Saved.Rows()),
		Local: sampler.NewChains(job, team, sampler.LocalOptions{Key: sampler.Key(job).For("witness"), Cold: true, Skip: witnessSkip, Patience: witnessPatience, Start: cold})}
	if err := host.Finish(w); err != nil {
		return "", err
	}
	return onHistory(c, host, func(history *table.Table) (string, error) { return analysis.CoverageFault(history, w.logW), nil })
}

// A witness is one local chain that collects a flow's log w on its configurations. A flow's own
// proposals cannot show a part of the target that it misses. The chain finds huge weights there.
type witness struct {
	*sampler.Local
	// The theory is the job's, whose couplings may not be the model's.
	theory  action.Theory
	density func(U action.Field) (logQ float64, err error)
	count   int
	logW    sampler.Numbers
}

// Advance takes a step of thermalisation, or the next weight, and reports whether it has them all.
func (w *witness) Advance() (done bool) {
	if warm, _ := w.Warm(); warm && len(w.logW) < w.count { // only a start from a file can fail
		_, _ = w.Next(1)
		w.logW = append(w.logW, w.Team.Collect(1, 1, func(m int, rows [][]float64) { rows[0][0] = w.weigh(w.U[m]) })[0][0])
	}
	return len(w.logW) == w.count
}

func (w *witness) weigh(U action.Field) float64 {
	logQ, err := w.density(U)
	if err != nil {
		return math.Inf(1) // the flow cannot reach it
	}
	return -w.theory.Action(U)[0] - logQ
}

type witnessState struct {
	Chain *sampler.Local
	LogW  *sampler.Numbers
}

// MarshalJSON saves the state.
func (w *witness) MarshalJSON() ([]byte, error) { return json.Marshal(witnessState{w.Local, &w.logW}) }

// UnmarshalJSON restores the state.
func (w *witness) UnmarshalJSON(text []byte) error {
	return json.Unmarshal(text, &witnessState{w.Local, &w.logW})
}
