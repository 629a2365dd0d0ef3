package analysis

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"latflow/io/runfolder"
	"latflow/io/table"
	"latflow/params"
)

// openRun has t0 = 1 on 4³×extent, and an energy that rises towards the ends over the given length. The charge of a slice is the
// sum of three normal numbers of the given width, two of which it shares with the next. So χ = 9 width²/4³.
func openRun(extent, distance int, length, width float64) (history, flow *table.Table, f runfolder.Facts) {
	const count = 600
	slicesOf := func(family string, from, to int) (names []string) {
		for t := from; t < to; t++ {
			names = append(names, fmt.Sprint(family, "_slice_", t))
		}
		return names
	}
	history = local(1, 1, count, 0.5, append(slicesOf("plaquette", 0, extent), "plaquette")...)
	flow = table.New(slices.Concat([]string{"index", "t", "energy", "q"}, slicesOf("energy", 1, extent-1), slicesOf("q", 1, extent-1))...)
	rng := seeded(2)
	for index := range count {
		var noise, energies, charges []float64
		for range extent + 1 {
			noise = append(noise, width*rng.NormFloat64())
		}
		var E, Q float64
		for t := 1; t < extent-1; t++ {
			energies = append(energies, 1+math.Exp(-float64(min(t, extent-1-t))/length)+0.1*rng.NormFloat64())
			if charges = append(charges, noise[t]+noise[t+1]+noise[t+2]); t >= distance && t < extent-distance {
				E, Q = E+energies[t-1]/float64(extent-2*distance), Q+charges[t-1]
			}
		}
		for _, t := range []float64{0.5, 1, 1.5, 2} {
			flow.Append(slices.Concat([]float64{float64(index), t, 0.3 * E / t, Q}, energies, charges)...)
		}
	}
	f = facts("heatbath")
	f.Size, f.Boundary, f.BulkDistance, f.FlowAuto = []int{4, 4, 4, extent}, params.Open, distance, true
	return history, flow, f
}

func TestSusceptibilityOfTheBulk(t *testing.T) {
	run := func(extent, distance int, length, width float64) *Summary {
		history, flow, f := openRun(extent, distance, length, width)
		return analyze(t, history, flow, f)
	}
	s := run(40, 8, 0.5, 0.4)
	for name, want := range map[string]float64{"t0": 1, "chi_top": 9 * 0.16 / 64, "q_corr_1": 2 * 0.16 / 64, "q2_slice_1": 3 * 0.16 / 64, "energy_slice_1": 1 + math.Exp(-2)} {
		near(t, name, s.Observables.Find(name).Result, want)
	}
	for _, c := range []struct {
		*Summary
		name, reason string
	}{
		{run(40, 8, 2, 0.4), "t0", "the ends reach the bulk"},
		{run(40, 8, 2, 0.4), "chi_top", "t0 is unreliable"},
		{run(22, 8, 0.5, 0.4), "chi_top", "needs a bulk of 7 time slices, not 6"},
		{run(40, 8, 0.5, 0.005), "chi_top", "Q is frozen"},
	} {
		if o := c.Observables.Find(c.name); !strings.Contains(o.Unreliable, c.reason) {
			t.Errorf("%s is %v, with the reason %q, want %q", c.name, &o.Result, o.Unreliable, c.reason)
		}
	}

	history, flow, f := openRun(12, 3, 0.5, 0.4)
	f.Size[3] = 14
	if _, err := analyzePlain(history, flow, f); err == nil || !strings.Contains(err.Error(), "slice_") {
		t.Errorf("tables that lack slices give %v", err)
	}
}
