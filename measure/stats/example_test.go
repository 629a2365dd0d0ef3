package stats_test

import (
	"fmt"
	"math/rand/v2"

	"latflow/measure/stats"
)

// A chain that keeps 0.6 of its last value has τ_int = (1 + 0.6) / 2(1 - 0.6) = 2.
func ExampleMean() {
	random, chain := rand.New(rand.NewPCG(1, 2)), make([]float64, 100_000)
	for i := 1; i < len(chain); i++ {
		chain[i] = 0.6*chain[i-1] + 0.8*random.NormFloat64()
	}
	e := stats.Mean(stats.Series{chain})
	fmt.Printf("error %.3f, tau_int %.0f\n", e.Error, e.Tau)
	// Output: error 0.006, tau_int 2
}
