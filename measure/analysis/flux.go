package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"latflow/measure/stats"
	"latflow/params"
)

// Above 2D, a U(N) field has a whole number n of flux through each plane, which only monopoles can change.
// At weak coupling there are none, and a chain keeps the n of its start.

// orderedPlaquette is the plaquette below which monopoles abound, so that the flux is neither whole nor slow.
const orderedPlaquette = 0.5

// FluxColumn names the column of checks.csv that holds the flux through the planes of the axes mu and nu.
func FluxColumn(dims, mu, nu int) string {
	axes := "xyz"[:dims-1] + "t"
	return "flux_" + axes[mu:mu+1] + axes[nu:nu+1]
}

// A slowFlux is one that changed too rarely for the run's errors to include it.
type slowFlux struct {
	name     string
	temporal bool
	// angle is that of a plaquette in the uniform field of one unit.
	angle float64
	// doubt is how far the run's ⟨n²⟩ may be from the true one.
	doubt float64
}

// uniformFlux gives the angle of a plaquette in the uniform field of one unit of flux, and the ⟨n²⟩ that follows from its action.
// It reports whether the run's links are ordered enough for that.
func (s *Summary) uniformFlux(mu, nu int, plaquette float64) (angle, square float64, ordered bool) {
	group, err := params.ParseMatrixGroup(s.Group)
	if err != nil || !(plaquette > orderedPlaquette) {
		return 0, 0, false
	}
	// Files may not state their coupling. The Wilson action has 1 - plaquette ≈ generators / Dβ.
	beta := cmp.Or(s.Beta, float64(group.Generators())/(float64(len(s.Size))*(1-plaquette)))
	// The action of n units is n² times that of one, and fluctuations lower its stiffness about like the plaquette.
	angle = 2 * math.Pi / float64(group.N*s.Size[mu]*s.Size[nu])
	action := beta * plaquette * volume(s.Size) * angle * angle / 2
	// ⟨n²⟩ is about 2 exp(-action) where that is small, and 1/(2 action) where it is large.
	return angle, min(2*math.Exp(-action), 1) / min(2*action, 1), true
}

func (s *Summary) slowFluxes(checks subset, plaquette float64) (slow []slowFlux) {
	for nu := range s.Size {
		for mu := range nu {
			name := FluxColumn(len(s.Size), mu, nu)
			flux := checks.column(name).Map(math.Round)
			changes, _ := tunnellings(flux)
			angle, expected, ordered := s.uniformFlux(mu, nu, plaquette)
			if !ordered || flux.Len() == 0 || changes >= minTunnellings || visitsBriefly(flux, changes) {
				continue
			}
			seen := flux.Map(func(n float64) float64 { return n * n }).Average()
			slow = append(slow, slowFlux{name, nu == len(s.Size)-1, angle, max(seen, expected) / math.Sqrt(float64(1+changes))})
		}
	}
	return slow
}

// hasOneSector says that a 2D run has kept Q = 0, and that the other sectors have too little weight to be met even once.
func (s *Summary) hasOneSector(q quantities) bool {
	if len(s.Size) != 2 || s.Beta == 0 || q["plaquette"] == nil || q["q2"].estimate.Mean != 0 {
		return false
	}
	_, square, ordered := s.uniformFlux(0, 1, q["plaquette"].estimate.Mean)
	return ordered && square*float64(q["q"].estimate.Samples) < 1
}

// fluxFault is the reason if slow fluxes may move an observable by more than its error.
func (s *Summary) fluxFault(name string, e stats.Estimate, slow []slowFlux) string {
	shift := 0.0
	for _, flux := range slow {
		if shift += flux.doubt * flux.effect(name, len(s.Size)); shift*math.Abs(e.Mean) > e.Error {
			return flux.name + " is frozen"
		}
	}
	return ""
}

// effect is the part of an observable that one unit of the flux takes away.
func (f slowFlux) effect(name string, dims int) float64 {
	loop := func(area, planes int) float64 { return (1 - math.Cos(float64(area)*f.angle)) / float64(planes) }
	planes := dims * (dims - 1) / 2
	var r, t int
	if n, _ := fmt.Sscanf(name, "wilson_%dx%d", &r, &t); n == 2 {
		return loop(r*t, planes)
	}
	switch {
	case name == "plaquette":
		return loop(1, planes)
	case name == "plaquette_t" && f.temporal:
		return loop(1, dims-1)
	case name == "plaquette_s" && !f.temporal:
		return loop(1, planes-(dims-1))
	case name == "polyakov" && f.temporal, slices.Contains([]string{"t0", "w0", "q2", "chi_top"}, name):
		return 1 // the phase of the Polyakov loop winds, and the Wilson flow leaves little but the flux
	}
	return 0
}
