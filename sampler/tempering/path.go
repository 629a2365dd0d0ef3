package tempering

import (
	"slices"

	"gonum.org/v1/gonum/interp"

	"latflow/action"
	"latflow/sampler"
)

// leastWeight stands for c = 0. Links are stored times their weight, which must not lose them.
const leastWeight = 1e-9

// A path is what a pilot has found at some weights c between an open defect and none.
type path struct {
	// Nodes are the weights, in increasing order.
	Nodes sampler.Numbers
	// Spread is the standard deviation of the work per unit of c. Its integral is the path's length.
	Spread sampler.Numbers
	// Flow holds, for each term of the flow, its coefficient at each node.
	Flow []sampler.Numbers `json:",omitempty"`
}

// evenPath is a guess, for want of a pilot.
func evenPath() path { return path{Nodes: []float64{0, 1}, Spread: []float64{1, 1}} }

// between is the function of c that is linear between the nodes, and constant outside them.
func (p path) between(values []float64) func(c float64) float64 {
	var line interp.PiecewiseLinear
	_ = line.Fit(p.Nodes, values) // it returns no error
	return line.Predict
}

// lengths gives the length of the path from c = 0 to each of many evenly spaced weights, up to 1.
func (p path) lengths() []float64 {
	const parts = 1024
	const leastSpread = 1e-12 // at β = 0 there is none
	spread, lengths := p.between(p.Spread), make([]float64, parts+1)
	for i := range parts {
		lengths[i+1] = lengths[i] + max(spread((float64(i)+0.5)/parts), leastSpread)/parts
	}
	return lengths
}

func (p path) length() float64 { return slices.Max(p.lengths()) }

// weights divides the path into parts of equal length, from c = 1 down.
func (p path) weights(parts int) []float64 {
	lengths, c := p.lengths(), make([]float64, parts+1)
	last := len(lengths) - 1
	for i := range c {
		length := lengths[last] * float64(parts-i) / float64(parts)
		k, _ := slices.BinarySearch(lengths, length)
		k = min(max(k, 1), last)
		c[i] = max(leastWeight, (float64(k)-(lengths[k]-length)/(lengths[k]-lengths[k-1]))/float64(last))
	}
	c[0] = 1
	return c
}

// termScale is what a coefficient is multiplied by, for each unit of c. The staples that cross the defect vanish with c, and the flow must not.
func termScale(term int, c float64) float64 {
	if term%action.PullTerms == 0 {
		return 1 / c
	}
	return 1
}
