package run_test

import (
	"strings"
	"testing"

	"latflow/internal/must"
	"latflow/measure/analysis"
)

func openTrial(group string, beta float64, size ...int) trial {
	return gaugeTrial(group, beta, size...).with("lattice.boundary=open")
}

// A torus as small as the first would hardly have any Q², and would be many errors off in the plaquette.
func TestOpenBoundariesGiveTheExactAnswersIn2D(t *testing.T) {
	for _, c := range []struct {
		trial
		names []string
	}{
		{openTrial("U(1)", 7, 3, 4).by("heatbath", 8000), []string{"q", "q2"}},
		{openTrial("SU(3)", 9, 3, 6).by("heatbath", 4000).with("measure.bulk_distance=1"), nil},
		{openTrial("U(2)", 6, 3, 4).by("metropolis", 8000), []string{"q2"}},
		{openTrial("SU(2)", 5, 3, 5).by("hmc", 4000), nil},
	} {
		r := c.run(t)
		r.agreesWithExact(append(c.names, "plaquette", "wilson_1x2", "wilson_2x2")...)
		r.agrees("plaquette_slice_0", r.Exact["plaquette"], 0)
		r.agrees("schwinger_dyson", 1, 0)
	}
}

func TestTheBulkIsPeriodicOnlyFarFromTheEnds(t *testing.T) {
	torus := gaugeTrial("SU(2)", 3, 4, 4, 8).by("heatbath", 1200).with("theory.action=symanzik sample.overrelax=1")
	open := torus.with("lattice.boundary=open lattice.size=[4,4,12]")
	comparison := must.Have(analysis.Compare(torus.run(t).Summary, open.run(t).Summary))
	if len(comparison.Observables) != 5 {
		t.Errorf("%d observables are compared, want the three plaquettes and two loops", len(comparison.Observables))
	}
	for _, o := range comparison.Observables {
		if o.Agree == nil || !*o.Agree {
			t.Errorf("%s: %v and %v", o.Name, &o.Entries[0].Result, &o.Entries[1].Result)
		}
	}
	r := open.with("measure.bulk_distance=0").run(t)
	if o := r.Observables.Find("plaquette"); o.Error != nil || !strings.HasPrefix(o.Unreliable, "the ends reach") {
		t.Errorf("a bulk that includes the ends gives %+v", o.Result)
	}
}
