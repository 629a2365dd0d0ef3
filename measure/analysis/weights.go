package analysis

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"latflow/internal/finite"
	"latflow/internal/phrase"
	"latflow/measure"
	"latflow/measure/stats"
)

const (
	// minEffectiveWeight is the least number of effective samples that have seen enough of the weights' tail for an error.
	minEffectiveWeight = 200
	// Above maxParetoIndex, a mean converges too slowly for any practical count (arXiv:1507.02646).
	maxParetoIndex = 0.7
	// A tail that ends below harmlessWeight times the mean weight may have any shape.
	harmlessWeight = 2
)

// weighted is what a series of log weights gives by itself.
type weighted struct {
	stats.Weights
	// poor is the reason if they cannot be used.
	poor string
	// unseen is a further error of log Z.
	unseen float64
}

// weigh applies the rules for weights. Those of a run with a Prior are correlated, and count as fewer.
func (s *Summary) weigh(logW stats.Series) weighted {
	w := weighted{Weights: stats.NewWeights(logW)}
	pareto, independent := w.ParetoIndex(), float64(logW.Len())
	if s.Prior != nil {
		independent /= 2 * stats.Mean(logW).SlowTau()
	}
	switch {
	case pareto > maxParetoIndex && w.Largest() < harmlessWeight:
		// The tail of a nearly perfect flow may have any shape, and is too low to move an observable.
		// The error of log Z is small enough to feel it, and allows for an unseen weight at that limit.
		pareto, w.unseen = 0, (harmlessWeight-1)/independent
	case pareto > maxParetoIndex && !w.Outlying():
		// The index of a few hundred weights is noisy, and Var log w says all there is to say of lognormal ones.
		pareto = 0
	}
	// The sample's own ESS reads several times too high when it is small.
	w.poor = weightFault(logW.Len(), independent*math.Exp(-w.LogVariance()), pareto)
	return w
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

// logZ judges log ⟨w⟩, for weights that have come through the given part of the flow. A fault taints it.
func (s *Summary) logZ(w weighted, exact *float64, part float64, fault string) Result {
	e, verdict := stats.Diagnose(w.LogZ())
	e.Error = math.Hypot(e.Error, w.unseen)
	if verdict == stats.Constant {
		verdict = stats.Sound // a perfect flow
	}
	bias := 0.0
	if s.Integration != nil {
		bias = part * math.Abs(s.Integration.Mean)
	}
	return judge(e, exact, bias, w.poor, fault, seriesFault(e, verdict))
}

// addWeights fills in what the weights alone give, and returns the reason if they cannot be used.
func (s *Summary) addWeights(logW stats.Series) (poor string) {
	w := s.weigh(logW)
	ess := stats.Mean(w.ESS())
	s.ESS, s.LogWeightVariance, s.ParetoIndex = number(ess.Mean), number(w.LogVariance()), number(w.ParetoIndex())
	if w.poor == "" {
		s.ESSError = number(ess.Error)
	}
	s.LogZ = new(s.logZ(w, s.ExactLogZ, 1, ""))
	return w.poor
}

// allowForUnseenWeights widens errors by the bias from the part of the target that lies beyond the largest weight,
// which the samples' own scatter cannot show. If log w is Gaussian with the deviation σ, N proposals reach to
// c = Φ⁻¹(1 - 1/N) - σ deviations of the target. An observable whose correlation with log w is ρ then lacks ρ φ(c) of its
// deviation in its mean, and the share ρ² c φ(c) of its variance. The prefix marks the proposals' columns.
func (s *Summary) allowForUnseenWeights(q quantities, history measure.Chains, prefix string) {
	logW := slices.Concat(history.Series(measure.LogWeight)...)
	if len(logW) < minEffectiveWeight {
		return
	}
	c := -distuv.UnitNormal.Quantile(1/float64(len(logW))) - stat.StdDev(logW, nil)
	for i := range s.Observables {
		o := &s.Observables[i]
		of, isVariance := o.Name, q[o.Name].IsVariance
		if isVariance {
			of = q[o.Name].Inputs[0]
		}
		x := slices.Concat(history.Series(prefix + of)...)
		if x == nil || o.Mean == nil {
			continue
		}
		rho := stat.Correlation(x, logW, nil)
		bias := rho * distuv.UnitNormal.Prob(c) * stat.StdDev(x, nil)
		if isVariance {
			bias = rho * rho * c * distuv.UnitNormal.Prob(c) * *o.Mean
		}
		for _, r := range []*Result{&o.Result, o.Reweighted, o.Difference} {
			if r != nil && r.Error != nil && finite.All(bias) {
				r.Error = new(math.Hypot(*r.Error, bias))
			}
		}
	}
}
