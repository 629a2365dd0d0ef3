package reversekl

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"math"
	"slices"

	"latflow/coupling"
	"latflow/internal/finite"
)

const stateVersion = 1

// A State is all that training has to remember. It is the same on every rank.
type State struct{ s state }

type state struct {
	Version   int
	Iteration int
	Seconds   float64
	Done      float64 // the share of the schedule that has passed
	Pace      float64 // by which it is hurried
	Caution   float64 // multiplies the learning rate
	Failures  int     // batches in a row that were not finite

	Parameters, Mean, Square []float64 // and Adam's moments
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
	if read.Version != stateVersion {
		return fmt.Errorf("the training state has version %d, and this program reads %d", read.Version, stateVersion)
	}
	whole := finite.All(read.Seconds, read.Norm, read.Pace, read.Caution, read.Done, read.Strength, read.KeptStrength) &&
		min(read.Seconds, read.Norm, read.Pace-1, read.Caution, read.Done, read.KeptStrength) >= 0 && min(read.Iteration, read.Updates) >= 0
	for _, x := range [][]float64{read.Parameters, read.Mean, read.Square, read.Kept} {
		whole = whole && len(x) == len(read.Parameters) && finite.All(x...)
	}
	if !whole {
		return errors.New("the training state is damaged")
	}
	s.s = read
	return nil
}
