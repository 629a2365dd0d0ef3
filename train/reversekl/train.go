// Package reversekl trains coupling flows on their own samples: Adam on path
// gradients of the reverse Kullback-Leibler divergence.
package reversekl

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"latflow/coupling"
	"latflow/decomp/comm"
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

// WithDefaults fills in Iterations, Batch and LearningRate. The first two trade time for ESS. A higher rate
// learns sooner but is less stable, so it is low for deep networks and high for small tables.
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
		if n := m.Theory.Group.N; n > coupling.LargeN { // the action feels each parameter N² times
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

// Progress describes one iteration's batch.
type Progress struct {
	Iteration int     // from 1
	Done      float64 // the share of the schedule that has passed
	Loss      float64 // ⟨S + log q⟩, at least -log Z
	Variance  float64 // of log w
	ESS       float64

	// State resumes after this iteration. It changes once the callback returns.
	State *State
}

// A Result is how training ended.
type Result struct {
	Model   *coupling.Model // the best so far
	State   *State
	Stopped bool // by the callback or Options.Stop, with part of the schedule left
}

const (
	annealing   = 0.15 // the share of the schedule in which the action reaches its full strength
	maxFailures = 20
	overtime    = time.Second // that the last iteration has past the limit, before it is dropped
)

// Train improves on a model, which it leaves unchanged. After each iteration it
// calls report, if not nil, on the calling goroutine; true from any rank stops all.
// Collective: every rank passes the same model and options, and gets the same result.
func Train(c comm.Comm, threads int, m *coupling.Model, o Options, report func(Progress) (stop bool)) (Result, error) {
	begin, patience := time.Now(), o.patience(m)
	o = o.WithDefaults(m)
	var workers *team
	err := o.validate(m)
	if err == nil {
		workers, err = newTeam(c, threads, m, o)
	}
	if err := comm.Agree(c, err); err != nil {
		return Result{}, err
	}
	start := 1.0 // the strength of the action that the model suits
	if m.Theory.Kind != coupling.Phi4 && m.Theory.Beta > 0 {
		start = m.TrainedBeta / m.Theory.Beta
	}
	whole := o.Resume
	if whole == nil {
		whole = newState(m, start)
	}
	s := &whole.s
	earlier, stopped := s.Seconds, false
	late := func() bool { return o.Limit > 0 && earlier+time.Since(begin).Seconds() > (o.Limit+overtime).Seconds() }
	giveUp := func() bool { return o.Stop != nil && o.Stop() || late() }
	for s.Done < 1 && !stopped {
		strength := 1 + (start-1)*max(0, 1-(s.Done+1/float64(o.Iterations))/annealing)
		p, gradient, complete := workers.run(s.Parameters, s.Iteration, strength, giveUp)
		if !complete {
			if s.Seconds = comm.Max(c, earlier+time.Since(begin).Seconds()); comm.Any(c, late()) {
				s.Done = 1
			}
			break
		}
		s.Iteration++
		s.advance(o, comm.Max(c, earlier+time.Since(begin).Seconds()))
		if gradient == nil {
			if s.retreat(); s.Failures >= maxFailures {
				return Result{}, errors.New("training gives only values that are not finite")
			}
			continue
		}
		s.Failures, s.Strength = 0, strength
		s.judge(p, o, patience)
		s.update(gradient, o.LearningRate)
		p.Iteration, p.Done, p.State = s.Iteration, s.Done, whole
		stopped = comm.Any(c, report != nil && report(p))
	}
	best := *m
	best.Parameters, best.TrainedBeta = slices.Clone(s.Kept), s.KeptStrength*m.Theory.Beta
	return Result{&best, whole, s.Done < 1}, nil
}
