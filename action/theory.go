package action

import (
	"latflow/action/program"
	"latflow/fields"
	"latflow/params"
)

// A Term is one part of an action, on the configurations of one Backend.
type Term interface {
	// On is the space of the configurations.
	On() *Space
	// Action is the term's value for each sample. The next call to the Backend overwrites it.
	Action(U Field) []float64
	// Force is P ← keep·P + h ∂S. If keep is 0, P may hold anything.
	Force(U, P Field, keep, h float64)
}

// A Theory is a whole action S, the sum of its terms.
type Theory interface {
	Term
	// Metropolis sets up local updates.
	Metropolis() MetropolisSweep
}

// A MetropolisSweep proposes a few changes of the given width to each variable
// of U, and returns the fraction that each sample accepted.
type MetropolisSweep func(U Field, width float64, draw fields.Draw) (accepted []float64)

// A Stapled theory depends on each link only through its product with a staple, so that the link can be drawn exactly.
type Stapled interface {
	Theory
	Heatbath() func(U Field, draw fields.Draw)
	Overrelax() func(U Field)
}

// A Runnable theory has what a job needs beside the action: first configurations, and a check of its chains.
type Runnable interface {
	Theory
	// Cold sets up an ordered configuration, and Hot a random one.
	Cold() Start
	Hot() Start
	// Disordered sets up a start that lies far on the disordered side of any transition, and yet forms
	// neither domains nor flux. A gauge theory takes its plaquette in equilibrium.
	Disordered(plaquette float64) Start
	// SchwingerDyson describes the two sides of that identity.
	SchwingerDyson(p *program.Builder)
}

// Bind sets up a job's theory on a lattice. It is the one place that chooses among them.
func Bind(t params.Theory, s *Space) Runnable {
	if t.Kind == params.Phi4 {
		return Phi4Of(t).Bind(s)
	}
	return GaugeOf(t).Bind(s)
}

// Integration by parts gives the Schwinger-Dyson identity ⟨∂S·∂S⟩ = ⟨ΔS⟩, for any action and lattice.
// A theory describes its two sides as these outputs of a program on a configuration.
const (
	SquaredForce = iota
	Laplacian
)
