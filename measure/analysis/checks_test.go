package analysis

import (
	"errors"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"latflow/io/runfolder"
	"latflow/io/table"
	"latflow/measure"
)

func analyzePlain(history, wilsonFlow *table.Table, facts runfolder.Facts) (*Summary, error) {
	return Analyze(runfolder.Tables{runfolder.HistoryFile: history, runfolder.WilsonFlowFile: wilsonFlow}, facts, Choices{})
}

// orderedRun is 2000 independent steps of an ordered U(1) field in two chains, with a check every tenth step.
func orderedRun(ratio float64, flux func(step int) float64) runfolder.Tables {
	rng := rand.New(rand.NewPCG(1, 2))
	t := runfolder.Tables{runfolder.HistoryFile: table.New("index", "chain", "plaquette", "polyakov"), runfolder.ChecksFile: table.New("index", measure.SquaredForce, measure.Laplacian, "flux_xt")}
	for i := range 2000 {
		t[runfolder.HistoryFile].Append(float64(i), float64(i%2), 0.9+0.003*rng.NormFloat64(), 0.5+0.03*rng.NormFloat64())
		if i/2%10 == 0 {
			t[runfolder.ChecksFile].Append(float64(i), 100*ratio+5*rng.NormFloat64(), 100+rng.NormFloat64(), flux(i/2))
		}
	}
	return t
}

func TestChecks(t *testing.T) {
	zero := func(int) float64 { return 0 }
	for name, c := range map[string]struct {
		ratio float64
		flux  func(int) float64
		size  []int
		// The reasons of the two observables begin like this.
		plaquette, polyakov string
	}{
		"healthy":                 {1, zero, []int{4, 4, 4}, "", ""},
		"modes left behind":       {0.97, zero, []int{4, 4, 4}, "not in equilibrium", "not in equilibrium"},
		"trapped flux":            {1, func(int) float64 { return 1 }, []int{4, 4, 4}, "flux_xt is frozen", "flux_xt is frozen"},
		"sectors that are missed": {1, zero, []int{32, 4, 32}, "", "flux_xt is frozen"},
		"flux that moves":         {1, func(step int) float64 { return float64(step / 20 % 2) }, []int{32, 4, 32}, "", ""},
	} {
		s, err := Analyze(orderedRun(c.ratio, c.flux), runfolder.Facts{Method: "heatbath", Group: "U(1)", Beta: 4, Size: c.size}, Choices{})
		if err != nil {
			t.Fatal(err)
		}
		for observable, want := range map[string]string{"plaquette": c.plaquette, "polyakov": c.polyakov} {
			if have := s.Observables.Find(observable).Unreliable; !strings.HasPrefix(have, want) || want == "" && have != "" {
				t.Errorf("%s: %s has the reason %q, want %q", name, observable, have, want)
			}
		}
		if mean := *s.Observables.Find(measure.SchwingerDyson).Mean; math.Abs(mean-c.ratio) > 0.015 {
			t.Errorf("%s: the ratio is %g", name, mean)
		}
	}
}

func TestDiscardDropsATransient(t *testing.T) {
	tables := orderedRun(1, func(int) float64 { return 0 })
	for i := range 100 {
		tables[runfolder.HistoryFile].Column("plaquette")[i] += 0.1
	}
	facts := runfolder.Facts{Method: "heatbath", Group: "U(1)", Beta: 4, Size: []int{4, 4, 4}}
	for discard, sound := range map[int]bool{0: false, 50: true} {
		s, err := Analyze(tables, facts, Choices{Discard: discard})
		if err != nil {
			t.Fatal(err)
		}
		if p := s.Observables.Find("plaquette"); (p.Error != nil) != sound || s.Samples != 2000-2*discard || s.Drawn() != 2000 || sound && math.Abs(*p.Mean-0.9) > 4**p.Error {
			t.Errorf("without %d steps, %d samples give %+v", discard, s.Samples, p.Result)
		}
	}
	if _, err := Analyze(tables, facts, Choices{Discard: 1000}); !errors.As(err, new(measure.ChoiceError)) {
		t.Errorf("discarding all gives %v", err)
	}
}

// Q starts at 0, and relaxes over 10 flows. Chains of 150 flows would have a ⟨Q²⟩ that is 3% low.
func TestEarlyFlowsOfSlowChainsAreLeftOut(t *testing.T) {
	const chains, flows, every = 8, 150, 2
	rng, memory := rand.New(rand.NewPCG(3, 4)), math.Exp(-0.1)
	tables := runfolder.Tables{runfolder.HistoryFile: table.New("index", "chain"), runfolder.WilsonFlowFile: table.New("index", "t", "energy", "q")}
	var q [chains]float64
	for i := range chains * flows * every {
		if tables[runfolder.HistoryFile].Append(float64(i), float64(i%chains)); i/chains%every == 0 {
			q[i%chains] = memory*q[i%chains] + math.Sqrt(1-memory*memory)*rng.NormFloat64()
			tables[runfolder.WilsonFlowFile].Append(float64(i), 2, rng.Float64(), q[i%chains])
		}
	}
	for discarded, left := range map[int][2]int{0: {flows - 30, flows - 8}, 100: {flows, flows}} {
		s, err := Analyze(tables, runfolder.Facts{Method: "hmc", Group: "SU(3)", Size: []int{8, 8, 8, 8}, Thermalization: runfolder.Thermalization{Steps: discarded}}, Choices{})
		if err != nil {
			t.Fatal(err)
		}
		if n := s.Observables.Find("q2").Samples / chains; n < left[0] || n > left[1] {
			t.Errorf("after %d steps, %d flows of each chain are left", discarded, n)
		}
	}
}

// In a deconfined phase Q ≠ 0 is rare. If its visits are brief, that is no fault of the other observables.
func TestARareChargeIsFrozenOnlyIfItLingers(t *testing.T) {
	for visit, reasons := range map[int][2]string{1: {"", "Q is seldom charged"}, 20: {"Q is frozen", "Q is frozen"}} {
		tables := orderedRun(1, func(int) float64 { return 0 })
		tables[runfolder.WilsonFlowFile], tables[runfolder.ChecksFile] = table.New("index", "t", "energy", "q"), nil
		for i := 0; i < 2000; i += 4 {
			q := 0.0
			if i%400 >= 200 && i%400 < 200+4*visit {
				q = 1
			}
			tables[runfolder.WilsonFlowFile].Append(float64(i), 2, 0.001, q)
		}
		s, err := Analyze(tables, runfolder.Facts{Method: "files", Group: "SU(3)", Size: []int{8, 8, 8, 4}}, Choices{})
		if err != nil {
			t.Fatal(err)
		}
		for i, name := range []string{"plaquette", "q2"} {
			if have, _, _ := strings.Cut(s.Observables.Find(name).Unreliable, ":"); have != reasons[i] {
				t.Errorf("with visits of %d flows, %s has the reason %q", visit, name, have)
			}
		}
	}
}
