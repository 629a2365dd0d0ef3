package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"latflow/internal/phrase"
	"latflow/measure/stats"
)

// The thresholds of the rules; docs/statistics.md gives their reasons.
const (
	minEffectiveWeight = 200
	maxParetoIndex     = 0.7
	harmlessWeight     = 2
	maxPull            = 5
	maxBiasPerError    = 0.5
	minTunnellings     = 20
	slowChargeTau      = 3
	minBriefVisits     = 3
	minAcceptances     = 25
	minChargeTime      = 1
)

const (
	notFinite    = "a value is not finite"
	frozenPrefix = "Q is frozen"
)

// reject replaces the error by a reason, if there is one. The first reason given stays.
func (r *Result) reject(reason string) {
	if r.Unreliable == "" && reason != "" {
		r.Error, r.Unreliable = nil, reason
	}
}

// judge makes the Result of an estimate: the first of the faults, else the rules of integration and exact
// value. bias bounds the shift that a flow's integration error causes.
func judge(e stats.Estimate, exact *float64, bias float64, faults ...string) Result {
	r := Result{Mean: number(e.Mean), Error: number(e.Error), Exact: exact}
	r.reject(cmp.Or(faults...))
	if r.Mean == nil || r.Error == nil {
		r.reject(notFinite)
	}
	if bias > maxBiasPerError*e.Error && !agreeToRounding(e.Mean+bias, e.Mean) {
		r.reject("integration error too large: raise flow.steps")
	}
	if exact != nil && !agreeToRounding(e.Mean, *exact) {
		if pull := math.Abs(e.Mean-*exact) / e.Error; math.IsInf(pull, 0) {
			r.reject("constant, and not the exact value")
		} else if pull > maxPull {
			r.reject(fmt.Sprintf("%.3g errors from the exact value", pull))
		}
	}
	return r
}

func agreeToRounding(a, b float64) bool { return math.Abs(a-b) <= 1e-11*max(1, math.Abs(b)) }

func seriesFault(e stats.Estimate, verdict stats.Verdict) string {
	tau := max(e.Tau, 0.5)
	switch verdict {
	case stats.NotFinite:
		return notFinite
	case stats.Constant:
		return "the value never changed"
	case stats.Drifts:
		return "the run still drifts"
	case stats.Disagree:
		return "the chains disagree"
	case stats.ShortRun:
		if 2*e.Samples < stats.MinTimes {
			return "only " + phrase.Count(e.Samples, "sample") + "; needs about " + roundUp(e.Needed()) + " or more"
		}
		return "only " + phrase.Count(int(float64(e.Samples)/tau), "autocorrelation time") + needs(e.Needed(), e.Samples)
	case stats.ShortChains:
		return "only " + phrase.Count(int(e.ChainLength/tau), "autocorrelation time") + " per chain" + needs(e.Needed(), e.Samples)
	}
	return ""
}

// needs ends a verdict of too few samples. The count that a user asked for must grow in the same ratio.
func needs(enough float64, samples int) string {
	if enough > 1e12 {
		return "; needs over 1e12" // beyond any computer, and beyond what the run can tell
	}
	return fmt.Sprintf("; needs about %s samples, not %d", roundUp(enough), samples)
}

// roundUp writes a count with two digits.
func roundUp(count float64) string {
	unit := math.Pow10(max(int(math.Log10(count))-1, 0))
	return fmt.Sprintf("%.0f", unit*math.Ceil(count/unit))
}

func weightFault(samples int, effective, pareto float64) string {
	const margin = 1.5 // Var log w of a longer run will differ
	switch {
	case samples == 1:
		return "only 1 sample; needs about " + roundUp(margin*minEffectiveWeight) + " or more"
	case math.IsNaN(effective):
		return "a weight is not finite"
	case effective < minEffectiveWeight:
		return "only " + phrase.Count(int(effective), "effective sample") + needs(margin*minEffectiveWeight*float64(samples)/effective, samples)
	case pareto > maxParetoIndex:
		return fmt.Sprintf("heavy-tailed weights (Pareto index %.2f)", pareto)
	}
	return ""
}

// unequilibrated names an observable that shows the ensemble to be out of equilibrium, which taints all others.
// The sign of φ does not: the even observables are the same in both phases. Nor does the check of HMC.
func (q quantities) unequilibrated(names []string) string {
	for _, name := range names {
		x := q[name]
		if name == "phi" || name == expMinusDeltaH || x.inputs != nil || x.rareError > 0 {
			continue
		}
		if x.verdict == stats.Drifts || x.verdict == stats.Disagree {
			reason := seriesFault(x.estimate, x.verdict) + " in " + name
			// A charge that only just passes its own rule is the likely cause: others follow it by too little to show its tau_int.
			if charge := q["q"]; charge != nil && charge.estimate.Tau > slowChargeTau && charge.estimate.ChainLength < 2*stats.MinChainTimes*charge.estimate.Tau {
				reason = frozenPrefix + ": " + reason
			}
			return reason
		}
	}
	return ""
}

// rejectionFault finds an HMC chain that has hardly moved. Its few jumps may look like noise on a constant.
func rejectionFault(accepted stats.Series) string {
	for _, chain := range accepted {
		if moves := int(floats.Sum(chain)); moves < minAcceptances && 4*moves < len(chain) {
			return fmt.Sprintf("a chain accepted %d of %s: raise sample.md_steps", moves, phrase.Count(len(chain), "step"))
		}
	}
	return ""
}

// unsettled returns the reason if a local sampler's transient was not seen to end, neither in the discarded steps
// nor in the kept ones. A slow observable may then still be on its way, and pull the fast ones along.
func (s *Summary) unsettled(q quantities) string {
	if s.Thermalization.Checked || !slices.Contains(localMethods(), s.Method) {
		return ""
	}
	for _, name := range Monitored() {
		if x := q[name]; x != nil && (x.verdict == stats.ShortRun || x.verdict == stats.ShortChains) {
			return "thermalisation was not seen to end in " + name + needs(x.estimate.Needed(), x.estimate.Samples)
		}
	}
	return ""
}

func localMethods() []string { return []string{"hmc", "heatbath", "metropolis"} }

// Monitored names the observables that show a transient. Q may be stuck without one, the sign
// of φ likewise, and a two-point function has too many entries to ask them all to look still.
func Monitored() []string { return []string{"plaquette", "wilson_2x2", "polyakov", "phi2", "abs_phi"} }

// checkTopology returns the reason if Q is frozen, and notes if that cannot be told.
func (s *Summary) checkTopology(q quantities) string {
	const minSteps = 8 // a Q that is free changes at least a quarter of the time
	charge, square := q["q"], q["q2"]
	changes, steps := 0, 0
	if charge != nil {
		changes, steps = tunnellings(charge.chain)
	}
	if steps < minSteps {
		if len(s.Size) == 4 && q["plaquette"] != nil {
			why := "set measure.flow_time to measure Q"
			if charge != nil {
				why = fmt.Sprintf("Q was measured too few times; needs %d more in one chain", minSteps-steps+1)
			}
			s.Notes = append(s.Notes, "topology is unchecked: "+why)
		}
		return ""
	}
	if charge.rough {
		s.Notes = append(s.Notes, fmt.Sprintf("frozen topology may go unnoticed: Q needs a flow time of %d or more", minChargeTime))
	}
	if charge.verdict == stats.NotFinite {
		return "Q is not finite"
	}
	exact, known := s.Exact["q2"]
	if known && changes < 2*minTunnellings {
		independent := float64(charge.estimate.Samples)
		if p := q["plaquette"]; p != nil && p.estimate.Tau > 0.5 {
			independent /= 2 * p.estimate.Tau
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
	freeRate := 0.25
	if known {
		freeRate = min(freeRate, exact/2)
	}
	if changes < minTunnellings && float64(changes) < max(freeRate*float64(steps), 2) {
		reason := fmt.Sprintf("%s in %d steps", phrase.Count(changes, "change"), steps)
		if n := charge.estimate.Samples; changes > 0 {
			reason += needs(max(2*minTunnellings*float64(n)/float64(changes), charge.estimate.Needed()), n)
		}
		if known || changes < 2*minBriefVisits || !visitsBriefly(charge.chain, changes) {
			return frozenPrefix + ": " + reason
		}
		for _, name := range chargeNames() {
			if q[name] != nil {
				q[name].fault = cmp.Or(q[name].fault, "Q is seldom charged: "+reason)
			}
		}
		return ""
	}
	for _, x := range []*quantity{charge, square} {
		// With a short tau_int, too few measurements of Q are a fault of Q's own estimate only.
		short := (x.verdict == stats.ShortRun || x.verdict == stats.ShortChains) && x.estimate.Tau > slowChargeTau
		if short || x.verdict == stats.Disagree {
			return frozenPrefix + ": " + seriesFault(x.estimate, x.verdict)
		}
	}
	if e := square.estimate; known && square.verdict == stats.Sound {
		// A run that meets few large charges by chance underestimates Var Q². A dilute gas of instantons gives it
		// ⟨Q²⟩ + 2⟨Q²⟩².
		expected := math.Sqrt((exact + 2*exact*exact) * 2 * max(e.Tau, 0.5) / float64(e.Samples))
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
	const shortfall, excess = 3.5, 2.3 // both near p = 5e-5
	k, lambda := measured*independent, exact*independent
	byChance := lambda-k < shortfall*math.Sqrt(lambda) && math.Sqrt(k)-math.Sqrt(lambda) < excess && measured < 0.5
	return exact < 0.05 && (byChance || math.Abs(k-lambda) < 0.25*math.Sqrt(independent))
}

// chargeNames are those of the observables of Q.
func chargeNames() []string { return []string{"q", "q2", "chi_top"} }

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
