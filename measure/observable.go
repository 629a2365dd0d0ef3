package measure

import (
	"latflow/action"
	"latflow/action/program"
	"latflow/params"
)

// An Observable is measured on some of an ensemble's configurations, and fills a table of its own.
// What is measured on every step, as a row of the history, is a Meter.
type Observable struct {
	// Table is the name of its file, and Columns are those that follow the index.
	Table   string
	Columns []string
	// Drawn says that it looks at what each step drew, which for a flow is the proposal, and not at what the chain kept.
	Drawn bool
	// Due reports whether it is measured on the row of an index.
	Due func(index int, pace Pace) bool
	// Bind sets it up on a space.
	Bind func(space *action.Space) Probe
	// Choose, if not nil, picks one setting for the whole ensemble, from what the probes find without one on the first step that is Ready.
	Choose func(first [][][]float64) float64
	Ready  func(index int, pace Pace) bool
}

// A Probe returns an observable's rows for each sample of U. The setting is 0 until one is chosen.
// It gives up, and returns nil, as soon as the collective function stop is true.
type Probe func(U action.Field, setting float64, stop func() bool) [][][]float64

// sumsOf is the probe whose one row holds the outputs of a program.
func sumsOf(space *action.Space, outputs int, p *program.Program) Probe {
	return func(U action.Field, _ float64, _ func() bool) (rows [][][]float64) {
		sums, n := space.Run(p, action.Call{Fields: action.Fields{U}}), space.Samples()
		for s := range n {
			row := make([]float64, outputs)
			for i := range row {
				row[i] = sums[i*n+s]
			}
			rows = append(rows, [][]float64{row})
		}
		return rows
	}
}

// Pace says how a sampler makes its rows.
type Pace struct {
	// Chains is the number of rows of one step, and Together the number that are best measured at once.
	Chains, Together int
	// Forces is a low estimate of the cost of a row, in forces of the action.
	Forces int
	// Rough says that the chains began with a hot start, Discarded steps before their first row.
	Rough     bool
	Discarded int
}

// Every counts a chain's steps from 0, and reports whether an index is of every k-th.
func (p Pace) Every(k, index int) bool { return index/p.Chains%k == 0 }

// Observables lists those that a [measure] section asks for. The theory is nil if it is not known, as for files.
func Observables(shape params.Shape, theory *params.Theory, section params.Measure) (list []Observable) {
	for _, d := range Descriptions() {
		if d.plan == nil {
			continue
		}
		if o := d.plan(shape, theory, section); o != nil {
			list = append(list, *o)
		}
	}
	return list
}
