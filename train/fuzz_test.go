package train

import (
	"bytes"
	"encoding/gob"
	"testing"

	"latflow/internal/testkit/rig"
)

// Whatever a checkpoint holds, training fails or goes on. It never panics.
func FuzzState(f *testing.F) {
	const ticks = 12 // after which each attempt is stopped
	h := newHost(rig.U(1), 4, 3)
	plans := wholePlans(h)
	for i, plan := range plans {
		whole := newHost(h.group, h.size...)
		if _, err := Train(plan, whole, new(State)); err != nil {
			f.Fatal(err)
		}
		for left := 1; left < whole.ticks; left *= 2 {
			var saved bytes.Buffer
			state := new(State)
			h.ticks, h.stopAt = 0, whole.ticks-left
			if _, err := Train(plan, h, state); err == nil || state.check(plan) != nil || gob.NewEncoder(&saved).Encode(state) != nil {
				f.Fatalf("%s has no sound state at tick %d: %v", plan.Method, h.stopAt, err)
			}
			f.Add(uint8(i), saved.Bytes())
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, data []byte) {
		plan, state := plans[int(which)%len(plans)], new(State)
		if gob.NewDecoder(bytes.NewReader(data)).Decode(state) != nil {
			return
		}
		h.ticks, h.stopAt = 0, ticks
		if flow, err := Train(plan, h, state); err == nil && len(flow.Theta) != len(flow.Terms) {
			t.Errorf("the flow has %d terms, and coefficients for %d", len(flow.Terms), len(flow.Theta))
		}
	})
}

func TestADamagedStateIsRefused(t *testing.T) {
	h := newHost(rig.U(1), 4, 3)
	for name, state := range map[string]State{
		"stage":     {Stage: -1},
		"terms":     {Terms: []int{99}},
		"theta":     {Theta: [][]float64{{1, 2}}},
		"pool":      {Search: searchState{Pool: []int{0}}},
		"tally":     {LeastSquares: leastSquaresState{Tally: tally{Nodes: make([]covariance, 1)}}},
		"gradients": {Descent: descentState{Gradients: covariance{Count: 1}}},
		"moments":   {Descent: descentState{Mean: []float64{1}}},
	} {
		if _, err := Train(wholePlans(h)[0], h, &state); err == nil || err.Error() != "the training state is damaged" {
			t.Errorf("%s: %v", name, err)
		}
	}
}
