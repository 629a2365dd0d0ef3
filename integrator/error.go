package integrator

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// A WeightError is the mean and the deviation of the error of a flow's log w, at a number of steps.
type WeightError struct {
	Steps           int
	Mean, Deviation float64
}

// Finite reports whether the flow stayed finite at those steps.
func (e WeightError) Finite() bool { return math.Abs(e.Mean)+e.Deviation < math.Inf(1) }

// Excess is the ratio of the error to what count samples allow, whose log w has the given variance.
// Metropolis does not correct it: its mean shifts log Z, whose error is √((1/ESS - 1)/count), and its
// deviation σ shifts an observable by up to σ times that observable's spread.
func (e WeightError) Excess(variance float64, count int) float64 {
	const (
		margin        = 5    // the error may be a fifth of the statistical ones
		leastVariance = 1e-8 // keeps a perfect flow from asking for endless steps
	)
	logZ := math.Sqrt(math.Expm1(max(variance, leastVariance)) / float64(count))
	return margin * max(math.Abs(e.Mean)/logZ, e.Deviation*math.Sqrt(float64(count)))
}

// PlannedCount is the count for which the steps of a run are chosen. Up to a large one they do not depend on it,
// so that a run can be extended.
func PlannedCount(count int) int {
	const large = 16384
	return max(count, large)
}

// MostSteps ends the search for enough steps.
const MostSteps = 1024

// Hopeless ends it sooner, given the variance of log w at a number of steps from t = 0 to 1.
func Hopeless(variance float64, steps int) bool {
	const (
		spread      = 100 // of log w, at which one sample has all the weight however precise that is
		stableSteps = 48  // a usable flow is stable in far fewer
	)
	return variance > spread*spread && steps >= stableSteps
}

// MoreSteps returns the steps at which the scheme should bring an excess down to 1.
func (s Scheme) MoreSteps(steps int, excess float64) int {
	const mostGrowth = 4.0 // the error of an unstable integration says nothing of the steps that it needs
	growth, order := mostGrowth, float64(s.Order)
	if excess < math.Pow(growth, order) {
		growth = math.Pow(excess, 1/order)
	}
	return min(int(math.Ceil(float64(steps)*growth)), MostSteps)
}

// Richardson returns the mean and the variance of the error of log w, from its values at some steps and at twice as many.
func (s Scheme) Richardson(coarse, fine []float64) (mean, variance float64) {
	errors := floats.SubTo(make([]float64, len(coarse)), coarse, fine)
	floats.Scale(1/(1-math.Pow(2, -float64(s.Order))), errors)
	return stat.MeanVariance(errors, nil)
}
