package analysis

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"latflow/io/runfolder"
	"latflow/io/table"

	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"
)

func seeded(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 11)) }

// local is a history of interleaved chains. Each column is 1 + 0.1 x, with x an AR(1) process of unit variance.
func local(seed, chains, steps int, tau float64, names ...string) *table.Table {
	rng, a := seeded(seed), (2*tau-1)/(2*tau+1)
	t := table.New(append([]string{"index", "chain", "accepted"}, names...)...)
	for i := range chains * steps {
		row := []float64{float64(i), float64(i % chains), 1}
		for c := range names {
			x := 0.1 * rng.NormFloat64()
			if i >= chains {
				x = a*(t.Columns[3+c][i-chains]-1) + math.Sqrt(1-a*a)*x
			}
			row = append(row, 1+x)
		}
		t.Append(row...)
	}
	return t
}

// with sets each value of a column to f of its row and old value.
func with(t *table.Table, name string, f func(row int, x float64) float64) *table.Table {
	for row, x := range t.Column(name) {
		t.Column(name)[row] = f(row, x)
	}
	return t
}

// flowRun proposes x from N(0, 1) for the target N(shift, 1), with log Z = 1000. It measures x and 1 + 0.1 x.
func flowRun(seed, count int, shift float64) (*table.Table, runfolder.Facts) {
	rng := seeded(seed)
	t := table.New("index", "chain", "accepted", "plaquette", "polyakov", "log_weight", "proposal_plaquette", "proposal_polyakov")
	state := shift + rng.NormFloat64()
	for i := range count {
		x, accepted := rng.NormFloat64(), 0.0
		if rng.Float64() < math.Exp(shift*(x-state)) {
			state, accepted = x, 1
		}
		t.Append(float64(i), 0, accepted, state, 1+0.1*state, 1000+shift*x-shift*shift/2, x, 1+0.1*x)
	}
	f := facts("flow")
	f.Exact, f.ExactLogZ = map[string]float64{"plaquette": shift, "polyakov_chi": 8 * 0.01}, new(1000.0)
	f.Seconds.Train, f.Integration = 30, &runfolder.Integration{Steps: 6, Mean: 3e-4, Deviation: 1e-4}
	return t, f
}

func facts(method string) runfolder.Facts {
	return runfolder.Facts{Method: method, Theory: "SU(3) wilson, beta = 6", Group: "SU(3)", Size: []int{8, 16}, Ranks: 2, Threads: 3,
		Seconds: runfolder.Seconds{Sample: 10}, Thermalization: runfolder.Thermalization{Steps: 100, Checked: true}}
}

// analyze also checks what holds for every summary: it survives JSON, is reproduced from it, and fits the page.
func analyze(t rapid.TB, history, flow *table.Table, f runfolder.Facts) *Summary {
	t.Helper()
	s, err := analyzePlain(history, flow, f)
	if err != nil {
		t.Fatal(err)
	}
	first, err := json.Marshal(s)
	var old Summary
	if err != nil || json.Unmarshal(first, &old) != nil {
		t.Fatalf("%v: %s", err, first)
	}
	again, _ := analyzePlain(history, flow, old.Facts)
	for _, other := range []*Summary{&old, again} {
		if second, _ := json.Marshal(other); !bytes.Equal(first, second) {
			t.Fatalf("not reproduced:\n%s\n%s", first, second)
		}
	}
	for _, o := range s.Observables {
		if (o.Error == nil) == (o.Unreliable == "") {
			t.Fatalf("%s needs either an error or a reason: %s", o.Name, first)
		}
	}
	render(t, s)
	return s
}

func near(t *testing.T, name string, r Result, want float64) {
	t.Helper()
	if r.Error == nil {
		t.Errorf("%s: %s", name, r.Unreliable)
	} else if math.Abs(*r.Mean-want) > 4**r.Error {
		t.Errorf("%s = %s, want %g", name, r.String(), want)
	}
}

// allSay checks the reason of every estimate; "" means reliable.
func allSay(t *testing.T, s *Summary, reason string) {
	t.Helper()
	results := map[string]*Result{"log_z": s.LogZ}
	for _, o := range s.Observables {
		results[o.Name], results[o.Name+" reweighted"] = &o.Result, o.Reweighted
	}
	for name, r := range results {
		if r != nil && (!strings.Contains(r.Unreliable, reason) || reason == "" && r.Error == nil) {
			t.Errorf("%s says %q, want %q", name, r.Unreliable, reason)
		}
	}
}

func TestHealthyRunsHaveTrueErrorsAndFewAlarms(t *testing.T) {
	const seeds = 300
	pulls, alarms := map[string][]float64{}, 0
	for seed := range seeds {
		history := local(seed, 8, 200, 3, "plaquette", "plaquette_s", "plaquette_t", "wilson_1x2", "wilson_2x2", "polyakov", "q")
		with(history, "q", func(_ int, x float64) float64 { return math.Round(10 * (x - 1)) })
		hmc := facts("hmc")
		hmc.Exact = map[string]float64{"plaquette": 1, "polyakov_chi": 8 * 0.01, "q": 0, "q2": 1 + 1.0/12}
		a, _ := analyzePlain(history, nil, hmc)
		history, f := flowRun(seed, 2048, 0.55) // ESS 0.74
		b, _ := analyzePlain(history, nil, f)
		for _, s := range []*Summary{a, b} {
			if i := slices.IndexFunc(s.Observables, func(o Observable) bool { return o.Error == nil }); i >= 0 {
				t.Logf("seed %d, %s: %s", seed, s.Observables[i].Name, s.Observables[i].Unreliable)
				alarms++
				continue
			}
			add := func(name string, r *Result, exact *float64) {
				if r != nil && r.Error != nil && exact != nil {
					pulls[s.Method+" "+name] = append(pulls[s.Method+" "+name], (*r.Mean-*exact) / *r.Error)
				}
			}
			add("log_z", s.LogZ, s.ExactLogZ)
			for _, o := range s.Observables {
				add(o.Name, &o.Result, o.Exact)
				add(o.Name+" reweighted", o.Reweighted, o.Exact)
			}
		}
	}
	for name, p := range pulls {
		mean, deviation := stat.MeanStdDev(p, nil)
		t.Logf("%-30s %+.2f ± %.2f", name, mean, deviation)
		if !(math.Abs(mean) < 0.3 && deviation > 0.82 && deviation < 1.18) {
			t.Errorf("%s: false errors", name)
		}
	}
	if len(pulls) != 9 || alarms > 2*seeds/100 {
		t.Errorf("%d estimates; %d alarms in %d runs", len(pulls), alarms, 2*seeds)
	}
}

func TestRulesOfTheChain(t *testing.T) {
	two := func(chains, steps int, tau float64) *table.Table {
		return local(1, chains, steps, tau, "plaquette", "wilson_1x2")
	}
	for reason, history := range map[string]*table.Table{
		"":                                two(8, 200, 2),
		"only 1 sample":                   two(1, 1, 1),
		"autocorrelation times":           two(1, 300, 60),
		"autocorrelation times per chain": two(100, 20, 4),
		"still drifts in plaquette":       with(two(8, 200, 2), "plaquette", func(i int, x float64) float64 { return x + math.Exp(-float64(i)/40) }),
		"chains disagree in plaquette":    with(two(8, 200, 2), "plaquette", func(i int, x float64) float64 { return x + 0.2*float64(i%8/7) }),
		"never changed":                   with(local(1, 2, 100, 1, "plaquette"), "plaquette", func(int, float64) float64 { return 0.3 }),
		"not finite":                      with(local(1, 2, 100, 1, "plaquette"), "plaquette", func(i int, _ float64) float64 { return 1 / float64(i) }),
	} {
		allSay(t, analyze(t, history, nil, facts("hmc")), reason)
	}
}

func TestRuleOfTheExactValue(t *testing.T) {
	f := facts("hmc")
	f.Exact = map[string]float64{"plaquette": 1.05, "wilson_1x2": 1}
	history := with(local(1, 8, 200, 1, "plaquette", "wilson_1x2", "delta_h"), "delta_h", func(_ int, x float64) float64 { return x - 1 + 0.005 })
	s := analyze(t, history, nil, f)
	if got := s.Observables.Find("plaquette").Unreliable; !strings.Contains(got, "errors from the exact value") {
		t.Errorf("plaquette says %q", got)
	}
	near(t, "wilson_1x2", s.Observables.Find("wilson_1x2").Result, 1)
	check := s.Observables.Find("exp_minus_delta_h")
	near(t, check.Name, check.Result, *check.Exact)
}

func TestRulesOfTheWeights(t *testing.T) {
	history, f := flowRun(1, 4000, 2.2)
	allSay(t, analyze(t, history, nil, f), "effective samples")

	history, f = flowRun(1, 4000, 0)
	f.Integration = nil
	allSay(t, analyze(t, history, nil, f), "")
	rng := seeded(1)
	with(history, "log_weight", func(int, float64) float64 { return rng.ExpFloat64() })
	allSay(t, analyze(t, history, nil, f), "Pareto index")
	history.Column("log_weight")[7] = math.NaN()
	allSay(t, analyze(t, history, nil, f), "weight is not finite")
}

func TestRuleOfIntegration(t *testing.T) {
	history, f := flowRun(1, 4000, 0.5)
	f.Integration = &runfolder.Integration{Steps: 4, Mean: -0.006, Deviation: 0.001}
	s := analyze(t, history, nil, f)
	near(t, "plaquette", s.Observables[0].Result, 0.5)
	if !strings.Contains(s.LogZ.Unreliable, "integration error") {
		t.Errorf("log Z says %q", s.LogZ.Unreliable)
	}
	for _, bad := range []float64{0.03, math.NaN()} {
		f.Integration.Deviation = bad
		allSay(t, analyze(t, history, nil, f), "integration error")
	}
}

func TestRuleOfTopology(t *testing.T) {
	zero := func(int, float64) float64 { return 0 }
	blip := func(i int, _ float64) float64 { return float64(1 - min(1, i%1000)) }
	for name, c := range map[string]struct {
		charge func(int, float64) float64
		q2     float64
		reason string
	}{
		"one sector":        {zero, 1, "Q is frozen"},
		"no exact value":    {zero, math.NaN(), "Q is frozen"},
		"different sectors": {func(i int, _ float64) float64 { return float64(i%8%3 - 1) }, 0.75, "Q is frozen"},
		"brief excursions":  {blip, 1, "Q is frozen"},
		"many excursions":   {func(i int, _ float64) float64 { return float64(1 - min(1, i%37)) }, 1, "Q is frozen"},
		"two ranges":        {func(i int, x float64) float64 { return math.Round(10*(x-1)) + float64(i%2*4-2) }, math.NaN(), "Q is frozen"},
		"stuck out of 0":    {func(int, float64) float64 { return 1 }, 1e-6, "Q is frozen"},
		"none expected":     {zero, 1e-6, ""},
		"few expected":      {blip, 2e-3, ""},
	} {
		t.Run(name, func(t *testing.T) {
			f := facts("hmc")
			f.Exact = map[string]float64{"q2": c.q2}
			allSay(t, analyze(t, with(local(1, 8, 200, 1, "plaquette", "polyakov", "q"), "q", c.charge), nil, f), c.reason)
		})
	}
}

// wilsonFlow has t²E = a t/10 for every fourth step, so that t0 = w0² = 3/⟨a⟩. Blocks end at or after end.
func wilsonFlow(history *table.Table, end float64, charge func() float64) *table.Table {
	flow := table.New("index", "t", "energy", "q")
	for i, a := range history.Column("plaquette") {
		if i/2%4 == 0 {
			q := charge()
			for k := 1; k <= int(end*10)+i%7; k++ {
				t := float64(k) / 10
				flow.Append(float64(i), t, a/(10*t), q*min(t/end, 1))
			}
		}
	}
	return flow
}

func TestWilsonFlow(t *testing.T) {
	f, history := facts("heatbath"), local(1, 2, 800, 1, "plaquette")
	f.Size = []int{4, 4, 4, 8}
	if s := analyze(t, history, nil, f); len(s.Notes) != 1 || !strings.Contains(s.Notes[0], "topology is unchecked") {
		t.Errorf("notes %q", s.Notes)
	}
	free := seeded(2).NormFloat64
	s := analyze(t, history, wilsonFlow(history, 4, free), f)
	for name, want := range map[string]float64{"t0": 3, "w0": math.Sqrt(3), "q": 0, "q2": 1, "chi_top": 1.0 / 512} {
		near(t, name, s.Observables.Find(name).Result, want)
	}
	if t0 := s.Observables.Find("t0"); t0.Samples != 400 || math.Abs(*t0.Error/0.015-1) > 0.25 || s.Notes != nil {
		t.Errorf("t0 = %s from %d samples; notes %q", t0.String(), t0.Samples, s.Notes)
	}
	short := analyze(t, history, wilsonFlow(history, 2.5, free), f)
	if t0 := short.Observables.Find("t0"); t0.Mean != nil || t0.Unreliable != "the flow time 2.5 is too short" {
		t.Errorf("t0 = %s: %s", t0.String(), t0.Unreliable)
	}
	rough := analyze(t, history, wilsonFlow(history, 0.5, free), f)
	if chi := rough.Observables.Find("chi_top"); chi.Error != nil || !strings.Contains(chi.Unreliable, "too short for a topological charge") {
		t.Errorf("chi_top = %s: %s", chi.String(), chi.Unreliable)
	}
	near(t, "plaquette", rough.Observables[0].Result, 1)
	allSay(t, analyze(t, history, wilsonFlow(history, 4, func() float64 { return 1.5 + 0.03*free() }), f), "Q is frozen")

	// A few measurements of a Q that moves do not condemn the plaquette.
	few := local(1, 2, 40, 0.5, "plaquette")
	near(t, "plaquette", analyze(t, few, wilsonFlow(few, 4, free), f).Observables[0].Result, 1)

	f.Group = "SU(2)"
	near(t, "t0", analyze(t, history, wilsonFlow(history, 4, free), f).Observables.Find("t0").Result, 3*9.0/16)
	if _, err := analyzePlain(few, wilsonFlow(history, 4, free), f); err == nil || !strings.Contains(err.Error(), "index 80") {
		t.Errorf("error %v", err)
	}
}

func TestScalarObservables(t *testing.T) {
	for _, extent := range []int{22, 23} {
		names := []string{"phi"}
		for time := range 12 {
			names = append(names, fmt.Sprint("corr_", time))
		}
		history := with(local(1, 4, 1000, 1, names...), "phi", func(_ int, x float64) float64 { return x - 1 })
		for time, name := range names[1:] {
			with(history, name, func(_ int, x float64) float64 { return x * math.Cosh(0.4*(float64(time)-float64(extent)/2)) })
		}
		f := facts("metropolis")
		f.Size = []int{4, extent}
		s := analyze(t, history, nil, f)
		near(t, "chi2", s.Observables[1].Result, 0.04*float64(extent))
		for time, o := range s.Observables[14:25] {
			if near(t, o.Name, o.Result, 0.4); o.Name != fmt.Sprint("m_eff_", time+1) {
				t.Errorf("%s is out of order", o.Name)
			}
		}
		with(history, "phi", func(_ int, x float64) float64 { return x + 1 })
		with(history, "corr_5", func(_ int, x float64) float64 { return 2 * x })
		s = analyze(t, history, nil, f)
		if s.Observables.Find("chi2").Error != nil || !strings.Contains(s.Observables.Find("m_eff_5").Unreliable, "signal") {
			t.Error("a chain in one phase, or a concave correlator, passed")
		}
	}
}

func TestAnyValuesGiveASummary(t *testing.T) {
	value := rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{0, 1, math.NaN(), math.Inf(1), math.Inf(-1)}))
	rapid.Check(t, func(t *rapid.T) {
		names := []string{"plaquette", "polyakov", "q", "delta_h", "log_weight", "proposal_polyakov", "corr_0", "corr_1", "corr_2"}
		history := local(1, rapid.IntRange(1, 4).Draw(t, "chains"), rapid.IntRange(1, 80).Draw(t, "steps"), 1, names...)
		for range rapid.IntRange(0, 5).Draw(t, "changes") {
			x, every := value.Draw(t, "value"), rapid.SampledFrom([]int{1, 2, 1000}).Draw(t, "every")
			with(history, rapid.SampledFrom(names).Draw(t, "column"), func(i int, old float64) float64 {
				return []float64{x, old}[min(i%every, 1)]
			})
		}
		s := analyze(t, history, wilsonFlow(history, 0.5, seeded(1).NormFloat64), facts("flow"))
		c, err := Compare(s, s)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := json.Marshal(c); err != nil {
			t.Fatal(err)
		}
	})
}

func TestTablesThatAreNoRun(t *testing.T) {
	for want, history := range map[string]*table.Table{
		"no rows":           nil,
		`no column "chain"`: {Names: []string{"index"}, Columns: [][]float64{{0}}},
		"index 3 twice":     with(local(1, 1, 9, 1), "index", func(int, float64) float64 { return 3 }),
	} {
		if _, err := analyzePlain(history, nil, facts("hmc")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want %q", err, want)
		}
	}
}

func TestJSON(t *testing.T) {
	const observables = `{"plaquette":{"mean":0.4,"error":0.1,"exact":0.5,"tau_int":0.9,"reweighted":{"mean":0.4,"error":0.2}},` +
		`"polyakov":{"mean":0.07,"error":null,"unreliable":"only 12 autocorrelation times"}}`
	var s Summary
	if err := json.Unmarshal([]byte(`{"format":1,"observables":`+observables+`}`), &s); err != nil {
		t.Fatal(err)
	}
	if got, _ := json.Marshal(s.Observables); string(got) != observables {
		t.Errorf("got %s", got)
	}
	for _, text := range []string{`{"format":2,"observables":[]}`, `{}`} {
		if err := json.Unmarshal([]byte(text), &s); err == nil || !strings.Contains(err.Error(), "format") {
			t.Errorf("%s: error %v", text, err)
		}
	}
}

// With t²E = a t/10, t0 = w0² on every configuration. Steps that grow are interpolated at points that lie very close together.
func TestScalesOfGrowingStepsHaveOneError(t *testing.T) {
	const count = 100
	flow, rng := table.New("index", "t", "energy", "q"), seeded(3)
	for index := range count {
		a := 1 + 0.2*rng.NormFloat64()
		for time, step := 0.5, 0.1; time < 5; time, step = time+step, min(1.2*step, 0.32) {
			flow.Append(float64(index), time, a/10/time, 0)
		}
	}
	s := analyze(t, local(1, 1, count, 0.5, "plaquette"), flow, facts("heatbath"))
	t0, w0 := s.Observables.Find("t0"), s.Observables.Find("w0")
	if !t0.Reliable() || !w0.Reliable() || math.Abs(2**w0.Mean**w0.Error / *t0.Error - 1) > 0.01 {
		t.Errorf("t0 = %v and w0 = %v", &t0.Result, &w0.Result)
	}
}
