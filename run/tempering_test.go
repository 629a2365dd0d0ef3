package run_test

import (
	"fmt"
	"strings"
	"testing"

	"latflow/decomp/comm"
	"latflow/internal/must"
	"latflow/params"
	"latflow/run"
)

// The three kinds of swap.
const (
	plainSwaps  = "tempering.switch_steps=0 tempering.flow=false"
	switchSwaps = "tempering.switch_steps=4 tempering.flow=false"
	flowSwaps   = "tempering.switch_steps=4 tempering.flow=true"
)

// Two replicas make each switch span all weights, on lattices that are mostly defect. So any fault of a switch is large.
func TestTemperingGivesTheExactAnswersIn2D(t *testing.T) {
	const two = "tempering.replicas=2 tempering.rounds=2 tempering.defect=2 sample.chains=4 sample.overrelax=0"
	for _, tr := range []trial{
		gaugeTrial("U(1)", 2.5, 4, 4).by("heatbath", 8000).with(two, plainSwaps),
		gaugeTrial("U(1)", 4, 5, 4).by("heatbath", 8000).with(two, "tempering.switch_steps=3 tempering.flow=false"),
		gaugeTrial("U(1)", 2, 3, 8).by("heatbath", 8000).with(two, "tempering.defect_count=2", flowSwaps),
		gaugeTrial("SU(3)", 6, 3, 3).by("heatbath", 8000).with(two, "tempering.switch_steps=2 tempering.flow=true"),
		gaugeTrial("U(2)", 5, 3, 3).by("hmc", 4000).with(two, "sample.md_steps=2 tempering.switch_steps=0 tempering.flow=true"),
		gaugeTrial("U(1)", 7, 12, 12).by("heatbath", 1500).with("tempering.enabled=true"),
	} {
		r := tr.run(t)
		r.agreesWithExact("plaquette", "wilson_1x2", "wilson_2x2")
		r.agrees("schwinger_dyson", 1, 0)
		if _, charged := r.Exact["q2"]; charged {
			r.agreesWithExact("q2")
		}
		if swaps := r.Tempering; swaps.RoundTrips < 100 || swaps.Weights[0] != 1 || swaps.Weights[swaps.Replicas-1] > 1e-6 {
			t.Errorf("%v: %+v", tr.sets, *swaps)
		}
	}
}

func TestTemperingAgreesWithTheHeatbathOnRectangles(t *testing.T) {
	plain := gaugeTrial("SU(3)", 2, 4, 3, 3).by("heatbath", 3000).with("theory.action=iwasaki sample.overrelax=0")
	tempered := plain.with("sample.count=1200 sample.chains=2 tempering.replicas=4 tempering.defect=2 tempering.rounds=2 tempering.switch_steps=1 tempering.flow=true").run(t)
	tempered.agreesWith(plain.run(t), "plaquette_s", "plaquette_t", "wilson_2x2")
	tempered.agrees("schwinger_dyson", 1, 0)
}

// A hot start leaves each walker a large charge, which takes long to find the defect. Meanwhile the swaps change Q at most steps.
func TestLivelySwapsOfFrozenWalkersGetNoErrors(t *testing.T) {
	r := gaugeTrial("U(1)", 40, 48, 48).by("heatbath", 200).with("sample.start=hot sample.thermalize=100 sample.overrelax=0",
		"tempering.defect=1 tempering.replicas=16 tempering.rounds=8", plainSwaps).run(t)
	q, jumps := r.table("history.csv").Column("q"), 0
	for i := range q[1:] {
		if q[i] != q[i+1] {
			jumps++
		}
	}
	if jumps < len(q)/2 {
		t.Fatalf("Q jumps only %d times", jumps)
	}
	r.hasNoErrors("Q is frozen")
	if !strings.Contains(fmt.Sprint(r.Notes), "round trips") {
		t.Errorf("the notes %q name no remedy", r.Notes)
	}
}

// Above 4096 sites, the replicas take unequal numbers of steps.
func TestPacedReplicasGiveTheExactAnswers(t *testing.T) {
	gaugeTrial("U(1)", 1.5, 66, 64).by("heatbath", 1000).with("tempering.replicas=4 tempering.rounds=4 sample.overrelax=0", plainSwaps).
		run(t).agreesWithExact("plaquette", "wilson_1x2", "wilson_2x2", "q2")
}

func TestTheDefectSuitsTheGivenReplicas(t *testing.T) {
	if side := gaugeTrial("U(1)", 7, 16, 16).by("heatbath", 8).with("tempering.replicas=2 sample.thermalize=0", plainSwaps).run(t).Tempering.Defect; side != 1 {
		t.Errorf("two replicas get a defect of side %d", side)
	}
}

func TestTooFewReplicasAreRefused(t *testing.T) {
	tr := gaugeTrial("SU(3)", 30, 8, 8).by("heatbath", 8).with("tempering.replicas=2 tempering.defect=4", plainSwaps, "output.dir="+t.TempDir())
	_, err := must.Have(run.NewMachine(comm.Self(), 1, 1, "")).Run(must.Have(params.Parse("a.toml", nil, tr.sets)), run.Options{Train: true, Sample: true})
	if err == nil || !strings.Contains(err.Error(), "tempering.replicas: too few") {
		t.Errorf("got %v", err)
	}
}
