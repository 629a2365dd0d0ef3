package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// A shape makes a healthy series with a known mean from Gaussian ones.
type shape struct {
	name  string
	exact float64
	from  func(gaussian func() Series) Series
}

func pointwise(f func(float64) float64) func(func() Series) Series {
	return func(gaussian func() Series) Series { return gaussian().Map(f) }
}

var shapes = []shape{
	{"Gaussian", 0, pointwise(func(x float64) float64 { return x })},
	{"Q²", 1, pointwise(square)},
	{"rounded Q²", 1 + 1.0/12, pointwise(func(x float64) float64 { return square(math.Round(x)) })},
	{"rare Q²", 2 * distuv.UnitNormal.Survival(2), pointwise(func(x float64) float64 { return min(math.Floor(math.Abs(x)/2), 1) })},
	{"|P|", math.Sqrt(2 / math.Pi), pointwise(math.Abs)},
	{"lognormal", math.Exp(0.5), pointwise(math.Exp)},
	{"susceptibility", 1 - 2/math.Pi, func(gaussian func() Series) Series {
		x := gaussian().Map(math.Abs)
		return Derive(func(m []float64) float64 { return m[1] - m[0]*m[0] }, x, x.Map(square))
	}},
	{"reweighted", 0, func(gaussian func() Series) Series {
		return NewWeights(gaussian().Map(func(x float64) float64 { return 0.8 * x })).Reweight(gaussian())
	}},
}

// A plan is the size of a run, and the tau_int of its Gaussian series.
type plan struct {
	samples, chains int
	tau             float64
}

func (p plan) gaussian(rng *rand.Rand) Series {
	return ar1(rng, p.tau, slices.Repeat([]int{p.samples / p.chains}, p.chains)...)
}

// tally is what Diagnose said of many runs.
type tally struct {
	runs, drifts, disagree int
	pulls                  []float64 // of the sound ones
}

func (c *tally) add(s Series, exact float64) {
	c.runs++
	switch e, verdict := Diagnose(s); verdict {
	case Drifts:
		c.drifts++
	case Disagree:
		c.disagree++
	case Sound:
		c.pulls = append(c.pulls, (e.Mean-exact)/e.Error)
	}
}

func (c *tally) share(count int) float64 { return float64(count) / float64(c.runs) }

func (c *tally) beyond(errors float64) float64 {
	return c.share(len(slices.DeleteFunc(slices.Clone(c.pulls), func(pull float64) bool { return math.Abs(pull) <= errors })))
}

// calibrate draws healthy runs of every shape and plan. The four tests for a fault have the level falseAlarm each.
func calibrate(t *testing.T, plans []plan, runs func(plan) int) {
	rng := seeded(1)
	for _, shape := range shapes {
		var short, enough, ample tally // by the run's length in units of the true tau_int
		for _, p := range plans {
			c := &enough
			if times := float64(p.samples) / p.tau; times < max(MinTimes, MinChainTimes*float64(p.chains)) {
				c = &short
			} else if times >= 4*MinTimes {
				c = &ample
			}
			for range runs(p) {
				c.add(shape.from(func() Series { return p.gaussian(rng) }), shape.exact)
			}
		}
		long := tally{runs: enough.runs + ample.runs, drifts: enough.drifts + ample.drifts, disagree: enough.disagree + ample.disagree}
		t.Logf("%s: of %d runs that are long enough, %d drift and %d disagree", shape.name, long.runs, long.drifts, long.disagree)
		if expected := 4 * falseAlarm * float64(long.runs); float64(long.drifts+long.disagree) > expected+3*math.Sqrt(expected) {
			t.Errorf("%s: false alarms", shape.name)
		}
		for i, c := range []tally{short, enough, ample} {
			if c.runs == 0 {
				continue
			}
			mean, deviation := stat.MeanStdDev(c.pulls, nil)
			length := []string{"too few", "50 to 200", "over 200"}[i]
			t.Logf("  %-9s tau_int: %.1e alarms, %.2f sound, pulls %+.2f ± %.2f, %.1e beyond 5",
				length, c.share(c.drifts+c.disagree), c.share(len(c.pulls)), mean, deviation, c.beyond(5))
			if i == 1 && (deviation > 1.25 || c.beyond(5) > 0.01) || i == 2 && (math.Abs(mean) > 0.3 || deviation > 1.1 || deviation < 0.7 || c.beyond(5) > 2e-3) {
				t.Errorf("%s, %s tau_int: false errors", shape.name, length)
			}
		}
	}
}

func TestShortAndSkewedSeriesAreTrue(t *testing.T) {
	calibrate(t, []plan{{32, 1, 0.5}, {120, 1, 0.5}, {120, 1, 2}, {240, 8, 1}}, func(plan) int { return 1000 })
}

// The faults lie in the Gaussian series, from which a skewed one inherits them.
func TestFaultsAreFoundInSkewedSeries(t *testing.T) {
	const runs = 50
	for name, c := range map[string]struct {
		plan
		shift func(chain, step int) float64
	}{
		"slope":       {plan{1024, 8, 1}, func(_, i int) float64 { return float64(i) / 40 }},
		"step":        {plan{240, 1, 0.5}, func(_, i int) float64 { return float64(3 * (i / 120)) }},
		"slow start":  {plan{1024, 8, 1}, func(_, i int) float64 { return 4 * math.Exp(-float64(i)/30) }},
		"cold start":  {plan{1024, 1, 1}, func(_, i int) float64 { return 60 * math.Exp(-float64(i)) }},
		"cold starts": {plan{1024, 8, 1}, func(_, i int) float64 { return 15 * math.Exp(-float64(i)) }},
		"odd chain":   {plan{2048, 8, 1}, func(c, _ int) float64 { return float64(3 * (c / 7)) }},
	} {
		for _, shape := range shapes[:6] {
			if shape.name == "rare Q²" && name[:4] == "cold" {
				continue // a charge of 1 is in its range
			}
			rng, found := seeded(2), tally{}
			for range runs {
				found.add(shape.from(func() Series { return add(c.gaussian(rng), c.shift) }), shape.exact)
			}
			// A fault that makes tau_int look long may be taken for a short run.
			if found.drifts+found.disagree < runs*3/4 || len(found.pulls) > runs/20 {
				t.Errorf("%s in %s: found in %d of %d runs, and %d pass", name, shape.name, found.drifts+found.disagree, runs, len(found.pulls))
			}
		}
	}
}

// A start that is too close to be found must be covered by the error that it adds.
func TestAnUnseenStartLeavesTheErrorTrue(t *testing.T) {
	rng := seeded(3)
	for _, p := range []plan{{120, 1, 0.5}, {512, 1, 2}, {512, 8, 1}} {
		for _, height := range []float64{3, 6, 12, 25, 50} {
			var c tally
			for range 100 {
				c.add(add(p.gaussian(rng), func(_, i int) float64 { return height * math.Exp(-float64(i)/p.tau) }), 0)
			}
			if c.beyond(4) > 0.02 {
				t.Errorf("%+v, from %g deviations: %.2f of the runs pass and are 4 errors out", p, height, c.beyond(4))
			}
		}
	}
}

func TestHealthySeriesCountAsThermalized(t *testing.T) {
	const runs = 100
	rng := seeded(4)
	for _, shape := range shapes {
		for _, p := range []plan{{256, 1, 0.5}, {1024, 8, 1}} {
			passed := 0
			for range runs {
				if Thermalized(shape.from(func() Series { return p.gaussian(rng) })) {
					passed++
				}
			}
			if passed < runs*93/100 { // four tests at 1%
				t.Errorf("%s, %+v: %d of %d pass", shape.name, p, passed, runs)
			}
		}
	}
}

func TestTheNeededSamplesDo(t *testing.T) {
	rng := seeded(5)
	for _, p := range []plan{{10, 1, 0.5}, {16, 8, 0.5}, {100, 1, 4}, {200, 8, 4}, {640, 32, 3}} {
		var again tally
		for range 100 {
			if e, verdict := Diagnose(p.gaussian(rng)); verdict == ShortRun || verdict == ShortChains {
				again.add(plan{int(e.Needed()), p.chains, p.tau}.gaussian(rng), 0)
			}
		}
		if sound := again.share(len(again.pulls)); !(sound > 0.85) {
			t.Errorf("%+v: %.2f of %d longer runs are sound", p, sound, again.runs)
		}
	}
}
