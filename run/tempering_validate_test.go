//go:build validate

package run_test

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/stat"
)

// Plain chains of these theories are frozen.
func TestValidateTemperingPulls(t *testing.T) {
	const seeds = 100
	for theory, tr := range map[string]trial{
		"U1": gaugeTrial("U(1)", 7, 16, 16).by("heatbath", 1500),
		"U2": gaugeTrial("U(2)", 30, 8, 8).by("hmc", 1000).with("sample.md_steps=3 sample.trajectory=0.6"),
	} {
		for kind, swaps := range map[string]string{"plain": plainSwaps, "switch": switchSwaps, "flow": flowSwaps} {
			t.Run(theory+"/"+kind, func(t *testing.T) {
				t.Parallel()
				pulls, names := map[string][]float64{}, []string{"q2", "plaquette", "wilson_1x2", "wilson_2x2"}
				for seed := range seeds {
					r := tr.with(swaps, fmt.Sprint("seed=", seed)).run(t)
					for _, name := range names {
						if pull := r.Observables.Find(name).Pull(); pull != nil {
							pulls[name] = append(pulls[name], *pull)
						}
					}
				}
				for _, name := range names {
					mean, deviation := stat.MeanStdDev(pulls[name], nil)
					t.Logf("%s: %d pulls of %+.2f ± %.2f", name, len(pulls[name]), mean, deviation)
					if len(pulls[name]) < 0.95*seeds || !(math.Abs(mean) < 0.4 && deviation > 0.75 && deviation < 1.25) {
						t.Errorf("the errors of %s are not true", name)
					}
				}
			})
		}
	}
}
