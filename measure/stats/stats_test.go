package stats

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"
)

func seeded(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 7)) }

// ar1 is stationary with mean 0, variance 1 and the given tau_int.
func ar1(rng *rand.Rand, tau float64, lengths ...int) Series {
	a := (2*tau - 1) / (2*tau + 1)
	s := make(Series, len(lengths))
	for r, n := range lengths {
		x := rng.NormFloat64()
		for range n {
			x = a*x + math.Sqrt(1-a*a)*rng.NormFloat64()
			s[r] = append(s[r], x)
		}
	}
	return s
}

func eight(n int) []int { return []int{n, n, n, n, n, n, n, n} }

func add(s Series, f func(chain, step int) float64) Series {
	for r := range s {
		for i := range s[r] {
			s[r][i] += f(r, i)
		}
	}
	return s
}

// proposals draws x from N(0, 1) for the target N(shift, 1): Z = 1 and Var log w = shift².
func proposals(rng *rand.Rand, shift float64, n int) (x, logW Series) {
	x = ar1(rng, 0.5, n)
	return x, x.Map(func(v float64) float64 { return shift*v - shift*shift/2 })
}

func metropolis(rng *rand.Rand, shift float64, n int) Series {
	x, _ := proposals(rng, shift, n)
	state := shift + rng.NormFloat64()
	return x.Map(func(v float64) float64 {
		if rng.Float64() < math.Exp(shift*(v-state)) {
			state = v
		}
		return state
	})
}

func square(x float64) float64 { return x * x }

func TestErrorsAreTrueAndAlarmsRare(t *testing.T) {
	const seeds = 600
	for name, c := range map[string]struct {
		exact float64
		draw  func(*rand.Rand) Series
	}{
		"independent":    {0, func(r *rand.Rand) Series { return ar1(r, 0.5, 200) }},
		"anticorrelated": {0, func(r *rand.Rand) Series { return ar1(r, 0.25, 2000) }},
		"one chain":      {0, func(r *rand.Rand) Series { return ar1(r, 5, 2000) }},
		"eight chains":   {0, func(r *rand.Rand) Series { return ar1(r, 5, eight(250)...) }},
		"unequal chains": {0, func(r *rand.Rand) Series { return ar1(r, 3, 1000, 300, 0, 40, 1) }},
		"skewed":         {1, func(r *rand.Rand) Series { return ar1(r, 5, eight(250)...).Map(square) }},
		"two time scales": {0, func(r *rand.Rand) Series {
			slow := ar1(r, 20, eight(500)...)
			return add(ar1(r, 0.5, eight(500)...), func(c, i int) float64 { return slow[c][i] / 3 })
		}},
		"independence Metropolis": {1, func(r *rand.Rand) Series { return metropolis(r, 1, 4000) }},
		"susceptibility": {1, func(r *rand.Rand) Series {
			x := add(ar1(r, 3, eight(250)...), func(int, int) float64 { return 10 })
			return Derive(func(m []float64) float64 { return m[1] - m[0]*m[0] }, x, x.Map(square))
		}},
		"reweighted": {0.8, func(r *rand.Rand) Series { x, w := proposals(r, 0.8, 2000); return NewWeights(w).Reweight(x) }},
		"log Z":      {0, func(r *rand.Rand) Series { _, w := proposals(r, 0.8, 2000); return NewWeights(w).LogZ() }},
		"ESS":        {math.Exp(-0.25), func(r *rand.Rand) Series { _, w := proposals(r, 0.5, 2000); return NewWeights(w).ESS() }},
	} {
		var pulls []float64
		var alarms []Verdict
		for seed := range seeds {
			e, verdict := Diagnose(c.draw(seeded(seed)))
			pulls = append(pulls, (e.Mean-c.exact)/e.Error)
			if verdict != Sound {
				alarms = append(alarms, verdict)
			}
		}
		mean, deviation := stat.MeanStdDev(pulls, nil)
		t.Logf("%-24s pulls %+.2f ± %.2f, alarms %v", name, mean, deviation, alarms)
		if !(math.Abs(mean) < 0.3 && deviation > 0.82 && deviation < 1.18) || len(alarms) > seeds/200 {
			t.Errorf("%s: false errors or false alarms", name)
		}
	}
}

func TestTau(t *testing.T) {
	for _, tau := range []float64{0.5, 4, 150} {
		e := Mean(ar1(seeded(1), tau, 200000, 100001))
		if tolerance := 4 * math.Sqrt(float64(4*e.Window+2)/float64(e.Samples)); math.Abs(e.Tau/tau-1) > tolerance {
			t.Errorf("tau_int %g, want %g", e.Tau, tau)
		}
	}
}

func TestTransformMatchesDotProducts(t *testing.T) {
	s := ar1(seeded(1), 4, 512, 0, 1, 77)
	direct, fast := autocovariance{deviations: s, longest: 512}, autocovariance{deviations: s, longest: 512}
	fast.transform(directLags)
	for lag := range directLags {
		if math.Abs(direct.at(lag)-fast.at(lag)) > 1e-12 {
			t.Fatalf("lag %d: %g and %g", lag, direct.at(lag), fast.at(lag))
		}
	}
}

func TestVerdicts(t *testing.T) {
	r := seeded(3)
	cold := func(_, i int) float64 { return 40 * math.Exp(-float64(i)/2) }
	many := make([]int, 100)
	for i := range many {
		many[i] = 30
	}
	for name, c := range map[string]struct {
		s    Series
		want Verdict
	}{
		"empty":        {nil, ShortRun},
		"one sample":   {Series{{1}}, ShortRun},
		"NaN":          {Series{{1, math.NaN(), 2}}, NotFinite},
		"infinite":     {Series{{1, math.Inf(1), 2}}, NotFinite},
		"constant":     {ar1(r, 1, 100).Map(func(float64) float64 { return 0.1 }), Constant},
		"short run":    {ar1(r, 50, 400), ShortRun},
		"short chains": {ar1(r, 10, many...), ShortChains},
		"slope":        {add(ar1(r, 1, 4000), func(_, i int) float64 { return float64(i) / 5000 }), Drifts},
		"cold start":   {add(ar1(r, 1, 1000), cold), Drifts},
		"cold starts":  {add(ar1(r, 1, eight(200)...), cold), Drifts},
		"odd chain":    {add(ar1(r, 2, eight(300)...), func(c, _ int) float64 { return float64(c / 7) }), Disagree},
		"stuck chains": {add(Series{make([]float64, 50), make([]float64, 50)}, func(c, _ int) float64 { return float64(c) }), Disagree},
	} {
		if e, got := Diagnose(c.s); got != c.want {
			t.Errorf("%s: verdict %d, want %d (%+v)", name, got, c.want, e)
		}
	}
}

func TestThermalizedOutlastsTheTransient(t *testing.T) {
	for _, tau := range []float64{0.5, 3, 15} {
		for _, lengths := range [][]int{{10000}, eight(3000)} {
			for seed := range 30 {
				s := add(ar1(seeded(seed), tau, lengths...), func(_, i int) float64 { return 100 * math.Exp(-float64(i)/tau) })
				n := 8
				for ; n <= lengths[0]; n += n / 4 {
					var sofar Series
					for _, chain := range s {
						sofar = append(sofar, chain[:n])
					}
					if Thermalized(sofar) {
						break
					}
				}
				if float64(n) < 15*tau || n > lengths[0] {
					t.Errorf("tau %g, %d chains, seed %d: stopped at %d", tau, len(s), seed, n)
				}
			}
		}
	}
	if stuck := (Series{make([]float64, 500)}); Thermalized(stuck) || Thermalized() || !Thermalized(stuck, ar1(seeded(1), 1, 500)) {
		t.Error("a constant observable must be ignored, unless it is the only one")
	}
}

func TestParetoIndex(t *testing.T) {
	for _, k := range []float64{0.2, 0.5, 1} {
		r := seeded(2)
		logW := Series{make([]float64, 100000)}.Map(func(float64) float64 { return 5000 + k*r.ExpFloat64() })
		if got := NewWeights(logW).ParetoIndex(); !(math.Abs(got-k) < 4*(1+k)/math.Sqrt(948)) {
			t.Errorf("index %g, want %g", got, k)
		}
	}
	if got := NewWeights(Series{make([]float64, 100)}).ParetoIndex(); !math.IsInf(got, -1) {
		t.Errorf("equal weights have the index %g", got)
	}
}

func TestShiftAndScale(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lengths := rapid.SliceOfN(rapid.IntRange(2, 200), 1, 5).Draw(t, "lengths")
		s := ar1(seeded(rapid.Int().Draw(t, "seed")), 2, lengths...)
		scale, shift := rapid.Float64Range(0.1, 10).Draw(t, "scale"), rapid.Float64Range(-1e5, 1e5).Draw(t, "shift")
		a, b := Mean(s), Mean(s.Map(func(x float64) float64 { return shift - scale*x }))
		if !(math.Abs(b.Mean-shift+scale*a.Mean) < 1e-8 && math.Abs(b.Error-scale*a.Error) < 1e-7) {
			t.Fatalf("%+v became %+v", a, b)
		}
		shifted := s.Map(func(x float64) float64 { return x + shift })
		if d := NewWeights(shifted).LogZ().Average() - NewWeights(s).LogZ().Average(); !(math.Abs(d-shift) < 1e-8) {
			t.Fatalf("log Z moved by %g, want %g", d, shift)
		}
	})
}

func BenchmarkMillionSamples(b *testing.B) {
	for name, tau := range map[string]float64{"tau=5": 5, "tau=1000": 1000} {
		s := ar1(seeded(1), tau, 1000000)
		b.Run("Mean/"+name, func(b *testing.B) {
			for b.Loop() {
				Mean(s)
			}
		})
		b.Run("Diagnose/"+name, func(b *testing.B) {
			for b.Loop() {
				Diagnose(s)
			}
		})
	}
}
