package tempering

import (
	"math"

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

// line is the function that is linear between some points, and constant outside them.
func line(x, y []float64) func(float64) float64 {
	var f interp.PiecewiseLinear
	_ = f.Fit(x, y) // it returns no error
	return f.Predict
}

// lengths gives the length of the path from c = 0 to each of many weights, which lie densest near 0.
func (p path) lengths() (c, lengths []float64) {
	const parts, power = 1024, 3
	const leastSpread = 1e-12 // at β = 0 there is none
	// The spread falls like 1/c where the defect's links are ordered, so its inverse is nearly straight.
	inverses := make([]float64, len(p.Spread))
	for i, spread := range p.Spread {
		inverses[i] = 1 / max(spread, leastSpread)
	}
	inverse := line(p.Nodes, inverses)
	c, lengths = make([]float64, parts+1), make([]float64, parts+1)
	for i := range parts {
		c[i+1] = math.Pow(float64(i+1)/parts, power)
		lengths[i+1] = lengths[i] + (c[i+1]-c[i])/inverse((c[i]+c[i+1])/2)
	}
	return c, lengths
}

func (p path) length() float64 {
	_, lengths := p.lengths()
	return lengths[len(lengths)-1]
}

// weights divides the path into parts of equal length, from c = 1 down.
func (p path) weights(parts int) (weights []float64) {
	c, lengths := p.lengths()
	at := line(lengths, c)
	for i := range parts + 1 {
		weights = append(weights, max(leastWeight, at(lengths[len(lengths)-1]*float64(parts-i)/float64(parts))))
	}
	weights[0] = 1
	return weights
}

// termScale is what a coefficient is multiplied by, for each unit of c. The staples that cross the defect vanish with c, and the flow must not.
func termScale(term int, c float64) float64 {
	if term%action.PullTerms == 0 {
		return 1 / c
	}
	return 1
}
