// Package reversekl trains coupling flows on their own samples: Adam on path
// gradients of the reverse Kullback-Leibler divergence.
package reversekl

import (
	"errors"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"latflow/coupling"
	"latflow/decomp/comm"
)

// Progress describes one iteration's batch.
type Progress struct {
	Iteration int // from 1
	Seconds   float64
	Done      float64 // the share of the schedule that has passed
	Beta      float64 // at which the batch was weighed; it lags while annealing
	Loss      float64 // ⟨S + log q⟩, at least -log Z
	Variance  float64 // of log w
	ESS       float64

	// State resumes after this iteration. It changes once the callback returns.
	State *State
}

// A Result is how training ended.
type Result struct {
	Model      *coupling.Model // the best so far
	State      *State
	Stopped    bool // by the callback or Options.Stop, with part of the schedule left
	Iterations int
	Seconds    float64
}

// The schedule, in shares of its length.
const (
	warmUp    = 0.02
	annealing = 0.15
	windows   = 40 // in which the loss is judged
)

const (
	perfect     = 1e-5 // a variance of log w that leaves nothing to gain
	gain        = 0.98 // a window must bring the variance under this share of the mark's
	clipping    = 3    // times the running mean of the gradient's norm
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
		p.Iteration, p.Seconds, p.Done, p.Beta, p.State = s.Iteration, s.Seconds, s.Done, strength*m.Theory.Beta, whole
		stopped = comm.Any(c, report != nil && report(p))
	}
	best := *m
	best.Parameters, best.TrainedBeta = slices.Clone(s.Kept), s.KeptStrength*m.Theory.Beta
	return Result{&best, whole, s.Done < 1, s.Iteration, s.Seconds}, nil
}

// advance moves along the schedule by one iteration, or as far as the clock demands.
func (s *state) advance(o Options, seconds float64) {
	step := s.Pace / float64(o.Iterations)
	s.Done += step
	s.Seconds = seconds
	if o.Limit > 0 {
		s.Done = max(s.Done, seconds/o.Limit.Seconds())
	}
	if s.Done > 1-step/2 {
		s.Done = 1
	}
}

// retreat skips a batch that was not finite. After two in a row it returns to
// the kept model, and halves the learning rate.
func (s *state) retreat() {
	if s.Failures++; s.Failures%2 == 0 {
		copy(s.Parameters, s.Kept)
		clear(s.Mean)
		s.Caution /= 2
		s.Window = score{}
	}
}

// judge keeps the parameters that end a window, unless its loss is clearly above
// the best. It hurries the schedule when neither loss nor variance has fallen for long.
func (s *state) judge(p Progress, o Options, patience int) {
	if s.Strength != 1 {
		copy(s.Kept, s.Parameters)
		s.KeptStrength = s.Strength
		return
	}
	if s.Iteration == 1 { // a model that starts at its own β is kept until another is as good
		s.Best = score{1, p.Loss, p.Variance}
	}
	s.Window = score{s.Window.Batches + 1, s.Window.Loss + p.Loss, s.Window.Variance + p.Variance}
	if float64(s.Window.Batches*windows) < float64(s.Iteration)/s.Done && s.Done < 1 {
		return
	}
	w := s.Window
	s.Window = score{}
	if s.Best.Batches == 0 || !w.above(s.Best, o.Batch) {
		copy(s.Kept, s.Parameters)
		s.KeptStrength = 1
		// Best only falls, or many small losses could add up.
		if s.Best.Batches == 0 || w.loss() < s.Best.loss() || w.variance() < s.Best.variance() {
			s.Best = w
		}
	}
	if s.Idle++; s.Mark.Batches == 0 || w.variance() < gain*s.Mark.variance() || s.Mark.above(w, o.Batch) {
		s.Mark, s.Idle = w, 0
	}
	hurry := patience > 0
	if hurry && s.Idle >= patience {
		s.Pace, s.Idle = 2*s.Pace, 0
	}
	if hurry && w.variance() < perfect {
		s.Done = 1
	}
}

// update takes a step of Adam with a clipped gradient. The rate warms up, and
// then falls along a cosine.
func (s *state) update(gradient []float64, rate float64) {
	const beta1, beta2, epsilon = 0.9, 0.99, 1e-8
	const normRate = 0.1 // the running mean of the norm spans about ten iterations
	norm, scale := floats.Norm(gradient, 2), 1.0
	if s.Norm == 0 {
		s.Norm = norm
	} else if norm > clipping*s.Norm {
		scale = clipping * s.Norm / norm
	}
	s.Norm += normRate * (scale*norm - s.Norm)
	s.Updates++
	rate *= s.Caution * min(1, s.Done/warmUp) * (1 + math.Cos(math.Pi*s.Done)) / 2
	rate /= 1 - math.Pow(beta1, float64(s.Updates))
	unbias := 1 / (1 - math.Pow(beta2, float64(s.Updates)))
	for i, g := range gradient {
		g *= scale
		s.Mean[i] += (1 - beta1) * (g - s.Mean[i])
		s.Square[i] += (1 - beta2) * (g*g - s.Square[i])
		s.Parameters[i] -= rate * s.Mean[i] / (math.Sqrt(unbias*s.Square[i]) + epsilon)
	}
}
