package run_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"latflow/decomp/comm"
	"latflow/flow"
	"latflow/internal/testkit/reference"
	"latflow/measure/analysis"
	"latflow/measure/results"
)

func referenceTorus(t *testing.T, name string) reference.Torus {
	t.Helper()
	tori := reference.Tori()
	i := slices.IndexFunc(tori, func(torus reference.Torus) bool { return torus.String() == name })
	if i < 0 {
		t.Fatalf("no torus is named %s", name)
	}
	return tori[i]
}

func torusTrial(torus reference.Torus) trial {
	return gaugeTrial(torus.Group, torus.Beta, torus.Size...)
}

func (r trialResult) agreesWithTorus(torus reference.Torus) {
	r.t.Helper()
	values := torus.Observables()
	for _, name := range slices.Sorted(maps.Keys(values)) {
		r.agrees(name, values[name], 0)
	}
	if r.Method == "hmc" {
		r.agrees("exp_minus_delta_h", 1, 0)
	}
}

func TestLocalMethodsMatchTheTori(t *testing.T) {
	for name, count := range map[string]int{"U(1)_beta2_8x8": 8192, "SU(2)_beta8_4x4": 8192, "SU(3)_beta18_4x4": 4096} {
		for _, method := range []string{"heatbath", "hmc", "metropolis"} {
			t.Run(name+"/"+method, func(t *testing.T) {
				torus := referenceTorus(t, name)
				r := torusTrial(torus).by(method, count).with("sample.overrelax=1").run(t)
				r.agreesWithTorus(torus)
				if _, err := r.value("plaquette"); err > 0.003*torus.Plaquette {
					t.Errorf("an error of %g would hide a fault of 1%% in the action", err)
				}
			})
		}
	}
}

func TestUnitaryGroupsAndAwkwardCouplings(t *testing.T) {
	loops := []string{"plaquette", "wilson_1x2", "wilson_2x2"}
	for _, c := range []struct {
		group, method string
		beta          float64
		size          []int
	}{
		{"U(2)", "hmc", 4, []int{4, 4}}, {"U(2)", "metropolis", 4, []int{5, 3}},
		{"U(3)", "hmc", 8, []int{3, 5}}, {"U(3)", "metropolis", 8, []int{4, 4}},
		{"U(1)", "heatbath", 1.5, []int{5, 7}}, {"SU(3)", "heatbath", 5, []int{3, 5}}, {"SU(5)", "heatbath", 20, []int{3, 3}},
		{"SU(4)", "hmc", 10, []int{3, 3}},
		{"U(1)", "heatbath", 0, []int{4, 4}}, {"SU(3)", "heatbath", 0, []int{4, 4}},
		{"SU(3)", "hmc", 0, []int{4, 4}}, {"SU(2)", "metropolis", 0, []int{4, 4}},
		{"SU(2)", "heatbath", 300, []int{4, 4}}, {"SU(3)", "hmc", 300, []int{4, 4}},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			r := gaugeTrial(c.group, c.beta, c.size...).by(c.method, 2048).with("sample.start=hot").run(t)
			r.agreesWithExact(loops...)
			if c.group[0] == 'U' {
				r.agreesWithExact("q2")
			}
		})
	}
}

func TestMethodsAgreeBeyondTheTorus(t *testing.T) {
	for name, base := range map[string]trial{
		"symanzik 2D":  gaugeTrial("SU(3)", 5, 5, 6).with("theory.action=symanzik"),
		"iwasaki 3D":   gaugeTrial("SU(2)", 1.5, 3, 4, 5).with("theory.action=iwasaki"),
		"dbw2 3D":      gaugeTrial("U(1)", 0.1, 3, 3, 3).with("theory.action=dbw2"),
		"extents of 2": gaugeTrial("SU(2)", 1.5, 2, 3, 2, 2),
	} {
		t.Run(name, func(t *testing.T) {
			hmc := base.by("hmc", 1024).run(t)
			base.by("heatbath", 1024).with("sample.overrelax=1").run(t).agreesWith(hmc, "plaquette", "polyakov")
			base.by("metropolis", 1024).run(t).agreesWith(hmc, "plaquette", "polyakov")
		})
	}
}

func TestScalarField(t *testing.T) {
	base := newTrial("theory.kind=phi4 lattice.size=[5,6]")
	for _, method := range []string{"hmc", "metropolis"} {
		free := base.with("theory.m2=0.5 theory.lambda=0").by(method, 16384).run(t)
		free.agreesWithExact("phi2", "abs_phi", "chi2", "corr_0", "corr_2", "m_eff_1")
		free.agrees("chi2", 1, 0) // 1/2m²
	}
	base = base.with("theory.m2=-4 theory.lambda=6.975")
	base.by("hmc", 16384).run(t).agreesWith(base.by("metropolis", 16384).run(t), "phi2", "abs_phi", "chi2", "corr_1", "m_eff_1")
}

// Deep in the broken phase a chain keeps its sign. The even observables are right all the same.
func TestBrokenPhase(t *testing.T) {
	base := newTrial("theory.kind=phi4 lattice.size=[32,32] theory.m2=-4 theory.lambda=0.5")
	hmc := base.by("hmc", 1024).run(t)
	hmc.agreesWith(base.by("metropolis", 1024).run(t), "phi2", "abs_phi")
	if mean, _ := hmc.value("abs_phi"); math.Abs(mean-2) > 0.05 {
		t.Errorf("abs_phi = %g is far from the classical value 2", mean)
	}
	for _, name := range []string{"phi", "chi2"} {
		if hmc.Observables.Find(name).Error != nil {
			t.Errorf("%s has an error, though the sign never changed", name)
		}
	}
}

func TestStiffScalarFromAHotStart(t *testing.T) {
	r := newTrial("theory.kind=phi4 lattice.size=[4,4] theory.m2=1 theory.lambda=1e6 sample.start=hot").by("hmc", 1024).run(t)
	if steps := r.Tuned["md_steps"]; steps > 100 || *r.Acceptance < 0.8 {
		t.Errorf("%g steps accept %g", steps, *r.Acceptance)
	}
	// With the quartic term alone, ⟨φ²⟩ = Γ(3/4) / Γ(1/4) √λ.
	r.agrees("phi2", math.Gamma(0.75)/math.Gamma(0.25)/1e3, 1e-6)
}

func TestPullsOverManySeeds(t *testing.T) {
	torus := referenceTorus(t, "SU(2)_beta8_4x4")
	const seeds = 200
	pulls, tau := map[string][]float64{}, 0.0
	for seed := range seeds {
		r := torusTrial(torus).by("metropolis", 1200).with(fmt.Sprint("sample.chains=4 sample.step_size=0.2 sample.thermalize=80 seed=", seed)).run(t)
		tau += *r.Observables.Find("plaquette").TauInt / seeds
		for name, exact := range torus.Observables() {
			if o := r.Observables.Find(name); o.Error != nil {
				pulls[name] = append(pulls[name], (*o.Mean-exact) / *o.Error)
			}
		}
	}
	if tau < 2 {
		t.Errorf("tau_int = %.2f does not test the sum over lags", tau)
	}
	for name := range torus.Observables() {
		mean, deviation := stat.MeanStdDev(pulls[name], nil)
		t.Logf("%s: %d pulls of %.2f ± %.2f; tau_int of the plaquette %.1f", name, len(pulls[name]), mean, deviation, tau)
		if len(pulls[name]) < 0.95*seeds || math.Abs(mean) >= 0.3 || deviation < 0.82 || deviation > 1.18 {
			t.Errorf("the errors of %s are not true", name)
		}
	}
}

func TestRunsThatSupportNoError(t *testing.T) {
	for name, c := range map[string]struct {
		trial
		reason string
	}{
		"frozen":          {trial{ranks: 1, threads: 1, file: "../jobs/u1-frozen.toml"}, "Q is frozen"},
		"no acceptance":   {gaugeTrial("SU(2)", 8, 4, 4).by("hmc", 512).with("sample.md_steps=1 sample.trajectory=9 sample.thermalize=20"), "accepted 0 of 64"},
		"stuck φ":         {newTrial("theory.kind=phi4 lattice.size=[4,4] theory.m2=900 theory.lambda=1 sample.md_steps=1 sample.thermalize=0").by("hmc", 512), "accepted 10 of 64"},
		"not thermalised": {gaugeTrial("SU(2)", 2.5, 32, 32).by("metropolis", 400).with("sample.chains=1 sample.thermalize=0 sample.step_size=0.02"), ""},
		"poor flow":       {gaugeTrial("SU(3)", 6, 16, 16).by("flow", 512).with("flow.order=0"), "effective sample"},
	} {
		t.Run(name, func(t *testing.T) {
			r := c.run(t)
			r.hasNoErrors(c.reason)
			if r.LogZ != nil && r.LogZ.Error != nil {
				t.Error("log_z has an error")
			}
		})
	}
}

func TestFlowsOfOtherGroups(t *testing.T) {
	for _, c := range []struct {
		group string
		beta  float64
	}{{"U(1)", 1}, {"SU(2)", 2.2}, {"SU(3)", 4}, {"SU(4)", 5}} {
		t.Run(c.group, func(t *testing.T) {
			r := gaugeTrial(c.group, c.beta, 4, 4).by("flow", 512).with("flow.order=1 train.batch=64 train.size=[4,4]").run(t)
			r.agreesWithExact("plaquette", "wilson_1x2", "wilson_2x2")
			r.agrees("log_z", *r.ExactLogZ, 0)
			if _, err := r.value("log_z"); err > 0.02 {
				t.Errorf("log_z has the error %g", err)
			}
		})
	}
}

func TestSamplersCanBeCompared(t *testing.T) {
	base := gaugeTrial("SU(2)", 4, 4, 4)
	var summaries []*analysis.Summary
	for _, method := range []string{"heatbath", "hmc"} {
		r := base.by(method, 1024).run(t)
		before := r.read("summary.json")
		summary, err := results.Analyze(r.dir, analysis.Choices{})
		if err != nil || r.read("summary.json") != before {
			t.Fatalf("the analysis of %s does not reproduce its summary: %v", method, err)
		}
		summaries = append(summaries, summary)
	}
	if _, err := analysis.Compare(summaries...); err != nil {
		t.Error(err)
	}
	if _, err := analysis.Compare(summaries[0], base.with("theory.beta=5").by("hmc", 64).run(t).Summary); err == nil {
		t.Error("runs at different couplings were compared")
	}
}

// The weights of the rectangles are drawn at random, but for 1/8, which leaves the plaquettes none.
func TestEveryMethodTakesAnyC1(t *testing.T) {
	d := dice{rand.New(rand.NewPCG(13, 1))}
	for _, c1 := range []float64{-d.scale(0.02, 0.5), d.scale(0.02, 0.1), 0.125} {
		t.Run(fmt.Sprint(c1), func(t *testing.T) {
			t.Parallel()
			theory := gaugeTrial("U(1)", 0.4, 4, 4).with(fmt.Sprint("theory.c1=", c1))
			heatbath := theory.by("heatbath", 16384).run(t)
			for _, keys := range []string{"sample.method=hmc", "sample.method=metropolis", "flow.order=1 train.iterations=2 train.batch=64", "flow.kind=coupling flow.layers=8 flow.hidden=[4] train.iterations=40 train.batch=32",
				"flow.kind=none prior.beta=0.3", "flow.order=1 prior.beta=0.3 train.batch=64"} {
				r := theory.with("sample.count=4096", keys).run(t)
				r.agreesWith(heatbath, "plaquette", "wilson_1x2")
				if r.Theory != heatbath.Theory || !strings.Contains(r.read("job.toml"), fmt.Sprintf("\nc1 = %v\n", c1)) {
					t.Errorf("%s is a run of %s", keys, r.Theory)
				}
				if stored, err := flow.Open(comm.Self(), r.path("model.lfm")); err == nil && stored.Theory.C1 != c1 {
					t.Errorf("%s stores a model for %v", keys, stored.Theory)
				}
			}
		})
	}
}
