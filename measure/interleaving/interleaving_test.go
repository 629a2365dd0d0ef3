package interleaving

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"latflow/measure/stats"
)

// alternating gives steps of autoregressive chains in turn, with ρ(t) = r^t, and loses a share of them.
func alternating(rng *rand.Rand, chains, count int, r, lost float64) (x []float64) {
	state := make([]float64, chains)
	for i := 0; len(x) < count; i++ {
		if state[i%chains] = r*state[i%chains] + math.Sqrt(1-r*r)*rng.NormFloat64(); i < chains {
			state[i] = rng.NormFloat64()
		}
		if rng.Float64() >= lost {
			x = append(x, state[i%chains])
		}
	}
	return x
}

func TestAlternatingChainsGiveTheTrueErrorOrNone(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct {
		chains, count int
		r, lost       float64
		given         int // of 40 trials have an error, at least
	}{{8, 800, 0.8, 0, 35}, {8, 400, 0.4, 0, 35}, {3, 450, 0.8, 0, 35}, {64, 1024, 0.3, 0, 35}, {8, 800, 0.8, 0.01, 35},
		{8, FewFiles, 0.9, 0, 0}, {2, 200, 0.999, 0, 0}, {8, 1600, 0.8, 0.1, 0}} {
		given, outliers := 0, 0
		for range 40 {
			x := alternating(rng, c.chains, c.count, c.r, c.lost)
			chains, fault := Separate(make([]int, len(x)), [][]float64{alternating(rng, 1, c.count, 0, 0), x})
			s := make(stats.Series, slices.Max(chains)+1)
			for i, chain := range chains {
				s[chain] = append(s[chain], x[i])
			}
			if e, verdict := stats.Diagnose(s); fault == "" && verdict == stats.Sound {
				truth := math.Sqrt((1 + c.r) / (1 - c.r) / float64(c.count))
				if given++; e.Error < 0.7*truth {
					outliers++
				}
			}
		}
		if given < c.given || outliers > 4 {
			t.Errorf("%+v: %d errors were given, and %d of them are too small", c, given, outliers)
		}
	}
}

func TestOneChainIsNotSplit(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for _, count := range []int{30, 200} {
		for _, r := range []float64{0, 0.5, 0.95} {
			const trials = 100
			split := 0
			for range trials {
				x, slow := alternating(rng, 1, count, r, 0), alternating(rng, 1, count, 0.99, 0)
				observables := [][]float64{x, nil, nil, nil}
				for i, x := range x {
					// One is skewed, one is a rare charge, and one has a slow mode of small amplitude.
					for k, y := range []float64{x * x, math.Trunc(x / 2.3), 0.4*slow[i] + rng.NormFloat64()} {
						observables[k+1] = append(observables[k+1], y)
					}
				}
				if n, _ := alternation(observables); n > 1 {
					split++
				}
			}
			if split > 3 {
				t.Errorf("%d of %d chains of %d steps with r = %v were split", split, trials, count, r)
			}
		}
	}
}
