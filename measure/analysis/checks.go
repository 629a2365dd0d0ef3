package analysis

import (
	"cmp"
	"fmt"
	"math"

	"latflow/io/runfolder"
	"latflow/io/table"
	"latflow/measure"
	"latflow/measure/stats"
	"latflow/params"
)

// checked is what checks.csv tells of a run.
type checked struct {
	// identity is the estimate of schwinger_dyson, or nil without checks.
	identity *quantity
	// fault is the reason if that taints the whole run.
	fault string
	slow  []slowFlux
}

func (s *Summary) check(t *table.Table, history measure.Chains) (c checked, err error) {
	if t.Len() == 0 {
		return c, nil
	}
	if err := t.Require(runfolder.ChecksFile, table.Index); err != nil {
		return c, err
	}
	checks, steps := history.Match(t)
	// A flow from the Haar measure proposes every flux.
	if s.Method != string(params.MethodFlow) || s.Prior != nil {
		c.slow = s.slowFluxes(checks, history.Series(measure.Plaquette).Average())
	}
	force, laplacian := checks.Series(measure.SquaredForce), checks.Series(measure.Laplacian)
	if force != nil && laplacian != nil { // files have no action
		c.identity, c.fault = s.identity(force, laplacian, steps.Series(measure.LogWeight))
	}
	return c, nil
}

// identity estimates schwinger_dyson, with the weights if there are any, and returns the reason if it is not 1.
func (s *Summary) identity(force, laplacian, logW stats.Series) (ratio *quantity, fault string) {
	poor := ""
	if logW != nil {
		// The whole history shows whether the weights are sound. Enough of them must be among the checked ones.
		weights := stats.NewWeights(logW)
		force, laplacian = weights.Reweight(force), weights.Reweight(laplacian)
		if effective := float64(logW.Len()) * math.Exp(-weights.LogVariance()); !(effective >= stats.MinTimes) {
			poor = "too few effective samples were checked" + needs(2*stats.MinTimes*float64(s.Samples)/effective, s.Samples)
		}
	}
	// The ratio is linearised about 1, so its pull is that of the difference of the two sides, however noisy they are.
	scale := stats.Mean(laplacian)
	ratio = diagnose(measure.Quantity{Chain: stats.Derive(func(m []float64) float64 { return 1 + (m[0]-m[1])/scale.Mean }, force, laplacian), Fault: poor})
	if e := ratio.estimate; poor == "" && e.Samples >= stats.MinSamples && math.Abs(e.Mean-1) > maxPull*e.Error {
		fault = fmt.Sprintf("not in equilibrium: %s is %.4g, not 1", measure.SchwingerDyson, e.Mean)
	}
	if !(scale.Mean > measure.LeastSignal*scale.Error) {
		ratio.Fault = cmp.Or(poor, measure.LostInNoise)
	}
	return ratio, fault
}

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
