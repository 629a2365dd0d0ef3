package analysis

import (
	"math"
	"strings"
	"testing"

	"latflow/io/runfolder"
	"latflow/io/table"
)

// shiftedRun draws x from the prior N(0, 1), and gives it the weights of N(shift, 1), and half way those of half the shift.
// The plaquette is 1 + 0.1 x.
func shiftedRun(shift float64) (*table.Table, runfolder.Facts) {
	rng, history := seeded(1), table.New("index", "chain", "plaquette", "log_weight", "prior_plaquette", "log_weight_1")
	for i := range 4000 {
		x := rng.NormFloat64()
		history.Append(float64(i), float64(i%2), 1+0.1*x, shift*x, 1+0.1*x, shift/2*x)
	}
	f := facts("heatbath")
	f.Prior = &runfolder.Prior{Beta: 5, Stages: 2, Chain: true, Marks: []runfolder.Mark{{Stage: 1, Beta: 5.5}, {Stage: 2, Beta: 6}}}
	return history, f
}

func TestARunWithAPriorIsReweighted(t *testing.T) {
	const shift, plaquette = 0.5, 1.05
	history, f := shiftedRun(shift)
	f.Size = []int{4, 4, 4, 8}
	s := analyze(t, history, wilsonFlow(history, 4, seeded(2).NormFloat64), f)
	for name, want := range map[string]float64{"plaquette": plaquette, "t0": 3 / plaquette, "q2": 1} {
		near(t, name, s.Observables.Find(name).Result, want)
	}
	near(t, "the difference", *s.Observables.Find("plaquette").Difference, plaquette-1)
	near(t, "log Z half way", s.Stages[0].LogZ, shift*shift/8)
	near(t, "log Z", s.Stages[1].LogZ, shift*shift/2)
	for ofPrior, want := range map[bool]float64{true: 1, false: plaquette} {
		levels, err := Levels(history, ofPrior)
		if e := levels["plaquette"]; err != nil || len(levels) != 1 || math.Abs(e.Mean-want) > 4*e.Error {
			t.Errorf("the levels are %v and the error %v, want the plaquette %g", levels, err, want)
		}
	}
}

func TestAPriorThatDriftsTaintsTheRun(t *testing.T) {
	history, f := shiftedRun(0.5)
	with(history, "prior_plaquette", func(i int, x float64) float64 { return x + math.Exp(-float64(i)/100) })
	allSay(t, analyze(t, history, nil, f), "still drifts in plaquette (in the prior)")
}

// On samples of the target N(shift, 1), log w is shift x. A mode that the flow has dropped has far larger weights.
func TestAMissedModeIsFound(t *testing.T) {
	const shift = 0.5
	history, _ := shiftedRun(shift)
	rng, target := seeded(2), make([]float64, TargetSamples(history.Len()))
	for i := range target {
		target[i] = shift * (shift + rng.NormFloat64())
	}
	if fault := CoverageFault(history, target); fault != "" {
		t.Errorf("a sound flow has the fault %q", fault)
	}
	for i := range len(target) / 10 {
		target[i] = 30
	}
	if fault := CoverageFault(history, target); !strings.Contains(fault, "misses a part") {
		t.Errorf("a flow without a tenth of the target has the fault %q", fault)
	}
}
