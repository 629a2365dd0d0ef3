package train

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"latflow/action"
	"latflow/fields"
	"latflow/internal/finite"
	"latflow/luscher"
	"latflow/params"
)

// descentState belongs to Gauss-Newton or to Adam.
type descentState struct {
	// Steps are those of the whole flow during training, and Done counts the method's iterations.
	Steps, Done int
	// Begun is the coefficients that the method began with.
	Begun [][]float64
	// Gradients is the covariance of dℓ/dθ and ℓ over the samples drawn so far.
	Gradients covariance

	// Damping is Gauss-Newton's, and Idle counts its last iterations that gained next to nothing.
	Damping float64
	Idle    int
	// Mean and Square are Adam's running moments.
	Mean, Square []float64
}

// A descent differentiates the loss ℓ = -log w of each of the flow's own samples, drawn in stages as the run will draw them.
// Each stage is differentiated at the links that it starts from: the sweeps before it leave those little memory of θ.
type descent struct {
	*trainer
	*descentState
	whole, prober *prober // in one stage, and in those that are fitted
	gradients     []*luscher.Gradient
	back          []action.Field // takes a stage's links back to its start
	parameters    int
}

// The verdict on a descent has one part in verdictShare of the time, and verdictBatches of Adam's batches.
const verdictShare, verdictBatches = 10, 8

// leastGradients keeps the covariance of a few parameters from being mostly noise.
const leastGradients = 256

// descend sets up a descent, and runs a method on it.
func (t *trainer) descend(whole *prober, method func(*descent) error) error {
	d := &descent{trainer: t, descentState: &t.state.Descent, parameters: len(t.flow.Terms) * t.flow.TimeTerms(), whole: whole}
	d.prober = t.staged(d.whole)
	adjoint := d.prober.flow.Adjoint()
	for _, member := range d.prober.members {
		d.gradients, d.back = append(d.gradients, adjoint.Bind(member.theory)), append(d.back, member.theory.On().NewConfiguration())
	}
	if err := t.host.Fits(whole.team.Bytes() + 8*float64(d.parameters)*float64(4*d.parameters+passLength)); err != nil {
		return err
	}
	if d.Steps = max(d.Steps, d.prober.usualSteps()/2, d.prober.stages); d.Begun == nil {
		d.Begun = t.flow.Theta
	}
	if t.Method != params.Adam && t.Stages == 1 { // each step of Gauss-Newton has passed the verdict by itself
		return method(d)
	}
	t.reserve = t.Limit / verdictShare
	if err := method(d); err != nil && !errors.Is(err, errLate) {
		return err
	}
	return t.keepBetter(d.whole, d.Begun, verdictBatches*min(cmp.Or(t.Batch, adamBatch), adamBatch), d.Steps)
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

// draw returns dℓ/dθ and then ℓ, for fresh samples of the present flow.
func (d *descent) draw(key fields.Key, count int, pause pause) ([][]float64, error) {
	d.prober.flow.Theta = d.flow.Theta
	return d.prober.draw(key, count, d.Steps, d.parameters+1, func(m int, from, to float64, steps int, rows [][]float64) {
		member := d.prober.members[m]
		member.theory.On().Copy(d.back[m], member.U)
		d.gradients[m].BackOver(d.back[m], from, to, steps, rows)
	}, pause)
}

// collect adds fresh samples to Gradients, in pieces that a checkpoint keeps, until it has count.
func (d *descent) collect(count int) error {
	for have := d.Gradients.Count; have < count; have = d.Gradients.Count {
		piece := min(count-have, passLength)
		rows, err := d.draw(d.Key.For(fmt.Sprint("gradients ", d.Done, " ", have)), piece, func(fraction float64) error {
			return d.tick((float64(have) + fraction*float64(piece)) / float64(count))
		})
		if err != nil {
			return err
		}
		d.Gradients.add(rows)
	}
	return nil
}

// curvature factorises the covariance of dℓ/dθ plus damping times a metric.
//
// A change of c_i(t) that averages to zero hardly moves the final links at first order, so the covariance
// is nearly singular; but it does move them on the way. The metric measures that: it is the covariance
// for changes that are constant in t, applied at each t and integrated.
func (d *descent) curvature(damping float64) (root, error) {
	const exactNodes = 64                  // far more than the functions of time need
	const metricRidge, ridge = 1e-5, 1e-10 // the first damps dependent terms; the second only outweighs rounding
	a, k := d.Gradients.leading(d.parameters), d.flow.TimeTerms()
	nodes, weights := luscher.Quadrature(exactNodes)
	overlap := timeMoment(d.flow.Model, nodes, weights, 0)
	constant := 1 // how many of the first functions of time add up to 1
	if d.flow.Spline {
		constant = k
	}
	metric := mat.NewSymDense(len(d.flow.Terms), nil)
	for i := range d.flow.Terms {
		for j := range i + 1 {
			sum := 0.0
			for l := range constant * constant {
				sum += a.At(i*k+l/constant, j*k+l%constant)
			}
			metric.SetSym(i, j, sum)
		}
	}
	addRidge(metric, metricRidge)
	for x := range d.parameters {
		for y := range x + 1 {
			a.SetSym(x, y, a.At(x, y)+damping*metric.At(x/k, y/k)*overlap.At(x%k, y%k))
		}
	}
	addRidge(a, ridge)
	return newRoot(a)
}

// moved returns the flow's coefficients less a step.
func (d *descent) moved(step []float64) ([][]float64, error) {
	if !finite.All(step...) {
		return nil, errNotFinite
	}
	theta := d.flow.Clone().Theta
	for i, row := range theta {
		floats.Sub(row, step[i*len(row):][:len(row)])
	}
	return theta, nil
}

// staged returns the prober for the plan's stages, or for fewer if those are many or open.
//
// A flow fitted to n stages is right only at their n ends, and may swing between them. With as many stages as
// it has functions of time it cannot, and the variance of any longer ladder is that of this one, scaled.
func (t *trainer) staged(whole *prober) *prober {
	const many = 8
	stages := max(many, t.flow.TimeTerms())
	if t.Stages > 0 {
		stages = min(stages, t.Stages)
	}
	return whole.inStages(stages, t.Overrelax)
}

// share is the part of a flow's variance that another must stay under, to replace it. In stages,
// least squares is nearly the best there is, and a gain within the noise of a verdict is as likely a loss.
func (p *prober) share() float64 {
	if p.stages > 1 {
		return 0.9
	}
	return 1
}

// keepBetter goes back to the coefficients that the last method began with, unless the present ones give log w less
// variance on the same fresh samples. If the stages are open, they must do so in one and in many.
func (t *trainer) keepBetter(whole *prober, begun [][]float64, count, steps int) error {
	if reflect.DeepEqual(begun, t.flow.Theta) {
		return nil
	}
	t.host.Begin("comparing with the flow before")
	t.reserve = -overtime
	probers, key := []*prober{t.staged(whole)}, t.Key.For("verdict")
	if t.Stages == 0 {
		probers = append(probers, whole)
	}
	for _, p := range probers {
		before, err := p.variance(begun, key, count, steps, t.tick)
		after := before
		if err == nil {
			after, err = p.variance(t.flow.Theta, key, count, steps, t.tick)
		}
		if err != nil && !errors.Is(err, errLate) {
			return err
		}
		if err != nil || p.share()*before < after {
			t.flow.Theta, t.state.Theta, t.state.Methods = begun, begun, t.state.Methods[:max(len(t.state.Methods)-1, 0)]
			if err == nil {
				t.state.Variance = t.state.Growth * before
			}
			return nil
		}
	}
	return nil
}
