package action

import "latflow/fields"

// A Theory is an action S on the configurations of one Backend.
type Theory interface {
	// On is the space of the configurations.
	On() *Space
	// Action is S for each sample. The next call to the Backend overwrites it.
	Action(U Field) []float64
	// Force is P ← keep·P + h ∂S. If keep is 0, P may hold anything.
	Force(U, P Field, keep, h float64)
	// Metropolis sets up local updates.
	Metropolis() MetropolisSweep
}

// A MetropolisSweep proposes a few changes of the given width to each variable
// of U, and returns the fraction that each sample accepted.
type MetropolisSweep func(U Field, width float64, draw fields.Draw) (accepted []float64)
