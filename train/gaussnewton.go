package train

import (
	"cmp"
	"errors"
	"fmt"

	"latflow/luscher"
	"latflow/params"
)

// samplesPerParameter is Gauss-Newton's first batch. A step from n samples for each parameter leaves
// about 1/n of the variance as noise.
const samplesPerParameter = 16

// gaussNewton minimises Var log w on the flow's own samples, by Levenberg and Marquardt's method.
func (t *trainer) gaussNewton() error {
	if t.Method == params.TrainAuto && t.state.Descent.Steps == 0 {
		if err := t.compile(); err != nil || !t.gaussNewtonPays() {
			return err
		}
	}
	err := t.withProber(func(p *prober) error { return t.descend(p, (*descent).gaussNewton) })
	if t.Method == params.TrainAuto && errors.Is(err, errNotFinite) { // the flow of least squares stands
		return nil
	}
	return err
}

// gaussNewtonPays reports whether there is time for some iterations, and enough variance left to spend it on.
// It goes by a nominal speed and not by the clock, so that the model does not depend on the machine.
func (t *trainer) gaussNewtonPays() bool {
	// A sample takes about ten stages each way, and the way back costs six times as much.
	const passes, iterations, secondsPerProduct = 70, 12, 1e-8
	// Below leastVariance the ESS is 98% already. At a variance of 1 or more, a quarter of the time may go.
	const leastVariance, shareOfTime = 0.02, 0.25
	if t.Batch > 0 || t.Iterations > 0 { // the job has said how much training it wants
		return false
	}
	if t.Stages != 1 { // the variance of short stages is the very loss of least squares
		return false
	}
	cost, _ := luscher.Cost(t.flow.Basis)
	samples, n := samplesPerParameter*len(t.flow.Terms)*t.flow.TimeTerms(), float64(t.flow.Algebra.N)
	// A product costs N³/27 of one of SU(3), but small ones are bound by their overhead.
	seconds := float64(iterations*samples*passes) * cost * float64(t.Volume) / t.state.Growth * secondsPerProduct * max(n*n*n, 4) / 27
	return t.state.Variance > leastVariance && seconds < t.Limit.Seconds()*min(t.state.Variance, 1)*shareOfTime
}

func (d *descent) gaussNewton() error {
	const patience, firstDamping = 3, 0.01 // it ends after so many idle iterations
	if d.Damping == 0 {
		if err := d.checkSteps(0); err != nil {
			return err
		}
		d.Steps, d.Damping = d.Steps+1, firstDamping // the further step leaves the flow some room
	}
	for d.Done < d.Iterations || d.Iterations == 0 && d.Idle < patience {
		// When steps stop gaining, their noise is to blame.
		count := cmp.Or(d.Batch, max(samplesPerParameter*d.parameters, leastGradients)<<min(d.Idle, patience-1))
		d.host.Begin(fmt.Sprintf("Gauss-Newton, iteration %d, %d samples", d.Done+1, count))
		if err := d.collect(count); err != nil {
			return err
		}
		if err := d.dampedStep(); err != nil {
			return err
		}
	}
	return nil
}

// dampedStep tries some dampings on other samples than gave the gradients, and takes the best step if it gains.
// Wild swings of the c_i(t) can lower the variance a little further, at many times the cost of
// a sample; so a step must not make the flow too stiff for the steps that it began with.
func (d *descent) dampedStep() error {
	// It tries the last damping and its two neighbours, and larger ones until one gains.
	const least, most, factor, tries = 1e-5, 100, 5, 3
	// An iteration is idle if it gains less than this share of the variance, or this much on the target's volume.
	const idleShare, idleGain = 0.03, 0.001
	key, count := d.Key.For(fmt.Sprint("trial ", d.Done)), max(d.Gradients.Count/2, leastGradients)
	pause := func(float64) error { return d.tick(1) }
	before, err := d.prober.variance(d.flow.Theta, key, count, d.Steps, pause)
	if err != nil {
		return err
	}
	var best [][]float64
	after, next := before, d.Damping
	for try, damping := 0, max(next/factor, least); try < tries || best == nil && damping < most; try, damping = try+1, factor*damping {
		theta, err := d.newtonStep(damping)
		if err != nil {
			return err
		}
		if enough, err := d.enoughSteps(theta, d.Steps, 1); err != nil {
			return err
		} else if !enough {
			continue
		}
		variance, err := d.prober.variance(theta, key, count, d.Steps, pause)
		if err != nil {
			return err
		}
		if variance < after {
			best, after, next = theta, variance, damping
		}
	}
	if best != nil {
		d.commit(best, params.GaussNewton)
	}
	if gain := before - after; gain < idleShare*before || gain*d.state.Growth < idleGain {
		d.Idle++
	}
	d.Damping, d.Gradients, d.Done = next, covariance{}, d.Done+1
	return d.log(d.state.Growth*after, after)
}

func (d *descent) newtonStep(damping float64) ([][]float64, error) {
	curvature, err := d.curvature(damping)
	if err != nil {
		return nil, err
	}
	step := make([]float64, d.parameters)
	for i := range step {
		step[i] = d.Gradients.at(i, d.parameters)
	}
	curvature.solve(step)
	return d.moved(step)
}
