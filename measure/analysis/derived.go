package analysis

import (
	"errors"
	"fmt"
	"math"

	"latflow/measure/stats"
)

// Within this many errors of a pole or a branch point, a function is too curved for a linear error.
const leastSignal = 4

const lostInNoise = "the signal is lost in the noise"

// quantity is an observable before the rules are applied.
type quantity struct {
	chain stats.Series
	// A measured quantity of a flow has proposals and weights; a derived one has their linearised ratio.
	proposal stats.Series
	weights  *stats.Weights
	ratio    stats.Series

	inputs    []string // the observables that it is derived from
	fault     string   // a reason found while deriving it
	rough     bool     // for Q: the field is not smooth enough for it to show the sector
	rareError float64  // for Q and Q² when Q ≠ 0 is too rare to measure a variance: the error from the exact one

	estimate stats.Estimate
	verdict  stats.Verdict
}

type quantities map[string]*quantity

// reweighted is the series whose mean is the reweighted estimate, or nil.
func (q *quantity) reweighted() stats.Series {
	if q.proposal != nil && q.weights != nil {
		return q.weights.Reweight(q.proposal)
	}
	return q.ratio
}

// squared is the square of a measured quantity, sample by sample.
func (q *quantity) squared() *quantity {
	square := func(x float64) float64 { return x * x }
	out := &quantity{chain: q.chain.Map(square), weights: q.weights}
	if q.proposal != nil {
		out.proposal = q.proposal.Map(square)
	}
	return out
}

// derive is f of the means of the inputs, reweighted too if they all are.
func derive(f func([]float64) float64, inputs ...*quantity) *quantity {
	var chains, ratios []stats.Series
	for _, in := range inputs {
		chains = append(chains, in.chain)
		if r := in.reweighted(); r != nil {
			ratios = append(ratios, r)
		}
	}
	out := &quantity{chain: stats.Derive(f, chains...)}
	if len(ratios) == len(inputs) {
		out.ratio = stats.Derive(f, ratios...)
	}
	return out
}

func volume(size []int) float64 {
	v := 1.0
	for _, extent := range size {
		v *= float64(extent)
	}
	return v
}

func (q quantities) addDerived(size []int) error {
	if q["q"] != nil && q["q2"] == nil {
		q["q2"] = q["q"].squared()
	}
	if q["polyakov"] == nil && q["phi"] == nil && q["corr_0"] == nil {
		return nil
	}
	if len(size) == 0 {
		return errors.New("susceptibilities and effective masses need the lattice size, which the summary does not give")
	}
	q.addSusceptibility("polyakov_chi", "polyakov", volume(size[:len(size)-1]))
	q.addSusceptibility("chi2", "phi", volume(size))
	q.addEffectiveMasses(size[len(size)-1])
	return nil
}

// addSusceptibility adds V (⟨x²⟩ - ⟨x⟩²).
func (q quantities) addSusceptibility(name, of string, v float64) {
	if x := q[of]; x != nil {
		q[name] = derive(func(m []float64) float64 { return v * (m[1] - m[0]*m[0]) }, x, x.squared())
		q[name].inputs = []string{of}
	}
}

// addEffectiveMasses adds arccosh((C(t-1) + C(t+1)) / 2C(t)) for t = 1 … T/2, with C(t) = C(T - t).
func (q quantities) addEffectiveMasses(extent int) {
	corr := func(t int) string { return fmt.Sprintf("corr_%d", min(t, extent-t)) }
	cosh := func(c []float64) float64 { return (c[0] + c[2]) / (2 * c[1]) }
	for t := 1; t <= extent/2; t++ {
		before, at, after := q[corr(t-1)], q[corr(t)], q[corr(t+1)]
		if before == nil || at == nil || after == nil {
			return
		}
		ratio := derive(cosh, before, at, after)
		mass := derive(func(m []float64) float64 { return math.Acosh(m[0]) }, ratio)
		mass.inputs = []string{corr(t - 1), corr(t), corr(t + 1)}
		if c, r := stats.Mean(at.chain), stats.Mean(ratio.chain); c.Mean < leastSignal*c.Error || r.Mean-1 < leastSignal*r.Error {
			mass.fault = lostInNoise
		}
		q[fmt.Sprintf("m_eff_%d", t)] = mass
	}
}
