// Package exact computes the answers that are known in closed form: gauge
// theory with the Wilson action on a 2D torus or cylinder, one matrix, and the free scalar field.
package exact

import (
	"errors"
	"fmt"

	"latflow/params"
)

var (
	// ErrUnknown means that the theory has no exact solution here.
	ErrUnknown = errors.New("exact answers exist only for the Wilson action in 2D, for one matrix and for phi4 at lambda = 0")

	// errTooCostly means that a sum or a quadrature did not converge within the work allowed, a few seconds.
	errTooCostly = errors.New("the exact answers take too long to converge at this N and beta")
)

// Answers are a theory's exact values.
type Answers struct {
	LogZ   float64
	Values map[string]float64 // by observable, such as "plaquette" or "corr_0"
	// Effort is the share of the work allowed that they have taken.
	Effort float64
}

// ForJob returns the answers for a job's theory, lattice and Wilson loops, or
// ErrUnknown.
func ForJob(job *params.Job) (Answers, error) {
	switch t := job.Theory; {
	case t.Kind == params.Gauge && t.PlaquetteOnly() && job.Lattice.Dim() == 2:
		if job.Shape().Open {
			return Cylinder(t.Group, t.Beta, job.Lattice.Size, job.Measure)
		}
		return Torus(t.Group, t.Beta, job.Lattice.Size, job.Measure.WilsonLoops)
	case t.Kind == params.Matrix:
		return OneMatrix(t.Group, t.Beta, t.Coefficients)
	case t.Kind == params.Phi4 && t.Lambda == 0:
		return FreeField(t.M2, job.Lattice.Size)
	}
	return Answers{}, ErrUnknown
}

// volumeOf returns the number of sites of a valid lattice.
func volumeOf(size []int) (int, error) {
	lattice := params.Lattice{Size: size}
	if !lattice.Within(params.MaxVolume) {
		return 0, fmt.Errorf("lattice %v needs extents from 2 up and at most 2^32 sites", size)
	}
	return lattice.Volume(), nil
}
