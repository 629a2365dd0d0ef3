package reversekl

import (
	"cmp"
	"errors"
	"time"

	"latflow/coupling"
	"latflow/internal/finite"
)

// Options direct a training. Zero fields take their defaults.
type Options struct {
	Size    []int // the lattice; see coupling.Model.TrainingSize
	Key     uint64
	Kernels string

	// Limit is the longest time, resumed parts included. The schedule is
	// compressed to fit. Zero means none.
	Limit time.Duration
	// Iterations is the schedule's length. Left out, training also ends early
	// when it stops gaining.
	Iterations   int
	Batch        int // samples per iteration, over all ranks and threads
	LearningRate float64

	// Stop, if not nil, is asked often, by several goroutines, whether to drop the present iteration and return.
	Stop func() bool

	// Resume continues from a state, given the same model and options, and changes it.
	Resume *State
}

// WithDefaults fills in Iterations, Batch and LearningRate.
func (o Options) WithDefaults(m *coupling.Model) Options {
	var d Options
	switch m.Architecture.Name {
	case coupling.Sweep:
		d = Options{Iterations: 1500, Batch: 32, LearningRate: 5e-3}
		if m.Theory.Group.N == 1 { // its tail is long, and cheap
			d = Options{Iterations: 3000, Batch: 32, LearningRate: 1e-2}
		}
	case coupling.Stripes:
		d = Options{Iterations: 4000, Batch: 32, LearningRate: 5e-4}
	case coupling.Affine:
		d = Options{Iterations: 8000, Batch: 16, LearningRate: 3e-3}
	case coupling.Fourier:
		d = Options{Iterations: 8000, Batch: 16, LearningRate: 5e-3}
	default:
		d = Options{Iterations: 3000, Batch: 256, LearningRate: 1e-2}
		if n := m.Theory.Group.N; n > 12 { // the action feels each parameter N² times
			d = Options{Iterations: 500, Batch: 32, LearningRate: 0.1 / float64(n)}
		}
	}
	o.Iterations, o.Batch, o.LearningRate = cmp.Or(o.Iterations, d.Iterations), cmp.Or(o.Batch, d.Batch), cmp.Or(o.LearningRate, d.LearningRate)
	return o
}

// patience is the number of windows without a gain after which the schedule's
// pace doubles, or 0 for never. The loss of φ⁴ falls slowly, under much noise.
func (o Options) patience(m *coupling.Model) int {
	switch {
	case o.Iterations > 0:
		return 0
	case m.Theory.Kind == coupling.Phi4:
		return 10
	}
	return 4
}

func (o Options) validate(m *coupling.Model) error {
	switch {
	case o.Iterations < 1 || o.Limit < 0:
		return errors.New("training needs a positive number of iterations, and time")
	case o.Batch < 2 || o.Batch > 1<<20:
		return errors.New("a batch has from 2 to 2^20 samples")
	case !finite.All(o.LearningRate) || o.LearningRate <= 0:
		return errors.New("the learning rate must be positive")
	case o.Resume != nil && len(o.Resume.s.Parameters) != len(m.Parameters):
		return errors.New("the training state belongs to another model")
	}
	return nil
}
