package run_test

import (
	"math"
	"strconv"
	"strings"
	"testing"

	"latflow/io/table"
	"latflow/measure/analysis"
)

const quickFit = "train.method=least-squares train.batch=64 train.size=[4,4] flow.time_terms=3 "

// pull is that of a reliable estimate against its exact value.
func pull(t testing.TB, name string, r *analysis.Result) float64 {
	t.Helper()
	if r == nil || r.Error == nil || r.Exact == nil {
		t.Fatalf("%s has no error, or no exact value: %+v", name, r)
	}
	return (*r.Mean - *r.Exact) / *r.Error
}

func (r trialResult) agreesAlongTheLadder() {
	r.t.Helper()
	results := map[string]*analysis.Result{}
	for _, name := range []string{"plaquette", "wilson_1x2", "wilson_2x2", "q2"} {
		if o := r.Observables.Find(name); o != nil {
			results[name], results["the difference of "+name] = &o.Result, o.Difference
		}
	}
	for _, stage := range r.Stages {
		results["log Z after stage "+strconv.Itoa(stage.Stage)] = &stage.LogZ
	}
	if results["log Z"] = r.LogZ; len(r.Stages) != min(r.Prior.Stages, 100) {
		r.t.Errorf("%d of %d stages have a log Z", len(r.Stages), r.Prior.Stages)
	}
	for name, result := range results {
		if p := pull(r.t, name, result); math.Abs(p) > 4 {
			r.t.Errorf("%s is %.1f errors off", name, p)
		}
	}
	if *r.LogZ.Error > 0.0025*math.Abs(*r.LogZ.Mean) {
		r.t.Errorf("log Z = %g ± %g would hide a fault of 1%%", *r.LogZ.Mean, *r.LogZ.Error)
	}
}

func TestLaddersMatchTheTorus(t *testing.T) {
	for name, tr := range map[string]trial{
		"reweighting":  gaugeTrial("SU(3)", 5.3, 4, 4).with("prior.beta=5 flow.kind=none prior.stages=1 sample.count=16384"),
		"annealing":    gaugeTrial("SU(2)", 3, 4, 4).with("prior.beta=0 flow.kind=none prior.stages=120"),
		"one segment":  gaugeTrial("SU(3)", 5, 4, 4).with("prior.beta=4 flow.order=1 prior.stages=1", quickFit),
		"segments":     gaugeTrial("SU(2)", 2, 5, 4).with("prior.beta=4 flow.order=1 prior.stages=4", quickFit),
		"Euler sweeps": gaugeTrial("SU(3)", 5, 3, 5).with("prior.beta=3 flow.order=0 prior.stages=10 flow.integrator=euler", quickFit),
		"topology":     gaugeTrial("U(1)", 2, 6, 6).with("prior.beta=1 flow.order=0 prior.stages=12", quickFit),
	} {
		t.Run(name, func(t *testing.T) {
			newTrial("sample.count=2048 sample.overrelax=0").with(tr.sets...).run(t).agreesAlongTheLadder()
		})
	}
}

func TestThePilotReachesTheWantedESS(t *testing.T) {
	tr := gaugeTrial("SU(2)", 3, 16, 16).with("prior.beta=2.5 prior.ess=0.6 flow.kind=none sample.count=1024 sample.overrelax=0")
	r := tr.run(t)
	if math.Abs(*r.ESS-0.6) > 0.1 || r.Prior.Stages < 2 {
		t.Errorf("the ESS is %g in %d stages", *r.ESS, r.Prior.Stages)
	}
	if stated := tr.with("prior.stages=" + strconv.Itoa(r.Prior.Stages)).run(t); stated.read("history.csv") != r.read("history.csv") {
		t.Error("the job with the stages stated gives another run")
	}
}

// Above 2D the Euler sweep shares its staples with the heatbath.
func TestFusedSweepsAgreeWithPlainAnnealing(t *testing.T) {
	base := gaugeTrial("SU(2)", 2.4, 3, 2, 4).with("prior.beta=2 sample.count=2048 sample.overrelax=1")
	plain := base.with("flow.kind=none prior.stages=16").run(t)
	flow := base.with("prior.stages=16 train.method=least-squares train.batch=64")
	r := flow.run(t)
	r.agreesWith(plain, "log_z", "plaquette", "polyakov")
	r.agreesWith(base.by("heatbath", 2048).run(t), "plaquette", "polyakov")
	if !strings.Contains(r.read("job.toml"), `"euler"`) || *r.LogWeightVariance > 0.8**plain.LogWeightVariance {
		t.Errorf("Var log w is %g, and %g without a flow, in\n%s", *r.LogWeightVariance, *plain.LogWeightVariance, r.read("job.toml"))
	}
}

func TestWeightsDoNotDependOnTheSplit(t *testing.T) {
	for _, flow := range []string{"flow.order=0 prior.stages=3 flow.integrator=euler prior.gain=1.5", `flow.loops=["re(x\u0020x\u0020y\u0020-x\u0020-x\u0020-y)"] prior.stages=1`} {
		tr := gaugeTrial("SU(2)", 2.02, 6, 3, 4).with(flow, "prior.beta=2 train.method=least-squares train.batch=32 train.size=[3,3,3] sample.count=7 sample.chains=2 sample.thermalize=2")
		want := tr.run(t).read("history.csv")
		for _, split := range []trial{tr.on(3, 1), tr.on(2, 2).with("parallel.grid=[1,1,2]"), tr.on(2, 1).with("parallel.grid=[2,1,1]")} {
			if split.run(t).read("history.csv") != want {
				t.Errorf("%v gives another history", split)
			}
		}
	}
}

func TestFilesServeAsAPrior(t *testing.T) {
	ensemble := gaugeTrial("U(2)", 3, 4, 4).by("hmc", 800).with("output.configs=npy output.every=1 sample.chains=2").run(t)
	tr := gaugeTrial("U(2)", 3.5, 4, 4).with("prior.beta=3 flow.order=1", quickFit, "prior.configs="+ensemble.path("configs"))
	r := tr.run(t)
	if r.agreesAlongTheLadder(); r.Samples != 800 || r.Chains != 2 {
		t.Errorf("the run has %d samples in %d chains", r.Samples, r.Chains)
	}
	if tr.on(3, 1).run(t).read("history.csv") != r.read("history.csv") {
		t.Error("three ranks give another history")
	}
}

func TestTheWilsonFlowIsReweighted(t *testing.T) {
	base := gaugeTrial("SU(2)", 1.55, 2, 2, 2, 2).with("measure.flow_time=0.1 measure.flow_step=0.1 measure.every=2 sample.count=2048 sample.overrelax=0")
	r := base.with("prior.beta=1.5 flow.kind=none prior.stages=1").run(t)
	history, flow := r.table("history.csv"), r.table("wilson_flow.csv")
	var sum, norm float64
	for i, index := range flow.Column("index") {
		if q, w := flow.Column("q")[i], math.Exp(history.Column("log_weight")[int(index)]); flow.Column("t")[i] > 0 {
			sum, norm = sum+w*q*q, norm+w
		}
	}
	if q2 := *r.Observables.Find("q2").Mean; !(math.Abs(q2-sum/norm) < 1e-10*q2) {
		t.Errorf("q2 is %g, and the weighted mean %g", q2, sum/norm)
	}
}

func (r trialResult) table(name string) *table.Table {
	r.t.Helper()
	table, err := table.Read(strings.NewReader(r.read(name)))
	if err != nil {
		r.t.Fatal(err)
	}
	return table
}

func TestPoorWeightsGiveNoErrors(t *testing.T) {
	r := gaugeTrial("SU(2)", 4, 8, 8).with("prior.beta=2 flow.kind=none prior.stages=1 sample.count=1024").run(t)
	if r.hasNoErrors("effective sample"); r.LogZ.Error != nil || r.Observables.Find("plaquette").Difference.Error != nil {
		t.Error("log Z or a difference has an error")
	}
	gaugeTrial("U(1)", 9.9, 12, 12).with("prior.beta=10 flow.kind=none prior.stages=1 sample.count=1024").run(t).hasNoErrors("Q is frozen")
}

func TestFilesOfAnImprovedActionPassForTheirCoupling(t *testing.T) {
	base := gaugeTrial("SU(3)", 2.5, 3, 4, 4).with("theory.action=iwasaki")
	ensemble := base.by("heatbath", 200).with("output.configs=npy output.every=1 sample.thermalize=20 sample.overrelax=0").run(t)
	base.with("theory.beta=2.51 prior.beta=2.5 prior.stages=1 flow.kind=none prior.configs=" + ensemble.path("configs")).run(t)
}

// A flow that is right only at the end of its path has a hundred times the variance in stages.
func TestDefaultTrainingSuitsTheStages(t *testing.T) {
	base := gaugeTrial("SU(2)", 4, 6, 6).with("prior.beta=2 flow.order=0 flow.integrator=rk4 sample.count=512 sample.overrelax=1")
	for _, stages := range []string{"prior.stages=4", "prior.ess=0.7"} {
		tr := base.with(stages)
		least, got := tr.with("train.method=least-squares").run(t), tr.run(t)
		if *got.LogWeightVariance > *least.LogWeightVariance || got.Prior.Stages > least.Prior.Stages {
			t.Errorf("with %s, Var log w is %g in %d stages, and %g in %d by least squares", stages,
				*got.LogWeightVariance, got.Prior.Stages, *least.LogWeightVariance, least.Prior.Stages)
		}
	}
}

func TestCostlyExactAnswersAreLeftOutOnTheWay(t *testing.T) {
	r := gaugeTrial("SU(3)", 1001, 4, 4).with("prior.beta=1000 flow.kind=none prior.stages=100 sample.count=8 sample.thermalize=1 sample.overrelax=0").run(t)
	if first, middle, last := r.Stages[0].LogZ, r.Stages[50].LogZ, r.Stages[99].LogZ; first.Exact == nil || middle.Exact != nil || last.Exact == nil {
		t.Errorf("the exact values are %v, %v and %v", first.Exact, middle.Exact, last.Exact)
	}
}
