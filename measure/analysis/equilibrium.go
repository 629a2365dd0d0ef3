package analysis

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"latflow/internal/phrase"
	"latflow/io/table"
	"latflow/measure"
	"latflow/measure/stats"
	"latflow/params"
)

// Monitored names the columns that show a transient.
func Monitored() (names []string) {
	for _, d := range measure.Descriptions() {
		names = append(names, d.Watched...)
	}
	return names
}

// Levels returns the estimates of the Monitored observables that a history has, by name. With a Prior,
// they are those at the theory's coupling, or else those of the prior itself.
func Levels(history *table.Table, ofPrior bool) (map[string]stats.Estimate, error) {
	chains, err := measure.SortIntoChains(history)
	if err != nil {
		return nil, err
	}
	levels, logW := map[string]stats.Estimate{}, chains.Series(measure.LogWeight)
	for _, name := range Monitored() {
		switch series := chains.Series(name); {
		case series == nil:
		case ofPrior:
			levels[name] = stats.Mean(chains.Series(measure.PriorPrefix + name))
		case logW == nil:
			levels[name] = stats.Mean(series)
		default:
			// A few weights may rule, and the spread of the reweighted series then says nothing of a configuration's.
			level, reweighted := stats.Mean(series), stats.Mean(stats.NewWeights(logW).Reweight(series))
			level.Mean, level.Error = reweighted.Mean, max(level.Error, reweighted.Error)
			levels[name] = level
		}
	}
	return levels, nil
}

// unequilibrated names an observable that shows the ensemble to be out of equilibrium, which taints all others.
// An odd one does not: the even observables are the same in both phases. Nor does an identity.
func (q quantities) unequilibrated() string {
	for _, name := range sortedNames(q) {
		x, traits := q[name], measure.TraitsOf(name)
		if traits.Odd || traits.Identity || x.Inputs != nil || x.rareError > 0 {
			continue
		}
		if x.verdict == stats.Drifts || x.verdict == stats.Disagree {
			reason := seriesFault(x.estimate, x.verdict) + " in " + name
			// A charge that only just passes its own rule is the likely cause: others follow it by too little to show its tau_int.
			if charge := q[measure.Charge]; charge != nil && charge.estimate.Tau > slowChargeTau && charge.estimate.ChainLength < 2*stats.MinChainTimes*charge.estimate.Tau {
				reason = frozenPrefix + ": " + reason
			}
			return reason
		}
	}
	return ""
}

// rejectionFault finds an HMC chain that has hardly moved. Its few jumps may look like noise on a constant.
func rejectionFault(accepted stats.Series) string {
	// A chain that is only short has few acceptances too, but at an ordinary rate.
	const minAcceptances, minRate = 25, 0.25
	for _, chain := range accepted {
		if moves := int(floats.Sum(chain)); moves < minAcceptances && float64(moves) < minRate*float64(len(chain)) {
			return fmt.Sprintf("a chain accepted %d of %s: raise sample.md_steps", moves, phrase.Count(len(chain), "step"))
		}
	}
	return ""
}

// unsettled returns the reason if a local sampler's transient was not seen to end, neither in the discarded steps
// nor in the kept ones. A slow observable may then still be on its way, and pull the fast ones along.
func (s *Summary) unsettled(q quantities) string {
	if s.Thermalization.Checked || !s.local() {
		return ""
	}
	for _, name := range Monitored() {
		if x := q[name]; x != nil && x.tooShort() {
			return "thermalisation was not seen to end in " + name + needs(x.estimate.Needed(), x.estimate.Samples)
		}
	}
	return ""
}

// local reports whether a local method made the run. Measured files have no method of a job.
func (s *Summary) local() bool {
	return slices.Contains([]params.Method{params.HMC, params.Heatbath, params.Metropolis}, params.Method(s.Method))
}
