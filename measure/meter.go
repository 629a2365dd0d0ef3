package measure

import (
	"slices"

	"latflow/action"
	"latflow/params"
)

// A Meter measures the configurations of one Backend.
type Meter interface {
	Names() []string
	// Measure writes the values of sample s to the start of rows[s].
	Measure(U action.Field, rows [][]float64)
}

// NewMeter returns the meter of a space's history. Only links have Wilson loops.
func NewMeter(space *action.Space, wilsonLoops []params.Loop) Meter {
	if space.HasLinks() {
		return newGaugeMeter(space, wilsonLoops)
	}
	return newScalarMeter(space)
}

// Values returns what a meter measures, by sample of its space.
func Values(m Meter, space *action.Space, U action.Field) [][]float64 {
	width := len(m.Names())
	rows := slices.Collect(slices.Chunk(make([]float64, space.Samples()*width), width))
	m.Measure(U, rows)
	return rows
}
