package anneal

import (
	"gonum.org/v1/gonum/floats"

	"latflow/action"
	"latflow/fields"
	"latflow/sampler"
)

// A ladder leads from one coupling to another in equal stages.
type ladder struct {
	action.Path
	Stages int
}

// Time is the flow's time after k stages.
func (l ladder) Time(k int) float64 { return float64(k) / float64(l.Stages) }

// Beta is the coupling after k stages.
func (l ladder) Beta(k int) float64 { return l.At(l.Time(k)).Beta }

// maxMarks bounds the number of columns that the stages take in a history.
const maxMarks = 100

// Marks lists the numbers of stages after which the weight is recorded: all, or evenly spaced ones with the last.
func (l ladder) Marks() (marks []int) {
	count := min(l.Stages, maxMarks)
	for i := range count {
		marks = append(marks, (i+1)*l.Stages/count)
	}
	return marks
}

// A segment flows U between two times, after a heatbath sweep if it is given a draw for one. It returns
// log det - ΔS of the flow for each sample, or nil for 0. Both use its theory's present coupling.
type segment func(U action.Field, from, to float64, heatbath *fields.Draw) []float64

// A transporter takes U from one time to another, and returns the change of log q for each sample.
type transporter func(U action.Field, from, to float64) []float64

// flowSegment is the segment of a continuous flow or, with nil, of none. Without sweeps, it takes no draw.
func flowSegment(theory *action.PathTheory, transport transporter, sweeps bool) segment {
	var sweep func(action.Field, fields.Draw)
	if sweeps {
		sweep = theory.Heatbath()
	}
	gain := make([]float64, theory.On().Samples())
	return func(U action.Field, from, to float64, heatbath *fields.Draw) []float64 {
		if heatbath != nil {
			sweep(U, *heatbath)
		}
		if transport == nil {
			return nil
		}
		copy(gain, theory.Action(U))
		floats.Sub(gain, transport(U, from, to))
		floats.Sub(gain, theory.Action(U))
		return gain
	}
}

// eulerSegment is the segment of one Euler sweep, whose size depends on the two times.
//
// It shares its staples with the heatbath, and so costs little. In 2D it follows the heatbath instead:
// there the rest of a sweep would undo most of what the first links have gained.
func eulerSegment(theory *action.PathTheory, steps int, size func(from, to float64) float64) segment {
	euler := theory.Euler(steps)
	var ahead func(action.Field, fields.Draw)
	if theory.On().Lattice().Dims == 2 {
		ahead = theory.Heatbath()
	}
	return func(U action.Field, from, to float64, heatbath *fields.Draw) []float64 {
		if heatbath != nil && ahead != nil {
			ahead(U, *heatbath)
			heatbath = nil
		}
		return euler.Sweep(U, size(from, to), heatbath)
	}
}

// A climber takes the configurations of one Backend up a ladder.
//
// A stage is overrelaxation and heatbath sweeps, a flow segment, and a step in β. The first has no sweeps. Sweeps
// keep exp(-S) and so leave the weight alone; a segment adds log det - ΔS to log w, and the step -Δβ S/β.
type climber struct {
	ladder
	theory      *action.PathTheory
	segment     segment
	overrelax   func(action.Field)
	reflections int
}

// newClimber takes the theory of the segment, whose coupling it changes, and the overrelaxation sweeps of a stage.
func newClimber(ladder ladder, theory *action.PathTheory, segment segment, overrelax int) *climber {
	c := &climber{ladder: ladder, theory: theory, segment: segment, reflections: overrelax}
	if ladder.Stages > 1 {
		c.overrelax = theory.Overrelax()
	}
	return c
}

// The two parts of a stage's log weight, in the rows of Climb.
const (
	byFlow = iota
	byStep
	parts
)

// Climb takes stage k, counted from 0, and adds the parts of its log weight to the rows. It sets the draw's step.
func (c *climber) Climb(U action.Field, k int, draw fields.Draw, rows [][]float64) {
	var heatbath *fields.Draw
	if k > 0 {
		for range c.reflections {
			c.overrelax(U)
		}
		if k%sampler.UnitarizeEvery == 0 || c.reflections > sampler.UnitarizeEvery {
			c.theory.On().Unitarize(U)
		}
		draw.Step, heatbath = k, &draw
	}
	c.advance(U, k, heatbath, rows, byFlow, byStep)
}

// advance is the segment and the step of stage k. It adds their log weights to the given columns.
func (c *climber) advance(U action.Field, k int, heatbath *fields.Draw, rows [][]float64, ofFlow, ofStep int) {
	c.theory.MoveTo(c.Time(k))
	for s, gain := range c.segment(U, c.Time(k), c.Time(k+1), heatbath) {
		rows[s][ofFlow] += gain
	}
	for s, S := range c.theory.Change(U, c.Time(k), c.Time(k+1)) {
		rows[s][ofStep] -= S
	}
}
