// Package measure has the observables: how each is measured on a configuration, and what derives from its columns.
//
// An observable has a file of its own, and is listed in Descriptions. Package analysis judges the results, and knows
// them by their Traits.
package measure

import (
	"strings"

	"latflow/params"
)

// Descriptions lists all observables, in the order of a summary.
func Descriptions() []Description {
	return []Description{describeGauge(), describeWilsonFlow(), describeScalar(), describeChecks()}
}

// A Description is all that is known of an observable without a job, so that a stored folder is enough to analyse it.
type Description struct {
	// Results are its columns in the history, and what derives from them or from its own table.
	Results []Traits
	// Watched names the columns that show a transient.
	Watched []string

	// plan returns nil unless a job wants the observable's own table. It is nil for those that a Meter takes.
	plan func(shape params.Shape, theory *params.Theory, section params.Measure) *Observable
	// derive adds the results that are no columns of the history, as far as the ensemble has their sources.
	derive func(q Quantities, e *Ensemble) error
}

// Traits say how a result is judged and shown. Those of an ordinary one are all zero.
type Traits struct {
	// Name, if it ends in "_", stands for a family: all results that begin with it.
	Name string
	// Odd says that a symmetry of the action changes its sign. So it is exactly 0, and may stick to one sign
	// without harm to the other results.
	Odd bool
	// Identity says that it is exactly 1, and tests the sampler. Runs are not compared by it.
	Identity bool
	// Topological says that it is a function of the charge Q.
	Topological bool
	// FluxEffect, if not nil, is the part of the named result that one unit of a flux takes away.
	FluxEffect func(name string, f Flux) float64

	// Chief puts it in the table of a scan, and History has the report draw its steps, which may be Whole numbers.
	Chief, History, Whole bool
	// Minor says that it gets no plot of its own when runs are set side by side.
	Minor bool
	// Plot, if not nil, draws a family against the number that ends its names.
	Plot *Plot
}

// A Plot names a figure and its axes.
type Plot struct {
	Name, Caption, X, Y string
	Logarithmic         bool
}

// Results lists the traits of all results, in the order of a summary.
func Results() (all []Traits) {
	for _, d := range Descriptions() {
		all = append(all, d.Results...)
	}
	return all
}

// TraitsOf finds the traits of a result. A column that no observable describes is an ordinary one.
func TraitsOf(name string) Traits {
	for _, t := range Results() {
		if name == t.Name || strings.HasSuffix(t.Name, "_") && strings.HasPrefix(name, t.Name) {
			return t
		}
	}
	return Traits{}
}
