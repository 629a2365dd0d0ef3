package analysis

import (
	"math"
	"math/rand/v2"
	"testing"

	"latflow/io/runfolder"
	"latflow/io/table"
)

// The weights are 1 + scale·x, where x has the Pareto index 1 up to the cut at 10⁴.
func TestOnlyALowTailMayBeHeavy(t *testing.T) {
	const samples, cut = 2000, 1e4
	summarize := func(seed uint64, scale float64) *Summary {
		random, history := rand.New(rand.NewPCG(seed, 1)), table.New("index", "chain", "accepted", "log_weight")
		for i := range samples {
			history.Append(float64(i), 0, 1, math.Log1p(scale*min(1/random.Float64(), cut)))
		}
		s, err := analyzePlain(history, nil, runfolder.Facts{Method: "flow"})
		if err != nil {
			t.Fatal(err)
		}
		return s
	}
	outliers := 0
	for seed := range uint64(100) {
		z := summarize(seed, 5e-5).LogZ
		if z.Error == nil {
			t.Fatalf("seed %d: %s", seed, z.Unreliable)
		}
		if math.Abs(*z.Mean-math.Log1p(5e-5*(1+math.Log(cut)))) > 4**z.Error {
			outliers++
		}
	}
	if outliers > 2 {
		t.Errorf("%d of 100 runs miss log Z by four errors", outliers)
	}
	if z := summarize(1, 0.05).LogZ; z.Error != nil {
		t.Errorf("a high tail passes, with the error %g", *z.Error)
	}
}
