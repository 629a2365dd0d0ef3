package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"latflow/internal/phrase"
	"latflow/measure"
	"latflow/measure/stats"
	"latflow/params"
)

const (
	// minTunnellings is the least number of changes of sector whose spread an error can be taken from.
	minTunnellings = 20
	// Above slowChargeTau, a short run of Q is a sign of a slow mode, and not only of few measurements.
	slowChargeTau = 3
	// minBriefVisits is the least number of visits to other sectors that show a charge to be rare, and not frozen.
	minBriefVisits = 3
	// freeChangeRate is the least share of steps in which a free Q changes.
	freeChangeRate = 0.25
)

const frozenPrefix = "Q is frozen"

// checkTopology returns the reason if Q is frozen, and notes if that cannot be told.
func (s *Summary) checkTopology(q quantities) string {
	const minSteps = 8 // in which a free Q changes twice
	charge, square := q[measure.Charge], q[measure.ChargeSquared]
	changes, steps := 0, 0
	if charge != nil {
		changes, steps = tunnellings(charge.Chain)
	}
	if steps < minSteps {
		if len(s.Size) == 4 && q[measure.Plaquette] != nil {
			why := "set measure.flow_time to measure Q"
			if charge != nil {
				why = fmt.Sprintf("Q was measured too few times; needs %d more in one chain", minSteps-steps+1)
			}
			s.Notes = append(s.Notes, "topology is unchecked: "+why)
		}
		return ""
	}
	if charge.Rough {
		s.Notes = append(s.Notes, fmt.Sprintf("frozen topology may go unnoticed: Q needs a flow time of %d or more", measure.MinChargeTime))
	}
	if charge.verdict == stats.NotFinite {
		return "Q is not finite"
	}
	exact, known := s.Exact[measure.ChargeSquared]
	sectors := !s.IsOpen() || len(s.Size) > 2 // between open ends in 2D Q only diffuses, which its tau_int shows
	if sectors && known && changes < 2*minTunnellings {
		independent := float64(charge.estimate.Samples)
		if p := q[measure.Plaquette]; p != nil {
			independent /= 2 * p.estimate.SlowTau()
		}
		if rarelyCharged(square.estimate.Mean, exact, independent) {
			// Var Q = ⟨Q²⟩, and so is Var Q² when Q is 0 or ±1. One event is the least that could be seen.
			charge.rareError = max(math.Sqrt(exact/independent), 1/independent)
			square.rareError = charge.rareError
			return ""
		}
	}
	if !known && s.hasOneSector(q) {
		return ""
	}
	// A free Q that is seldom charged changes at about the rate 2⟨Q²⟩.
	freeRate := freeChangeRate
	if known {
		freeRate = min(freeRate, exact/2)
	}
	if sectors && changes < minTunnellings && float64(changes) < max(freeRate*float64(steps), 2) {
		reason := fmt.Sprintf("%s in %d steps", phrase.Count(changes, "change"), steps)
		if n := charge.estimate.Samples; changes > 0 {
			reason += needs(max(2*minTunnellings*float64(n)/float64(changes), charge.estimate.Needed()), n)
		}
		if known || changes < 2*minBriefVisits || !visitsBriefly(charge.Chain, changes) {
			return frozenPrefix + ": " + reason
		}
		for name, x := range q {
			if measure.TraitsOf(name).Topological {
				x.Fault = cmp.Or(x.Fault, "Q is seldom charged: "+reason)
			}
		}
		return ""
	}
	for _, x := range []*quantity{charge, square} {
		// With a short tau_int, too few measurements of Q are a fault of Q's own estimate only.
		if x.tooShort() && x.estimate.Tau > slowChargeTau || x.verdict == stats.Disagree {
			return frozenPrefix + ": " + seriesFault(x.estimate, x.verdict)
		}
	}
	if e := square.estimate; known && square.verdict == stats.Sound {
		// A run that meets few large charges by chance underestimates Var Q². A dilute gas of instantons gives it
		// ⟨Q²⟩ + 2⟨Q²⟩².
		expected := math.Sqrt((exact + 2*exact*exact) * 2 * e.SlowTau() / float64(e.Samples))
		if exact-e.Mean > maxPull*max(e.Error, expected) {
			return frozenPrefix + ": q2 is far below its exact value"
		}
	}
	return ""
}

// rarelyCharged says that Q ≠ 0 is rare, and that the run saw it about as often as chance allows, or so nearly that
// the difference is far below every error. Visits of exponential length to the charged sectors give k samples, where
// λ are expected, with a probability of about exp(-2(√k - √λ)²); a shortfall is nearly Gaussian, of variance λ.
func rarelyCharged(measured, exact, independent float64) bool {
	const (
		shortfall, excess = 3.5, 2.3 // both near p = 5e-5
		rare              = 0.05     // the ⟨Q²⟩ under which Q is nearly always 0 or ±1
		mostlyCharged     = 0.5      // a measured ⟨Q²⟩ that is no chance, however few the samples
		negligible        = 0.25     // a difference of ⟨Q²⟩, in errors of a quantity of unit variance
	)
	k, lambda := measured*independent, exact*independent
	byChance := lambda-k < shortfall*math.Sqrt(lambda) && math.Sqrt(k)-math.Sqrt(lambda) < excess && measured < mostlyCharged
	return exact < rare && (byChance || math.Abs(k-lambda) < negligible*math.Sqrt(independent))
}

// visitsBriefly says that a charge has left 0, for at most two measurements at a time. It then moves freely, and is only rare.
func visitsBriefly(charge stats.Series, changes int) bool {
	away := len(slices.DeleteFunc(slices.Concat(charge...), func(q float64) bool { return math.Round(q) == 0 }))
	return away > 0 && away <= changes
}

// tunnellings counts changes of sector, and the steps that could have made one. The clover charge is no
// integer, so a change is a move by more than 1/2 from the value after the last change.
func tunnellings(charge stats.Series) (changes, steps int) {
	for _, chain := range charge {
		if len(chain) == 0 {
			continue
		}
		sector := chain[0]
		for _, x := range chain[1:] {
			steps++
			if math.Abs(x-sector) > 0.5 {
				sector = x
				changes++
			}
		}
	}
	return changes, steps
}

func (r *Result) frozen() bool { return strings.HasPrefix(r.Unreliable, frozenPrefix) }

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
