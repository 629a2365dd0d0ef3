package train

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"latflow/action"
	"latflow/fields"
	"latflow/integrator"
	"latflow/luscher"
)

// StepSamples is the number of samples on which the integration error is measured.
const StepSamples = 16

// An IntegrationError is the mean and the deviation of the error of log w at a number of steps.
type IntegrationError struct {
	Steps           int
	Mean, Deviation float64
}

// Excess is the ratio of the error to a fifth of the statistical errors of count samples, whose log w has the given
// variance. Metropolis does not correct it: its mean shifts log Z, whose error is √((1/ESS - 1)/count), and its
// deviation σ shifts an observable by up to σ times that observable's spread.
func (e IntegrationError) Excess(variance float64, count int) float64 {
	logZ := math.Sqrt(math.Expm1(max(variance, 1e-8)) / float64(count))
	return 5 * max(math.Abs(e.Mean)/logZ, e.Deviation*math.Sqrt(float64(count)))
}

// MostSteps ends the search for enough steps.
const MostSteps = 1024

// Hopeless ends it sooner, given the variance of log w at a number of steps from t = 0 to 1. If log w spreads by
// a hundred, at steps that a usable flow is long stable in, one sample has all the weight however precise that is.
func Hopeless(variance float64, steps int) bool { return variance > 1e4 && steps >= 48 }

// MoreSteps returns the steps at which a scheme should bring an excess down to 1.
func MoreSteps(scheme integrator.Scheme, steps int, excess float64) int {
	growth, order := 4.0, float64(scheme.Order) // if the integration is unstable
	if excess < math.Pow(growth, order) {
		growth = math.Pow(excess, 1/order)
	}
	return min(int(math.Ceil(float64(steps)*growth)), MostSteps)
}

// Richardson returns the mean and the variance of the error of log w, from its values at some steps and at twice as many.
func Richardson(scheme integrator.Scheme, coarse, fine []float64) (mean, variance float64) {
	errors := floats.SubTo(make([]float64, len(coarse)), coarse, fine)
	floats.Scale(1/(1-math.Pow(2, -float64(scheme.Order))), errors)
	return stat.MeanVariance(errors, nil)
}

// A StepGauge measures a flow's integration error, by comparing with twice the steps. Its lattice may
// be smaller than the target's: the mean grows like the volume, and the deviation like its root.
type StepGauge struct {
	*prober
	key    fields.Key
	scheme integrator.Scheme
	growth float64
	logW   map[int][]float64

	// Tick, if not nil, is told how much of the samples at a number of steps is done. It is collective.
	// It must fail once the flow's Halt has held. Its error ends the measurements, which are then NaN, and stays in Err.
	Tick func(steps int, fraction float64) error
	Err  error
}

// NewStepGauge returns a gauge that works on a team, for a target of the given volume.
func NewStepGauge(team *action.Team, flow *luscher.Flow, c action.Path, scheme integrator.Scheme, volume int, key fields.Key) *StepGauge {
	return &StepGauge{prober: newProber(team, flow, c, scheme, flow.Halt), key: key, scheme: scheme,
		growth: float64(volume) / float64(team.Members[0].Lattice().Volume()), logW: map[int][]float64{}}
}

func (g *StepGauge) at(steps int) []float64 {
	if g.logW[steps] == nil && g.Err == nil {
		g.logW[steps], g.Err = g.logWeights(g.key, StepSamples, steps, func(fraction float64) error {
			if g.Tick == nil {
				return nil
			}
			return g.Tick(steps, fraction)
		})
	}
	if g.Err != nil {
		return slices.Repeat([]float64{math.NaN()}, StepSamples)
	}
	return g.logW[steps]
}

// Measure returns the error at a number of steps. Collective.
func (g *StepGauge) Measure(steps int) IntegrationError {
	mean, variance := Richardson(g.scheme, g.at(steps), g.at(2*steps))
	return IntegrationError{steps, mean * g.growth, math.Sqrt(variance * g.growth)}
}

// Variance is a low estimate of that of log w on the target's volume, from the samples that Measure has
// compared at a number of steps. They are so few that theirs may be twice the true one, so it is halved.
func (g *StepGauge) Variance(steps int) float64 {
	return g.growth * stat.Variance(g.at(2*steps), nil) / 2
}

// Choose returns few steps at which the Excess for count samples is at most 1, unless the flow is Hopeless. Collective.
func (g *StepGauge) Choose(count int) IntegrationError {
	for steps, tooFew := 3, 0; ; {
		e := g.Measure(steps)
		excess := e.Excess(g.Variance(steps), count)
		if Hopeless(g.Variance(steps), steps) {
			return e
		}
		if !(excess <= 1) && steps < MostSteps && g.Err == nil {
			steps, tooFew = MoreSteps(g.scheme, steps, excess), steps
			continue
		}
		// Far too few steps have more error than their order says, so the guess from there may be generous.
		if fewer := MoreSteps(g.scheme, steps, excess); tooFew > 0 && tooFew < fewer && fewer < steps {
			if cheaper := g.Measure(fewer); cheaper.Excess(g.Variance(steps), count) <= 1 {
				return cheaper
			}
		}
		return e
	}
}
