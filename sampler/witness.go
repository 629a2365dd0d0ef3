package sampler

import (
	"encoding/json"

	"latflow/action"
)

// A Witness is one local chain that collects a flow's log w on its configurations. A flow's own
// proposals cannot show a part of the target that it misses. The chain finds huge weights there.
type Witness struct {
	*Local
	weigh func(U action.Field) float64
	count int
	logW  numbers
}

// NewWitness takes a sampler of one chain, the function that weighs its configuration, and the number of weights to collect.
func NewWitness(chain *Local, weigh func(U action.Field) float64, count int) *Witness {
	return &Witness{Local: chain, weigh: weigh, count: count}
}

// Warm takes a step of thermalisation, or the next weight, and reports whether it has them all.
func (w *Witness) Warm() (done bool) {
	if w.Local.Warm() && len(w.logW) < w.count {
		w.Next(1)
		w.logW = append(w.logW, w.team.Collect(1, 1, func(m int, rows [][]float64) { rows[0][0] = w.weigh(w.U[m]) })[0][0])
	}
	return len(w.logW) == w.count
}

// LogWeights returns those that it has collected.
func (w *Witness) LogWeights() []float64 { return w.logW }

type witnessState struct {
	Chain *Local
	LogW  *numbers
}

// MarshalJSON saves the state.
func (w *Witness) MarshalJSON() ([]byte, error) { return json.Marshal(witnessState{w.Local, &w.logW}) }

// UnmarshalJSON restores the state.
func (w *Witness) UnmarshalJSON(text []byte) error {
	return json.Unmarshal(text, &witnessState{w.Local, &w.logW})
}
