// Package reversekl trains coupling flows on their own samples: Adam, in bases that it learns, on path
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
	"latflow/internal/kernel/conv"
	"latflow/internal/must"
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
	r := recipeOf(m)
	o.Iterations, o.Batch, o.LearningRate = cmp.Or(o.Iterations, r.iterations), cmp.Or(o.Batch, r.batch), cmp.Or(o.LearningRate, r.rate)
	return o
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
	// Share is that of the schedule's iterations for which Options.Limit left time.
	Share float64
	// Variance is that of log w, as the best model trained.
	Variance float64
}

const (
	annealing   = 0.15 // the share of the opening in which the action reaches its full strength
	maxFailures = 20
	overtime    = time.Second // that the last iteration has past the limit, before it is dropped
)

// Train improves on a model, which it leaves unchanged. After each iteration it
// calls report, if not nil, on the calling goroutine; true from any rank stops all.
// Collective: every rank passes the same model and options, and gets the same result.
func Train(c comm.Comm, threads int, m *coupling.Model, o Options, report func(Progress) (stop bool)) (Result, error) {
	begin, r := time.Now(), recipeOf(m)
	if o.Iterations > 0 {
		r.patience = 0
	}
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
	steps := newStepper(m, s, threads, must.Have(conv.Choose(o.Kernels)))
	earlier, stopped := s.Seconds, false
	late := func() bool { return o.Limit > 0 && earlier+time.Since(begin).Seconds() > (o.Limit+overtime).Seconds() }
	giveUp := func() bool { return o.Stop != nil && o.Stop() || late() }
	for s.Done < 1 && !stopped {
		opened := r.opened(s.Done+1/float64(o.Iterations), s.Iteration+1)
		strength := 1 + (start-1)*max(0, 1-opened/annealing)
		p, gradient, complete := workers.run(s.Parameters, s.Iteration, strength, giveUp)
		if !complete {
			if s.Seconds = comm.Max(c, earlier+time.Since(begin).Seconds()); comm.Any(c, late()) {
				s.skipTo(1)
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
		s.judge(p, o, r.patience)
		s.update(steps, gradient, o.LearningRate, opened)
		p.Iteration, p.Done, p.State = s.Iteration, s.Done, whole
		stopped = comm.Any(c, report != nil && report(p))
	}
	best := *m
	best.Parameters, best.TrainedBeta = slices.Clone(s.Kept), s.KeptStrength*m.Theory.Beta
	return Result{&best, whole, s.Done < 1, 1 - s.Skipped, s.Best.variance()}, nil
}
