package tempering

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"latflow/action"
	"latflow/fields"
)

// A protocol takes a box from one replica's weight to the next, in steps + 1 changes of c with a heatbath sweep between
// any two. A flow may go with each change. The work is the sum of ΔS - log det over the changes.
// Overrelaxation in place of some of those sweeps does not lower its variance, for U(1), SU(3) or SU(6).
//
// A swap is exact if the way back is the way there in reverse. So the second half of a switch
// mirrors the first, with each sweep and flow in the reverse order, and whatever lies in the middle takes both orders.
type protocol struct {
	steps int
	// weights lists c after each change, from the first replica to the last.
	weights []float64
	// flow gives the coefficient of each term as a function of c. It is nil without a flow.
	flow []func(c float64) float64
}

func newProtocol(p path, replicas, steps int) protocol {
	s := protocol{steps: steps, weights: p.weights((replicas - 1) * (steps + 1))}
	for _, values := range p.Flow {
		s.flow = append(s.flow, line(p.Nodes, values))
	}
	return s
}

// weight is that of a replica.
func (p protocol) weight(replica int) float64 { return p.weights[replica*(p.steps+1)] }

// orders says whether the i-th of so many parts of a switch is reversed, for each time that it is taken.
func orders(i, parts int) []bool {
	if 2*i+1 == parts {
		return []bool{false, true}
	}
	return []bool{2*i >= parts}
}

// run switches each box of a batch from one replica to another, which is the same or a neighbour. It returns the work.
func (p protocol) run(box *action.DefectBox, from, to []int, draw fields.Draw) []float64 {
	at := func(change int) []float64 {
		c := make([]float64, len(from))
		for s := range c {
			c[s] = p.weights[from[s]*(p.steps+1)+(to[s]-from[s])*change]
		}
		return c
	}
	work := make([]float64, len(from))
	for i := range p.steps + 1 {
		before, after := at(i), at(i+1)
		if p.flow == nil {
			floats.Add(work, box.Change(before, after))
		} else {
			middle := action.Halfway(before, after)
			floats.Add(work, box.Change(before, middle))
			each := orders(i, p.steps+1)
			for _, reversed := range each {
				floats.Add(work, box.Flow(p.coefficients(before, after, 1/float64(len(each))), reversed))
			}
			floats.Add(work, box.Change(middle, after))
		}
		if i < p.steps {
			for _, reversed := range orders(i, p.steps) {
				box.Heatbath(draw, reversed)
				draw.Step++
			}
		}
	}
	return work
}

// coefficients are those of the flow for a share of a change.
func (p protocol) coefficients(before, after []float64, share float64) (theta [][]float64) {
	middle := action.Halfway(before, after)
	for term, coefficient := range p.flow {
		values := slices.Clone(middle)
		for s, c := range middle {
			values[s] = share * (after[s] - before[s]) * coefficient(c) * termScale(term, c)
		}
		theta = append(theta, values)
	}
	return theta
}
