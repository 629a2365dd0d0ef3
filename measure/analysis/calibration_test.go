package analysis

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"latflow/io/runfolder"
	"latflow/io/table"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// charged is a healthy run whose Q is a rounded Gaussian of the given width, and its exact ⟨Q²⟩.
func charged(seed, chains, samples int, tau, width float64) (*table.Table, runfolder.Facts) {
	history, f := local(seed, chains, samples/chains, tau, "plaquette", "q"), facts("heatbath")
	f.Exact = map[string]float64{"q2": 0}
	for q := 1.0; q < 10*width; q++ {
		f.Exact["q2"] += 2 * (2*q - 1) * distuv.UnitNormal.Survival((q-0.5)/width)
	}
	return with(history, "q", func(_ int, x float64) float64 { return math.Round(10 * width * (x - 1)) }), f
}

// calibrateTopology counts the healthy runs whose plaquette loses its error to Q, unless for want of samples.
func calibrateTopology(t *testing.T, runs int, sizes ...int) {
	alarms, total := 0, 0
	for _, width := range []float64{0.15, 0.22, 0.3, 1, 3} { // ⟨Q²⟩ = 0.0009, 0.023, 0.096, 1.08, 9.08
		for _, samples := range sizes {
			for _, c := range []struct {
				chains int
				tau    float64
			}{{1, 0.5}, {8, 0.5}, {1, 2}} {
				few := 0
				for range runs {
					total++
					history, f := charged(total, c.chains, samples, c.tau, width)
					s, _ := analyzePlain(history, nil, f)
					if reason := s.Observables[0].Unreliable; !strings.Contains(reason, "Q") && !strings.Contains(reason, " in q") {
						continue
					} else if strings.Contains(reason, "needs about") || float64(samples)*f.Exact["q2"] < 20*c.tau && strings.Contains(reason, " 0 changes") {
						few++
					} else {
						t.Logf("width %g, %d samples, %+v: %s", width, samples, c, reason)
						alarms++
					}
				}
				if few > runs/50 && float64(samples) >= 200*c.tau {
					t.Errorf("width %g, %d samples, %+v: %d of %d runs count as too short", width, samples, c, few, runs)
				}
			}
		}
	}
	t.Logf("%d alarms in %d runs", alarms, total)
	if alarms > 2+total/2000 {
		t.Error("too many false alarms")
	}
}

func TestAFreeChargeIsNotFrozen(t *testing.T) { calibrateTopology(t, 300, 120) }

// calibrateWeights analyses flows whose observable is log w itself, which is the hardest to reweight.
func calibrateWeights(t *testing.T, runs, count int, logVariance float64) {
	pulls, heavy := map[string][]float64{}, 0
	for seed := range runs {
		history, f := flowRun(seed, count, math.Sqrt(logVariance))
		f.Integration = nil
		s, _ := analyzePlain(history, nil, f)
		if strings.Contains(s.LogZ.Unreliable, "Pareto") {
			heavy++
		}
		add := func(name string, r *Result, exact float64) {
			if r.Error != nil {
				pulls[name] = append(pulls[name], (*r.Mean-exact) / *r.Error)
			}
		}
		add("log_z", s.LogZ, *f.ExactLogZ)
		// Without exact values, which would hide the worst pulls.
		exact := f.Exact
		f.Exact = nil
		s, _ = analyzePlain(history, nil, f)
		for name, x := range exact {
			add(name, &s.Observables.Find(name).Result, x)
			add(name+" reweighted", s.Observables.Find(name).Reweighted, x)
		}
	}
	report := fmt.Sprintf("ESS %.2f, count %d: heavy tails in %d of %d", math.Exp(-logVariance), count, heavy, runs)
	sound := heavy <= 1+runs/500
	for _, name := range []string{"log_z", "plaquette", "plaquette reweighted", "polyakov_chi", "polyakov_chi reweighted"} {
		mean, deviation := stat.MeanStdDev(pulls[name], nil)
		report += fmt.Sprintf("\n%-24s %+.2f ± %.2f from %d", name, mean, deviation, len(pulls[name]))
		sound = sound && math.Hypot(mean, deviation) < 1.15 && math.Hypot(mean, deviation) > 0.7
	}
	if t.Log(report); !sound {
		t.Error("false errors or false alarms")
	}
}

func TestLognormalWeightsAreTrue(t *testing.T) { calibrateWeights(t, 300, 700, 1) }

func TestHeavyTailsAreFound(t *testing.T) {
	const runs = 100
	found := 0
	for seed := range runs {
		history, f := flowRun(seed, 2048, 0)
		rng := seeded(seed)
		s, _ := analyzePlain(with(history, "log_weight", func(int, float64) float64 { return rng.ExpFloat64() }), nil, f)
		if strings.Contains(s.LogZ.Unreliable, "Pareto") {
			found++
		}
	}
	if found < runs*9/10 {
		t.Errorf("the Pareto index 1 is found in %d of %d runs", found, runs)
	}
}

func TestTooFewSamplesSayHowManyWouldDo(t *testing.T) {
	advice := regexp.MustCompile(`needs about (\d+)`)
	chain := func(chains int, tau float64, checked bool) func(int) (*table.Table, runfolder.Facts) {
		return func(samples int) (*table.Table, runfolder.Facts) {
			f := facts("hmc")
			f.Thermalization.Checked = checked
			return local(1, chains, samples/chains, tau, "plaquette"), f
		}
	}
	for reason, c := range map[string]struct {
		samples int
		run     func(samples int) (*table.Table, runfolder.Facts)
	}{
		"only 10 samples":        {10, chain(1, 0.5, true)},
		"autocorrelation times;": {300, chain(1, 10, false)},
		"per chain":              {2000, chain(100, 4, true)},
		"effective samples":      {300, func(n int) (*table.Table, runfolder.Facts) { return flowRun(1, n, 1) }},
		"changes in":             {100, func(n int) (*table.Table, runfolder.Facts) { return charged(1, 1, n, 10, 0.4) }},
	} {
		history, f := c.run(c.samples)
		said := analyze(t, history, nil, f).Observables[0].Unreliable
		match := advice.FindStringSubmatch(said)
		if match == nil || !strings.Contains(said, reason) {
			t.Errorf("got %q, want %q with advice", said, reason)
			continue
		}
		enough, _ := strconv.Atoi(match[1])
		history, f = c.run(enough)
		if again := analyze(t, history, nil, f).Observables[0].Unreliable; again != "" {
			t.Errorf("%q, and then %q", said, again)
		}
	}
}
