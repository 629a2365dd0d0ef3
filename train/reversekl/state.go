package reversekl

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"latflow/coupling"
	"latflow/internal/finite"
)

// A state of version 1 has no bases.
const stateVersion = 2

// A State is all that training has to remember. It is the same on every rank.
type State struct{ s state }

type state struct {
	Version   int
	Iteration int
	Seconds   float64
	Done      float64 // the share of the schedule that has passed
	Skipped   float64 // the part of that which the clock has cut out
	Pace      float64 // by which it is hurried
	Caution   float64 // multiplies the learning rate
	Failures  int     // batches in a row that were not finite

	Parameters, Mean, Square []float64 // and Adam's moments, by tensor and in its bases
	Grams, Bases             []float32 // see stepper
	Updates                  int
	Norm                     float64 // running mean of the gradient's norm
	Strength                 float64 // of the action, in the last batch

	Window, Best, Mark score // Mark is the last window that gained
	Idle               int   // windows since then
	Kept               []float64
	KeptStrength       float64
}

// A score sums the statistics of some batches.
type score struct {
	Batches        int
	Loss, Variance float64
}

func (s score) loss() float64     { return s.Loss / float64(s.Batches) }
func (s score) variance() float64 { return s.Variance / float64(s.Batches) }

// above reports whether s has a loss three standard errors above that of t. It
// takes the spread of t for both, so that a model gone wild cannot hide in its own.
func (s score) above(t score, batch int) bool {
	return s.loss()-t.loss() > 3*math.Sqrt(t.variance()*(1/float64(s.Batches)+1/float64(t.Batches))/float64(batch))
}

func newState(m *coupling.Model, strength float64) *State {
	return &State{state{
		Version: stateVersion, Pace: 1, Caution: 1, Strength: strength, KeptStrength: strength,
		Parameters: slices.Clone(m.Parameters), Kept: slices.Clone(m.Parameters),
		Mean: make([]float64, len(m.Parameters)), Square: make([]float64, len(m.Parameters)),
	}}
}

// MarshalBinary encodes the state, with a version.
func (s *State) MarshalBinary() ([]byte, error) {
	var buffer bytes.Buffer
	err := gob.NewEncoder(&buffer).Encode(&s.s)
	return buffer.Bytes(), err
}

// UnmarshalBinary reads and validates what MarshalBinary wrote.
func (s *State) UnmarshalBinary(data []byte) error {
	var read state
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&read); err != nil {
		return fmt.Errorf("the training state is damaged: %w", err)
	}
	if read.Version < 1 || read.Version > stateVersion {
		return fmt.Errorf("the training state has version %d, and this program reads up to %d", read.Version, stateVersion)
	}
	whole := finite.All(read.Seconds, read.Norm, read.Pace, read.Caution, read.Done, read.Strength, read.KeptStrength) &&
		min(read.Seconds, read.Norm, read.Pace-1, read.Caution, read.Done, read.KeptStrength) >= 0 && min(read.Iteration, read.Updates) >= 0
	for _, x := range [][]float64{read.Parameters, read.Mean, read.Square, read.Kept} {
		whole = whole && len(x) == len(read.Parameters) && finite.All(x...)
	}
	if !whole {
		return errors.New("the training state is damaged")
	}
	s.s, s.s.Version = read, stateVersion
	return nil
}

// advance moves along the schedule by one iteration, or as far as the clock demands.
func (s *state) advance(o Options, seconds float64) {
	step := s.Pace / float64(o.Iterations)
	s.Done += step
	s.Seconds = seconds
	if o.Limit > 0 {
		s.skipTo(seconds / o.Limit.Seconds())
	}
	if s.Done > 1-step/2 {
		s.Done = 1
	}
}

func (s *state) skipTo(done float64) {
	if done = min(1, done); done > s.Done {
		s.Done, s.Skipped = done, s.Skipped+done-s.Done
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
	const (
		windows = 40   // of the schedule, in which the loss is judged
		perfect = 1e-5 // a variance of log w that leaves nothing to gain
		gain    = 0.98 // a window must bring the variance under this share of the mark's
	)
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

// update takes a step with a clipped gradient, which it overwrites. The rate warms up, and
// then falls along a cosine.
func (s *state) update(steps *stepper, gradient []float64, rate, opened float64) {
	const warmUp = 0.02  // of the opening
	const clipping = 3   // times the running mean of the gradient's norm
	const normRate = 0.1 // that mean spans about ten iterations
	norm, scale := math.Sqrt(floats.Dot(gradient, gradient)), 1.0
	if s.Norm == 0 {
		s.Norm = norm
	} else if norm > clipping*s.Norm {
		scale = clipping * s.Norm / norm
		floats.Scale(scale, gradient)
	}
	s.Norm += normRate * (scale*norm - s.Norm)
	s.Updates++
	steps.step(s, gradient, rate*s.Caution*min(1, opened/warmUp)*(1+math.Cos(math.Pi*s.Done))/2)
}
