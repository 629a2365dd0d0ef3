package measure

import "math"

// A Flux is one unit of Σ arg det P / 2π through the planes of two axes. Above 2D, a U(N) field has a whole number of
// them through each plane, which only monopoles can change.
type Flux struct {
	// Dims is the dimension of the lattice, and Temporal says that one of the two axes is time.
	Dims     int
	Temporal bool
	// Angle is that of a plaquette in the uniform field.
	Angle float64
}

// FluxColumn names the column of checks.csv that holds the flux through the planes of the axes mu and nu.
func FluxColumn(dims, mu, nu int) string {
	axes := "xyz"[:dims-1] + "t"
	return "flux_" + axes[mu:mu+1] + axes[nu:nu+1]
}

func (f Flux) planes() int        { return f.Dims * (f.Dims - 1) / 2 }
func (f Flux) spatialPlanes() int { return f.planes() - (f.Dims - 1) }

// onLoop is the effect on a loop of the given area, averaged over some orientations, of which one has the flux.
func (f Flux) onLoop(area, orientations int) float64 {
	return (1 - math.Cos(float64(area)*f.Angle)) / float64(orientations)
}

func onlyIf(condition bool, effect float64) float64 {
	if condition {
		return effect
	}
	return 0
}

// ruledByFlux is the effect on a result of the Wilson flow, which leaves little but the flux.
func ruledByFlux(string, Flux) float64 { return 1 }
