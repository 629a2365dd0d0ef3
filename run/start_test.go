package run_test

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"latflow/measure/analysis"
	"latflow/measure/results"
)

func TestHMCMovesEveryMode(t *testing.T) {
	t.Parallel()
	weak := gaugeTrial("U(1)", 40, 4, 4, 4)
	hmc := weak.by("hmc", 4096).run(t)
	hmc.agreesWith(weak.by("heatbath", 4096).run(t), "plaquette", "wilson_2x2", "polyakov")
	hmc.agrees("schwinger_dyson", 1, 0)
}

func TestHMCLeavesAColdStart(t *testing.T) {
	t.Parallel()
	coarse := gaugeTrial("SU(3)", 5.7, 4, 4, 4, 4).by("hmc", 20).with("sample.md_integrator=leapfrog sample.md_steps=8 sample.chains=1")
	for _, discarded := range []string{"0", "20"} {
		if p := coarse.with("sample.thermalize=" + discarded).run(t).table("history.csv").Column("plaquette"); slices.Max(p[10:]) > 0.65 {
			t.Errorf("after %s steps, the plaquettes are %.3f", discarded, p)
		}
	}
}

// On an extent of 2, rectangles hold a link twice. The identity is sharp enough here to show a 2% error in the casimir.
func TestSchwingerDysonHoldsForEverySampler(t *testing.T) {
	for name, tr := range map[string]trial{
		"heatbath":           gaugeTrial("SU(3)", 3, 3, 3, 3).by("heatbath", 4096).with("theory.action=iwasaki"),
		"wrapped rectangles": gaugeTrial("SU(2)", 1.5, 2, 6).by("hmc", 32768).with("theory.action=dbw2"),
		"metropolis":         gaugeTrial("U(2)", 4, 6, 6).by("metropolis", 32768),
		"phi4":               newTrial("theory.kind=phi4 lattice.size=[8,2,6] theory.m2=-2 theory.lambda=3").by("hmc", 32768),
		"flow":               gaugeTrial("SU(2)", 1.5, 6, 6).by("flow", 24576).with("flow.order=0", quickFit),
		"stages":             gaugeTrial("SU(2)", 3, 6, 6).by("flow", 8192).with("flow.kind=none prior.beta=2.5 prior.stages=4"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := tr.run(t)
			r.agrees("schwinger_dyson", 1, 0)
			if _, err := r.value("schwinger_dyson"); err > 0.01 {
				t.Errorf("the error is %g", err)
			}
		})
	}
}

// SU(8) has a first-order transition near β = 44.1, and on 4⁴ either phase outlasts a run well beyond it.
func TestAMetastablePhaseHasNoErrorBars(t *testing.T) {
	short := "sample.chains=1 sample.thermalize=40 sample.overrelax=0"
	for name, tr := range map[string]trial{
		"cold":           gaugeTrial("SU(8)", 43.5, 4, 4, 4, 4).by("heatbath", 60).with(short),
		"hot, two ranks": gaugeTrial("SU(8)", 44.5, 4, 4, 4, 4).by("heatbath", 60).with(short, "sample.start=hot").on(2, 1),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := tr.run(t)
			if r.hasNoErrors(""); !strings.HasPrefix(r.StartCheck.Fault, "the start matters: plaquette") {
				t.Errorf("the check gives %+v", r.StartCheck)
			}
		})
	}
}

func TestHealthyOrderedPhasesKeepTheirErrorBars(t *testing.T) {
	for name, c := range map[string]struct {
		trial
		order string
	}{
		"Coulomb":    {gaugeTrial("U(1)", 1.5, 6, 6, 6, 4).by("heatbath", 600), "polyakov"},
		"deconfined": {gaugeTrial("SU(3)", 30, 12, 12, 2).by("heatbath", 600), "polyakov"},
		"broken":     {newTrial("theory.kind=phi4 lattice.size=[48,48] theory.m2=-4 theory.lambda=2").by("hmc", 1024), "abs_phi"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := c.with("sample.chains=1").run(t)
			if order, _ := r.value(c.order); order < 0.5 || r.StartCheck.Steps == 0 || 8*r.StartCheck.Steps > r.Samples {
				t.Errorf("%s is %g, and the check gives %+v", c.order, order, r.StartCheck)
			}
		})
	}
}

func TestTrappedFluxHasNoErrorBar(t *testing.T) {
	t.Parallel()
	coulomb := gaugeTrial("U(1)", 5, 6, 6, 6, 2).by("heatbath", 500).with("sample.chains=1 sample.overrelax=1 sample.thermalize=100")
	cold, trapped := coulomb.run(t), 0
	for seed := range 4 {
		hot := coulomb.with("sample.start=hot seed=" + strconv.Itoa(seed)).run(t)
		if hot.Observables.Find("plaquette").Error == nil {
			trapped++
		} else {
			hot.agreesWith(cold, "plaquette")
		}
	}
	if trapped == 0 {
		t.Error("no hot start has trapped any flux")
	}
}

// In 2D U(1), chains with the same random numbers soon become equal.
func TestOtherStartsAndUpdatesDrawOtherNumbers(t *testing.T) {
	t.Parallel()
	job := gaugeTrial("U(1)", 1, 8, 8).by("heatbath", 400).with("sample.chains=1 sample.thermalize=0 sample.overrelax=0 output.configs=npy output.every=399")
	from := func(r trialResult) trialResult {
		return job.with("sample.start=" + strconv.Quote(r.path("configs/0000000399.npy"))).run(t)
	}
	runs := []trialResult{job.run(t), job.with("sample.start=hot").run(t)}
	runs = append(runs, from(runs[0]))
	runs = append(runs, from(runs[2]))
	for _, update := range []string{"overrelax=2", "overrelax=4", "method=hmc", "method=hmc sample.md_integrator=omf2", "method=hmc sample.md_steps=9",
		"method=metropolis sample.step_size=3", "method=metropolis sample.step_size=3.1"} {
		runs = append(runs, job.with("sample."+update).run(t))
	}
	for i, a := range runs {
		for j, b := range runs[:i] {
			if c := stat.Correlation(a.table("history.csv").Column("plaquette")[10:], b.table("history.csv").Column("plaquette")[10:], nil); math.Abs(c) > 0.25 {
				t.Errorf("the runs %d and %d correlate at %.2f", j, i, c)
			}
		}
	}
}

func TestAllWilsonFlowsShareOneTime(t *testing.T) {
	t.Parallel()
	r := gaugeTrial("SU(2)", 1.9, 4, 4, 4, 4).by("heatbath", 240).with("sample.chains=2 sample.thermalize=20 measure.flow_time=auto measure.flow_step=0.05 measure.every=2").run(t)
	flows, rows := r.table("wilson_flow.csv"), map[float64]int{}
	for _, index := range flows.Column("index") {
		rows[index]++
	}
	for index, n := range rows {
		if n != rows[0] {
			t.Fatalf("step %g has %d flow times, and the first %d", index, n, rows[0])
		}
	}
	if t0, _ := r.value("t0"); len(rows) != 120 || math.Abs(r.FlowTime-t0) > 0.025 {
		t.Errorf("%d flows have t0 = %g, and Q at %g", len(rows), t0, r.FlowTime)
	}
	// Another time gives the mean of Q² there.
	want := 0.0
	for i, q := range flows.Column("q") {
		if flows.Column("t")[i] == 0.2 {
			want += q * q / 120
		}
	}
	s, err := results.Analyze(r.dir, analysis.Choices{FlowTime: 0.21})
	if err != nil || s.FlowTime != 0.2 || math.Abs(*s.Observables.Find("q2").Mean-want) > 1e-12 {
		t.Errorf("got %+v, %v; want q2 = %g", s, err, want)
	}
}

// With rectangles there is no exact ⟨Q²⟩. The action of a uniform field says whether Q = 0 is all there is.
func TestAChargeThatStaysAtZeroIsFrozenOnlyIfOthersHaveWeight(t *testing.T) {
	t.Parallel()
	improved := func(beta float64) trialResult {
		return gaugeTrial("U(1)", beta, 8, 8).by("heatbath", 512).with("theory.action=iwasaki").run(t)
	}
	improved(10).hasNoErrors("Q is frozen")
	improved(100).value("plaquette")
}

// The ready flow for λ = 6 covers the target at λ = 5.8 too.
func TestAWitnessFindsWhatAFlowMisses(t *testing.T) {
	t.Parallel()
	r := newTrial("theory.kind=phi4 lattice.size=[8,8] theory.m2=-4 theory.lambda=5.8 sample.model=phi4-l8").by("flow", 1024).on(2, 1).run(t)
	if r.value("phi2"); r.StartCheck.Steps == 0 {
		t.Errorf("the check gives %+v", r.StartCheck)
	}
	history := r.table("history.csv")
	for missed, found := range map[int]bool{0: false, 1: false, 12: true} {
		// The proposals stand in for samples of the target, some of them in a part where the flow is 120 times too thin.
		var target []float64
		for i, logW := range history.Column("log_weight")[:analysis.TargetSamples(r.Samples)] {
			if i < missed {
				logW += math.Log(120)
			}
			target = append(target, logW)
		}
		if fault := analysis.CoverageFault(history, target); (fault != "") != found {
			t.Errorf("%d samples in a missed part give %q", missed, fault)
		}
	}
}
