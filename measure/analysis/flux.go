package analysis

import (
	"cmp"
	"math"

	"latflow/measure"
	"latflow/measure/stats"
	"latflow/params"
)

// At weak coupling a U(N) field has no monopoles, and a chain keeps the number n of flux through each plane that it starts with.

// orderedPlaquette is the plaquette below which monopoles abound, so that the flux is neither whole nor slow.
const orderedPlaquette = 0.5

// A slowFlux is one that changed too rarely for the run's errors to include it.
type slowFlux struct {
	measure.Flux
	name string
	// doubt is how far the run's ⟨n²⟩ may be from the true one.
	doubt float64
}

// uniformFlux gives the angle of a plaquette in the uniform field of one unit of flux, and the ⟨n²⟩ that follows from its action.
// It reports whether the run's links are ordered enough for that.
func (s *Summary) uniformFlux(mu, nu int, plaquette float64) (angle, square float64, ordered bool) {
	group, err := params.ParseGroup(s.Group)
	if err != nil || !(plaquette > orderedPlaquette) {
		return 0, 0, false
	}
	// Files may not state their coupling. The Wilson action has 1 - plaquette ≈ generators / Dβ.
	beta := cmp.Or(s.Beta, float64(group.Generators())/(float64(len(s.Size))*(1-plaquette)))
	// The action of n units is n² times that of one, and fluctuations lower its stiffness about like the plaquette.
	angle = 2 * math.Pi / float64(group.N*s.Size[mu]*s.Size[nu])
	action := beta * plaquette * float64(params.Lattice{Size: s.Size}.Volume()) * angle * angle / 2
	// ⟨n²⟩ is about 2 exp(-action) where that is small, and 1/(2 action) where it is large.
	return angle, min(2*math.Exp(-action), 1) / min(2*action, 1), true
}

func (s *Summary) slowFluxes(checks measure.Chains, plaquette float64) (slow []slowFlux) {
	for nu := range s.Size {
		for mu := range nu {
			name := measure.FluxColumn(len(s.Size), mu, nu)
			flux := checks.Series(name).Map(math.Round)
			changes, _ := tunnellings(flux)
			angle, expected, ordered := s.uniformFlux(mu, nu, plaquette)
			if !ordered || flux.Len() == 0 || changes >= minTunnellings || visitsBriefly(flux, changes) {
				continue
			}
			seen := flux.Map(func(n float64) float64 { return n * n }).Average()
			unit := measure.Flux{Dims: len(s.Size), Temporal: nu == len(s.Size)-1, Angle: angle}
			slow = append(slow, slowFlux{unit, name, max(seen, expected) / math.Sqrt(float64(1+changes))})
		}
	}
	return slow
}

// hasOneSector says that a 2D run has kept Q = 0, and that the other sectors have too little weight to be met even once.
func (s *Summary) hasOneSector(q quantities) bool {
	if len(s.Size) != 2 || s.Beta == 0 || q[measure.Plaquette] == nil || q[measure.ChargeSquared].estimate.Mean != 0 {
		return false
	}
	_, square, ordered := s.uniformFlux(0, 1, q[measure.Plaquette].estimate.Mean)
	return ordered && square*float64(q[measure.Charge].estimate.Samples) < 1
}

// fluxFault is the reason if slow fluxes may move an observable by more than its error.
func fluxFault(name string, e stats.Estimate, slow []slowFlux) string {
	effect, shift := measure.TraitsOf(name).FluxEffect, 0.0
	if effect == nil {
		return ""
	}
	for _, flux := range slow {
		shift += flux.doubt * effect(name, flux.Flux)
		if shift*math.Abs(e.Mean) > e.Error {
			return flux.name + " is frozen"
		}
	}
	return ""
}
