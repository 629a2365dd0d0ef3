package train

import (
	"cmp"
	"fmt"
	"math"

	"latflow/params"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/floats"
)

// Adam's defaults.
const adamIterations, adamBatch, adamRate = 200, 64, 0.04

// adam minimises the mean of ℓ = -log w, which is the Kullback-Leibler divergence of the target from the
// model, up to log Z. In Theta the loss has narrow valleys, so Adam works in coordinates in which the first
// gradients are white: a unit step in any of them changes log w on the training lattice by about 1.
// The learning rate falls to zero along a cosine.
func (t *trainer) adam(p *prober) error { return t.descend(p, (*descent).adam) }

func (d *descent) adam() error {
	const (
		damping              = 0.01      // of the curvature that gives the coordinates
		memory, squareMemory = 0.8, 0.99 // longer ones average more noise away, and lag more
		whiteningSamples     = 4         // for each parameter
		checkEvery           = 25        // iterations between checks of the steps, which cost samples
	)
	d.host.Begin("Adam, finding its coordinates")
	// The mean gradient is a small difference of large integrals over each function of time.
	d.Steps = max(d.Steps, d.flow.TimeTerms())
	if err := d.collect(max(whiteningSamples*d.parameters, leastGradients)); err != nil {
		return err
	}
	white, err := d.curvature(damping)
	if err != nil {
		return err
	}
	if d.Mean == nil {
		d.Mean, d.Square = make([]float64, d.parameters), make([]float64, d.parameters)
	}
	d.host.Begin("Adam")
	for total := float64(cmp.Or(d.Iterations, adamIterations)); float64(d.Done) < total; {
		if d.Done%checkEvery == 0 {
			if err := d.checkSteps(float64(d.Done) / total); err != nil {
				return err
			}
		}
		done := float64(d.Done)
		rows, err := d.draw(d.Key.For(fmt.Sprint("adam ", d.Done)), cmp.Or(d.Batch, adamBatch),
			func(fraction float64) error { return d.tick((done + fraction) / total) })
		if err != nil {
			return err
		}
		step, losses := make([]float64, d.parameters), make([]float64, len(rows))
		for s, row := range rows {
			floats.AddScaled(step, 1/float64(len(rows)), row[:d.parameters])
			losses[s] = row[d.parameters]
		}
		white.divide(blas.Trans, step)
		rate := cmp.Or(d.LearningRate, adamRate) * (1 + math.Cos(math.Pi*done/total)) / 2
		// White gradients have the noise 1/√batch. Where they are far below that, steps should be small too.
		floor := 0.5 / math.Sqrt(float64(len(rows)))
		meanBias, squareBias := 1-math.Pow(memory, done+1), 1-math.Pow(squareMemory, done+1)
		for i, g := range step {
			d.Mean[i] += (1 - memory) * (g - d.Mean[i])
			d.Square[i] += (1 - squareMemory) * (g*g - d.Square[i])
			step[i] = rate * d.Mean[i] / meanBias / (math.Sqrt(d.Square[i]/squareBias) + floor)
		}
		white.divide(blas.NoTrans, step)
		theta, err := d.moved(step)
		if err != nil {
			return fmt.Errorf("%w; lower the learning rate", err)
		}
		d.commit(theta, params.Adam)
		d.Done++
		mean, variance := moments(losses)
		if err := d.log(d.state.Growth*mean, variance); err != nil {
			return err
		}
	}
	return nil
}
