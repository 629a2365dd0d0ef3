package analysis

import (
	"strings"
	"testing"

	"latflow/io/runfolder"
)

func TestCompare(t *testing.T) {
	run := func(name string, train, sample float64, list ...Observable) *Summary {
		s := &Summary{Name: "runs/" + name, Facts: facts(name), Samples: 1200, Chains: 4, Observables: list}
		s.Seconds = runfolder.Seconds{Train: train, Sample: sample}
		return s
	}
	sound := func(name string, mean, tau float64) Observable {
		return Observable{Name: name, Result: Result{Mean: &mean, Error: new(0.01)}, TauInt: &tau}
	}
	frozen := Observable{Name: "q2", Result: Result{Mean: new(0.0), Unreliable: "Q is frozen: 0 changes in 1196 steps"}}
	flow := run("flow", 100, 100, sound("plaquette", 0.5, 1), sound("polyakov", 0.1, 1), sound("q2", 1, 1))
	hmc := run("hmc", 0, 50, sound("plaquette", 0.51, 1), sound("polyakov", 0.2, 6), frozen)
	c, err := Compare(flow, hmc)
	if err != nil {
		t.Fatal(err)
	}
	// On six cores the flow costs 1 per independent sample after 600 of training; HMC costs 0.5, 3 and over 75.
	contains(t, render(t, c),
		"plaquette the runs agree (0.7 errors apart); run 2 is cheapest 1 0.500(10) 1 training never pays off 2 0.510(10) 0.5",
		"polyakov the runs DISAGREE (7.1 errors apart); run 1 is cheapest 1 0.100(10) 1 training pays off from 600 samples",
		"q2 agreement is unknown; run 1 is cheapest", "2 0 >= 75 unreliable: Q is frozen")

	// Steps whose flows are left out could have changed Q unseen, and so do not count.
	late := *hmc
	late.FlowsLeftOut, late.Observables = 0.4, []Observable{frozen}
	late.Observables[0].Samples = 60
	if c, err = Compare(flow, &late); err != nil {
		t.Fatal(err)
	}
	contains(t, render(t, c), "2 0 >= 45 unreliable: Q is frozen")

	// Six threads that shared one core cost no more than that core.
	flow.CoreSeconds = runfolder.CoreSeconds{Train: 100, Sample: 100}
	if c, _ = Compare(flow, hmc); c.Runs[0].Train != 100 || c.Runs[0].Sample != 100 || c.Observables[0].Cheapest != flow.Name {
		t.Errorf("%+v", c.Runs)
	}
	hmc.Seconds.Sample = 0.1
	if c, _ = Compare(flow, hmc); c.Observables[2].Cheapest != "" {
		t.Error("a lower bound won")
	}
	hmc.Size = []int{8, 8}
	if _, err = Compare(flow, hmc); err == nil || !strings.Contains(err.Error(), "runs/hmc has 8x8") {
		t.Errorf("error %v", err)
	}
	hmc.Theory = "U(1)"
	if _, err = Compare(flow, hmc); err == nil || !strings.Contains(err.Error(), `runs/hmc has "U(1)"`) {
		t.Errorf("error %v", err)
	}
}
