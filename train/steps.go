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
	"latflow/params"
)

// StepSamples is the number of samples on which the integration error is measured.
const StepSamples = 16

// A StepGauge measures a flow's integration error, by comparing with twice the steps. Its lattice may
// be smaller than the target's: the mean grows like the volume, and the deviation like its root.
type StepGauge struct {
	*prober
	key    fields.Key
	scheme integrator.Scheme
	growth float64
	logW   map[int][]float64

	// Tick, which the caller sets, is told how much of the samples at a number of steps is done. It is collective.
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
		g.logW[steps], g.Err = g.logWeights(g.key, StepSamples, steps, func(fraction float64) error { return g.Tick(steps, fraction) })
	}
	if g.Err != nil {
		return slices.Repeat([]float64{math.NaN()}, StepSamples)
	}
	return g.logW[steps]
}

// Measure returns the error at a number of steps. Collective.
func (g *StepGauge) Measure(steps int) integrator.WeightError {
	mean, variance := g.scheme.Richardson(g.at(steps), g.at(2*steps))
	return integrator.WeightError{Steps: steps, Mean: mean * g.growth, Deviation: math.Sqrt(variance * g.growth)}
}

// Variance is a low estimate of that of log w on the target's volume, from the samples that Measure has
// compared at a number of steps. They are so few that theirs may be twice the true one, so it is halved.
func (g *StepGauge) Variance(steps int) float64 {
	return g.growth * stat.Variance(g.at(2*steps), nil) / 2
}

// Choose returns few steps at which the Excess for count samples is at most 1, unless the flow is Hopeless. Collective.
func (g *StepGauge) Choose(count int) integrator.WeightError {
	const first = 3 // cheap to try, and enough to guess from
	for steps, tooFew := first, 0; ; {
		e := g.Measure(steps)
		excess := e.Excess(g.Variance(steps), count)
		if integrator.Hopeless(g.Variance(steps), steps) {
			return e
		}
		if !(excess <= 1) && steps < integrator.MostSteps && g.Err == nil {
			steps, tooFew = g.scheme.MoreSteps(steps, excess), steps
			continue
		}
		// Far too few steps have more error than their order says, so the guess from there may be generous.
		if fewer := g.scheme.MoreSteps(steps, excess); tooFew > 0 && tooFew < fewer && fewer < steps {
			if cheaper := g.Measure(fewer); cheaper.Excess(g.Variance(steps), count) <= 1 {
				return cheaper
			}
		}
		return e
	}
}

// checkSteps raises the steps until they are enough for the present flow.
func (d *descent) checkSteps(done float64) error {
	for ; d.Steps < mostTrainingSteps; d.Steps += (d.Steps + 1) / 2 {
		if enough, err := d.enoughSteps(d.flow.Theta, d.Steps, done); enough || err != nil {
			return err
		}
	}
	return nil
}

// enoughSteps reports whether their error is too small, beside the spread of log w, for training to exploit.
// It takes no sweeps, whose rejections would turn a small error into a large difference.
func (d *descent) enoughSteps(theta [][]float64, steps int, done float64) (bool, error) {
	// The variance of the error may be this share of that of log w, or mere rounding. Its mean counts less.
	const share, rounding, meanPerVariance = 1e-3, 1e-12, 50
	key, pause := d.Key.For("steps"), func(float64) error { return d.tick(done) }
	d.prober.flow.Theta = theta
	coarse, err := d.whole.logWeights(key, StepSamples, steps, pause)
	if err != nil {
		return false, err
	}
	fine, err := d.whole.logWeights(key, StepSamples, 2*steps, pause)
	if err != nil {
		return false, err
	}
	floats.Sub(coarse, fine)
	bias, noise := moments(coarse)
	if d.Method == params.Adam { // it minimises the mean, which at the optimum lies half the variance above -log Z
		noise += math.Abs(bias) / meanPerVariance
	}
	_, variance := moments(fine)
	return noise <= share*variance/float64(d.prober.stages)+rounding, nil
}
