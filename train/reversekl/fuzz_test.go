package reversekl

import (
	"testing"

	"latflow/decomp/comm"
	"latflow/internal/finite"
	"latflow/internal/must"
)

// A state is refused, or training goes on from it.
func FuzzState(f *testing.F) {
	m := smallModel()
	for _, iterations := range []int{1, 20} {
		result := must.Have(Train(comm.Self(), 1, m, small, func(p Progress) bool { return p.Iteration == iterations }))
		f.Add(must.Have(result.State.MarshalBinary()))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		o := small
		o.Resume = new(State)
		if o.Resume.UnmarshalBinary(data) != nil {
			return
		}
		if err := new(State).UnmarshalBinary(must.Have(o.Resume.MarshalBinary())); err != nil {
			t.Fatalf("a state that was read cannot be written again: %v", err)
		}
		result, err := Train(comm.Self(), 1, m, o, func(Progress) bool { return true })
		if err == nil && (len(result.Model.Parameters) != len(m.Parameters) || !finite.All(result.Model.Parameters...)) {
			t.Errorf("training gives the parameters %v", result.Model.Parameters)
		}
	})
}
