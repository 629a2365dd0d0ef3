package train

import (
	"math"
	"slices"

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

// A StepGauge measures a flow's integration error, by comparing with twice the steps. Its lattice may
// be smaller than the target's: the mean grows like the volume, and the deviation like its root.
type StepGauge struct {
	*prober
	key    fields.Key
	order  float64
	growth float64
	logW   map[int][]float64

	// Tick, if not nil, is told how much of the samples at a number of steps is done. It is collective.
	// Its error ends the measurements, which are then NaN, and stays in Err.
	Tick func(steps int, fraction float64) error
	Err  error
}

// NewStepGauge returns a gauge that works on a team, for a target of the given volume.
func NewStepGauge(team *action.Team, flow *luscher.Flow, c Couplings, scheme integrator.Scheme, volume int, key fields.Key) *StepGauge {
	return &StepGauge{prober: newProber(team, flow, c, scheme), key: key, order: float64(scheme.Order),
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
	coarse, fine := g.at(steps), g.at(2*steps)
	errors := make([]float64, len(coarse))
	for i := range errors {
		errors[i] = (coarse[i] - fine[i]) / (1 - math.Pow(2, -g.order))
	}
	mean, variance := moments(errors)
	return IntegrationError{steps, mean * g.growth, math.Sqrt(variance * g.growth)}
}

// Choose returns few steps at which the error stays under a fifth of the statistical errors of count
// samples. Metropolis does not correct it: its mean shifts log Z, whose error is √((1/ESS - 1)/count),
// and its deviation σ shifts an observable by up to σ times that observable's spread. Collective.
func (g *StepGauge) Choose(count int) IntegrationError {
	const most = 1024
	for steps := 3; ; {
		e := g.Measure(steps)
		_, variance := moments(g.at(2 * steps))
		// So few samples may give twice the true variance.
		logZ := math.Sqrt(math.Expm1(max(g.growth*variance/2, 1e-8)) / float64(count))
		excess := 5 * max(math.Abs(e.Mean)/logZ, e.Deviation*math.Sqrt(float64(count)))
		if excess <= 1 || steps == most || g.Err != nil {
			return e
		}
		growth := 4.0 // if the integration is unstable
		if excess < math.Pow(growth, g.order) {
			growth = math.Pow(excess, 1/g.order)
		}
		steps = min(int(math.Ceil(float64(steps)*growth)), most)
	}
}
