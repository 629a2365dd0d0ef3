// Package interleaving finds the Markov chains in a series of files by its observables.
//
// Files of n chains that alternate are correlated at the lags n, 2n, ... and not between them. Taken as one chain,
// they look independent, since the Γ-method stops summing at the first lag without correlation.
package interleaving

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"latflow/io/table"
	"latflow/measure/stats"
	"latflow/params"
)

const (
	// Teeth is the most multiples of n that are summed. A slow mode of small amplitude shows only in several.
	Teeth = 8
	// combLevel sets the threshold of the test. Under 1% of uncorrelated chains are split, which hardly changes their errors.
	combLevel = 0.05
	// neighbourEvidence is the logarithm of the odds against several chains where neighbouring files are correlated.
	neighbourEvidence = 5
	// FewFiles is the least number of files with which the test finds 8 chains that would halve the error, 19 times in 20.
	FewFiles = 128
)

// A correlogram holds an observable's ρ(t), and the variance that each has if the samples are independent.
type correlogram struct {
	rho, variance []float64
	sums, squares []float64 // of ρ and ρ², from lag 0
}

func newCorrelogram(x []float64) correlogram {
	mean, n, lags := stats.Series{x}.Average(), float64(len(x)), len(x)*3/4
	squares := stats.Series{x}.Map(func(x float64) float64 { return (x - mean) * (x - mean) })
	c := correlogram{rho: stats.Autocorrelation(stats.Series{x}, lags), variance: stats.Autocorrelation(squares, lags)}
	c.sums, c.squares = floats.CumSum(make([]float64, lags), c.rho), floats.MulTo(make([]float64, lags), c.rho, c.rho)
	floats.CumSum(c.squares, c.squares)
	// The variance follows ⟨δ²(0) δ²(t)⟩, so that two rare events at some distance are no evidence.
	second := squares.Average()
	kurtosis := squares.Map(func(x float64) float64 { return x * x }).Average() / (second * second)
	for t, rho := range c.variance {
		if c.variance[t] = 1 / (n - float64(t)); rho > 0 {
			c.variance[t] *= 1 + rho*(kurtosis-1)
		}
	}
	return c
}

// bartlett is the factor on the variance of ρ that the correlation below a lag brings.
func (c correlogram) bartlett(lag int) float64 {
	return 2*c.squares[min(lag, len(c.rho))-1] - 1
}

// comb says by how many errors ρ at the first multiples of n exceeds ρ at the lags before each. In one chain it falls instead.
func (c correlogram) comb(n int) (errors float64) {
	var teeth, between, variance float64
	factor := c.bartlett(n) * float64(n) / float64(n-1)
	for t := n; t < len(c.rho) && t <= Teeth*n; t += n {
		teeth, variance = teeth+c.rho[t], variance+factor*c.variance[t]
		between += (c.sums[t-1] - c.sums[t-n]) / float64(n-1)
		errors = max(errors, (teeth-max(between, 0))/math.Sqrt(variance))
	}
	return errors
}

// correlatedAt reports whether ρ is positive at a lag, beyond the noise that the correlation below another lag brings.
func (c correlogram) correlatedAt(t, below int) bool {
	const errors = 3
	return t < len(c.rho) && c.rho[t] > errors*math.Sqrt(c.bartlett(below)*c.variance[t])
}

// alternation returns the number of chains that alternate in the series of some observables, which is 1 if they show none.
// It is not regular if the files of different chains are correlated too, as when many are missing.
func alternation(observables [][]float64) (chains int, regular bool) {
	var correlograms []correlogram
	for _, x := range observables {
		if len(x) > 1 && slices.Min(x) < slices.Max(x) {
			correlograms = append(correlograms, newCorrelogram(x))
		}
	}
	chains, best := 1, 0.0
	if slices.ContainsFunc(correlograms, func(c correlogram) bool { return c.correlatedAt(1, 1) }) {
		best = neighbourEvidence
	}
	for _, c := range correlograms {
		for n := 2; n < min(len(c.rho), params.MaxChains+1); n++ {
			// The level is shared out among the observables, and among the numbers of chains, which are mostly powers of two.
			z, share := c.comb(n), combLevel/float64(len(correlograms)*n)
			if n&(n-1) != 0 {
				share /= float64(n)
			}
			if evidence := z*z/2 + math.Log(share); evidence > best {
				chains, best = n, evidence
			}
		}
	}
	// Missing files spread each tooth over the lags beside it.
	return chains, chains == 1 || !slices.ContainsFunc(correlograms, func(c correlogram) bool {
		return c.correlatedAt(chains-1, Teeth*chains) || c.correlatedAt(chains+1, Teeth*chains)
	})
}

// Separate splits the chains of files in which the observables show several to alternate.
// The fault is the reason if that leaves the errors in doubt.
func Separate(chains []int, observables [][]float64) (separate []int, fault string) {
	separate, next := slices.Clone(chains), slices.Max(chains)+1
	rowsOf := make([][]int, next)
	for row, chain := range chains {
		rowsOf[chain] = append(rowsOf[chain], row)
	}
	for _, rows := range rowsOf {
		own := make([][]float64, len(observables))
		for i, column := range observables {
			for _, row := range rows {
				own[i] = append(own[i], column[row])
			}
		}
		n, regular := alternation(own)
		if !regular {
			fault = fmt.Sprintf("the files alternate irregularly between some %d chains: give each chain a folder", n)
		}
		for i, row := range rows {
			if i%n > 0 {
				separate[row] = next + i%n - 1
			}
		}
		next += n - 1
	}
	return separate, fault
}

// SeparateHistory is Separate for a history of files. It changes the column of chains.
func SeparateHistory(history *table.Table) (fault string) {
	var observables [][]float64
	for i, name := range history.Names {
		if name != table.Index && name != table.Chain {
			observables = append(observables, history.Columns[i])
		}
	}
	column := history.Column(table.Chain)
	chains := make([]int, len(column))
	for row, chain := range column {
		if chains[row] = int(chain); !(chain >= 0 && chain < float64(len(column))) {
			return "" // not as latflow wrote it
		}
	}
	if len(chains) > 0 {
		chains, fault = Separate(chains, observables)
	}
	for row, chain := range chains {
		column[row] = float64(chain)
	}
	return fault
}
