package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"latflow/internal/finite"
)

// Verdict says whether a series supports the error that Mean gives it.
type Verdict int

// The verdicts of Diagnose.
const (
	Sound       Verdict = iota
	NotFinite           // a sample is NaN or infinite
	Constant            // all samples are equal
	Drifts              // the start of the chains differs from the rest
	Disagree            // the chains differ from each other
	ShortRun            // under MinTimes autocorrelation times in all
	ShortChains         // under MinChainTimes in each chain
)

const (
	// MinTimes is the least length of a run, over all chains, in units of tau_int.
	MinTimes = 50
	// MinSamples is the length of such a run if its samples are independent.
	MinSamples = MinTimes / 2
	// MinChainTimes is the least length of each chain: tau_int shows only in lags of several times itself.
	MinChainTimes = 10

	// falseAlarm is the level of each of the four tests of drift and agreement. A run has some ten observables.
	falseAlarm = 5e-5
)

// Diagnose returns Mean(s) with the first fault that it finds.
func Diagnose(s Series) (Estimate, Verdict) { return diagnose(s, falseAlarm) }

func diagnose(s Series, level float64) (Estimate, Verdict) {
	e := Mean(s)
	switch {
	case e.Samples > 0 && !finite.All(e.Mean), math.IsNaN(e.Error) && e.Samples > 1:
		return e, NotFinite
	case e.Samples < MinSamples:
		return e, ShortRun
	case e.Spread == 0:
		return e, Constant
	case drifts(s, level):
		return e, Drifts
	case differ(slices.Collect(slices.Chunk(s, 1)), level): // each chain is a group
		return e, Disagree
	}
	return e, e.length()
}

func (e Estimate) length() Verdict {
	tau := e.SlowTau()
	switch {
	case float64(e.Samples) < MinTimes*tau:
		return ShortRun
	case e.ChainLength < MinChainTimes*tau:
		return ShortChains
	}
	return Sound
}

// Needed is a number of samples that would pass the rules of length with the same chains. It is twice the least,
// since a short run underestimates tau_int.
func (e Estimate) Needed() float64 {
	times := float64(MinTimes)
	if e.Samples > 0 {
		times = max(times, MinChainTimes*float64(e.Samples)/e.ChainLength)
	}
	return 2 * times * e.SlowTau()
}

func drifts(s Series, level float64) bool {
	// A slow drift shows in the first half, and a brief one in the first eighth.
	for _, parts := range []int{2, 8} {
		if head, tail := s.split(parts); differ([]Series{head, tail}, level) {
			return true
		}
	}
	return moveTogether(s, level) || startsOutside(s)
}

// moveTogether finds a drift that is common to the chains, by Student's test on the difference between the halves of
// each, in units of its spread. That needs no tau_int, which a slow drift inflates, and the differences are symmetric
// even in a skewed series.
func moveTogether(s Series, level float64) bool {
	var moves []float64
	independent := 0.0 // their variance without autocorrelation: a floor, since discrete values may tie
	for _, chain := range s {
		whole, half := Series{chain}, len(chain)/2
		if variance := whole.variance(whole.Average()); variance > 0 {
			moves = append(moves, (stat.Mean(chain[:half], nil)-stat.Mean(chain[len(chain)-half:], nil))/math.Sqrt(variance))
			independent += 2 / float64(half)
		}
	}
	k := float64(len(moves))
	if k < 2 {
		return false
	}
	mean, variance := stat.MeanVariance(moves, nil)
	t := math.Abs(mean) / math.Sqrt(max(variance, independent/k)/k)
	return t > -distuv.StudentsT{Sigma: 1, Nu: k - 1}.Quantile(level/2)
}

// startsOutside finds a transient of a few steps, which inflates the variance enough to hide from differ:
// the median first sample lies far outside the range of the second halves. One long chain of Gaussian samples must
// start about six deviations out, and a short or skewed one further.
func startsOutside(s Series) bool {
	var first []float64
	for _, chain := range s {
		if len(chain) > 1 {
			first = append(first, chain[0])
		}
	}
	if len(first) == 0 {
		return false
	}
	slices.Sort(first)
	_, tail := s.split(2)
	low, high := tail.bounds()
	above, below := first[(len(first)-1)/2]-high, low-first[len(first)/2]
	if above <= 0 && below <= 0 {
		return false
	}
	e := Mean(tail)
	if e.Spread == 0 || e.length() != Sound {
		return false // the tail has not seen its range
	}
	sorted := slices.Sorted(slices.Values(slices.Concat(tail...)))
	n := len(sorted)
	median, quartiles := sorted[n/2], sorted[3*n/4]-sorted[n/4]
	near, far := high-median, median-low
	if below > 0 {
		near, far = far, near
	}
	// A lognormal tail reaches near/far times as far in its next few deviations as in those seen, and a tail that
	// spans over twice the interquartile range is heavier than a Gaussian's.
	stretch := max(1, near/far, near/(2*quartiles))
	// Under this many autocorrelation times, the series may have missed as much of its range as it has seen.
	const rangeTimes = 400
	few := 1 + rangeTimes*e.SlowTau()/float64(n)
	return max(above, below) > few*stretch*(high-low)/float64(2*len(first))
}

// differ tests whether the means of the groups are unequal, by an analysis of variance. The autocorrelation
// time comes from the deviations within the groups, so that a difference cannot hide by inflating it. If
// that time is itself unresolved, no test is possible and the answer is false.
func differ(groups []Series, level float64) bool {
	groups = slices.DeleteFunc(slices.Clone(groups), func(g Series) bool { return g.Len() == 0 })
	if len(groups) < 2 {
		return false
	}
	means := make([]float64, len(groups))
	var deviations Series
	for k, g := range groups {
		means[k] = g.Average()
		deviations = append(deviations, g.Map(func(x float64) float64 { return x - means[k] })...)
	}
	within := gammaMethod(deviations, len(groups))
	if within.Spread == 0 {
		return within.ChainLength >= MinChainTimes && slices.Min(means) != slices.Max(means)
	}
	// Removing each chain's own mean hides part of tau_int, so chains must be twice the usual length.
	if math.IsNaN(within.Tau) || within.length() != Sound || within.ChainLength < 2*MinChainTimes*within.Tau {
		return false
	}
	// A group's own variance counts if it is larger: in a skewed quantity one excursion raises both it and the mean.
	weights := make([]float64, len(groups))
	for k, g := range groups {
		weights[k] = float64(g.Len()) / (2 * within.SlowTau() * max(within.Spread*within.Spread, g.variance(means[k])))
	}
	centre, chi2 := stat.Mean(means, weights), 0.0
	for k, m := range means {
		chi2 += weights[k] * (m - centre) * (m - centre)
	}
	// A sum over 2W + 1 lags estimates the variance with N / (2W + 1) degrees of freedom.
	f := distuv.F{D1: float64(len(groups) - 1), D2: float64(within.Samples) / float64(2*within.Window+1)}
	return chi2 > 0 && (math.IsInf(chi2, 1) || f.Survival(chi2/f.D1) < level)
}

// minThermalization is the least number of steps per chain for which Thermalized can be true.
const minThermalization = 64

// Thermalized reports whether the transient is over, given the whole history so far of a few observables.
// It is if the second half of each history shows no drift and no disagreement at the 1% level, and is 20
// autocorrelation times long in every chain and 50 in all: that half is the margin.
//
// Call it each time that the chains have grown by a quarter or so, and set a limit: chains that are stuck
// never pass. For that reason Q is no observable to monitor. A constant one is ignored unless all are.
func Thermalized(observables ...Series) bool {
	const level, marginTimes = 0.01, 20
	moved := false
	for _, s := range observables {
		if slices.ContainsFunc(s, func(chain []float64) bool { return len(chain) < minThermalization }) {
			return false
		}
		_, tail := s.split(2)
		e, verdict := diagnose(tail, level)
		if verdict == Constant {
			continue
		}
		if verdict != Sound || e.ChainLength < marginTimes*e.Tau {
			return false
		}
		moved = true
	}
	return moved
}
