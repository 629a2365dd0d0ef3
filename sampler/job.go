package sampler

import (
	"slices"

	"latflow/decomp"
	"latflow/fields"
	"latflow/measure"
	"latflow/params"
)

// What every method derives from its job: random numbers, small lattices and a pace.

// Key is the root of a job's random numbers. Runs that differ in their theory or lattice are independent.
func Key(job *params.Job) fields.Key {
	key := fields.NewKey(job.Seed.Value).For(job.Theory.String()).For(decomp.NewLattice(job.Lattice.Size...).String())
	if job.Shape().Open {
		return key.For(string(params.Open))
	}
	return key
}

// Shrunk is the shape of a job's configurations with no extent above the given one.
func Shrunk(job *params.Job, extent int) params.Shape {
	shape := job.Shape()
	shape.Size = slices.Clone(shape.Size)
	for mu := range shape.Size {
		shape.Size[mu] = min(shape.Size[mu], extent)
	}
	return shape
}

// ByDims picks the value for the dimensions of a job's lattice.
func ByDims(job *params.Job, in2D, in3D, in4D int) int {
	return []int{2: in2D, 3: in3D, 4: in4D}[job.Theory.Dims]
}

// Low estimates of costs, in forces of the action.
const (
	measuringForces  = 1
	metropolisForces = 3
	// HeatbathForces is a heatbath sweep. One of overrelaxation is one force.
	HeatbathForces = 3
	// FlowStepForces is a step of a continuous flow, which takes at least two forces and two Laplacians.
	FlowStepForces = 4
)

// together is the number of successive samples that fill the lanes and threads, where there are no chains.
const together = 32

// NewPace is that of a job whose rows each take so many forces beside their measurement, and that may come from chains.
func NewPace(job *params.Job, forces int, chains bool) measure.Pace {
	pace := measure.Pace{Chains: job.Sample.Chains, Together: together, Forces: measuringForces + forces,
		Rough: job.Sample.Start == params.Hot, Discarded: job.Sample.Thermalize.Value}
	if chains {
		pace.Together = pace.Chains
	}
	return pace
}
