package analysis

import (
	"strings"
	"testing"

	"latflow/io/table"
)

func everyReasonHas(t *testing.T, s *Summary, text string) {
	t.Helper()
	for _, o := range s.Observables {
		if o.Error != nil || o.Name == "plaquette" && !strings.Contains(o.Unreliable, text) {
			t.Errorf("%s has the error %v and the reason %q, want %q", o.Name, o.Error, o.Unreliable, text)
		}
	}
}

// One jump at the end of a constant series has a tau_int of 0.5, and no drift that a test could see.
func TestHMCThatHardlyMovesHasNoErrors(t *testing.T) {
	const steps = 2000
	history := table.New("index", "chain", "accepted", "plaquette", "delta_h")
	for i := range steps {
		moved := float64(i / (steps - 1))
		history.Append(float64(i), 0, moved, 0.9-0.01*moved, 9)
	}
	everyReasonHas(t, analyze(t, history, nil, facts("hmc")), "accepted 1 of 2000 steps")
}

func TestUncheckedThermalisationNeedsTheKeptSteps(t *testing.T) {
	history, f := local(1, 1, 1000, 1, "plaquette", "polyakov"), facts("heatbath")
	f.Thermalization.Checked = false
	if o := analyze(t, history, nil, f).Observables.Find("plaquette"); o.Error == nil {
		t.Errorf("the kept steps show equilibrium, yet %s", o.Unreliable)
	}
	slow := local(2, 1, 1000, 200, "polyakov").Column("polyakov")
	with(history, "polyakov", func(row int, _ float64) float64 { return slow[row] })
	everyReasonHas(t, analyze(t, history, nil, f), "thermalisation was not seen to end in polyakov")
	if o := analyze(t, history, nil, facts("heatbath")).Observables.Find("plaquette"); o.Error == nil {
		t.Errorf("thermalisation was checked, yet %s", o.Unreliable)
	}
}
