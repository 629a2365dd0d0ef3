package coupling

import (
	"math"

	"latflow/params"
)

// A Theory is the distribution that a model aims at, on any lattice.
type Theory = params.Theory

// The kinds of theory.
const (
	Gauge  = params.Gauge
	Phi4   = params.Phi4
	Matrix = params.Matrix
)

// The limits of a model, besides those of a job.
const (
	maxParameters = 1 << 25
	maxVolume     = 1 << 20
	maxTail       = 512
)

// tail is the number of plaquettes over which a sweep feels the torus close. A
// loop around k plaquettes has ⟨tr W⟩ = N uᵏ, and once that is negligible it is as good
// as Haar. The plaquette u is bounded by its two expansions in β.
func tail(t Theory) int {
	const (
		negligible = 0.03
		strong     = 1.2 // at strong coupling u is β/N² for SU(2), and half that for other groups
	)
	n := float64(t.Group.N)
	u := min(t.Beta/(strong*n*n), math.Exp(-float64(t.Group.Generators())/(2*t.Beta)))
	return int(min(maxTail, max(1, math.Ceil(math.Log(negligible/n)/math.Log(u)))))
}
