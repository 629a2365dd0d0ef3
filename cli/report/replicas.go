package report

import (
	"fmt"

	"latflow/measure"
)

// replicas draws the figures of a run with tempering.
func (c *chains) replicas() []*figure {
	t := c.Summary.Tempering
	if t == nil {
		return nil
	}
	const shown = 3 // walkers; more would hide one another
	paths := &figure{name: "replica_paths", x: axis{label: "step", integers: true}, y: axis{label: "replica", integers: true},
		caption: "The first steps of some walkers, between the periodic replica 0 and the one with an open defect."}
	places := map[float64][]float64{}
	for replica := range t.Replicas {
		walkers := c.history.Series(measure.WalkerColumn(replica))
		for step := 0; walkers != nil && step < min(len(walkers[0]), resolution/2); step++ {
			if places[walkers[0][step]] == nil {
				places[walkers[0][step]] = make([]float64, min(len(walkers[0]), resolution/2))
			}
			places[walkers[0][step]][step] = float64(replica)
		}
	}
	for i := range min(shown, t.Replicas) {
		walker := i * t.Replicas / min(shown, t.Replicas)
		paths.with(bySteps(fmt.Sprint("walker ", walker), places[float64(walker)]))
	}
	swaps := &figure{name: "swap_acceptance", caption: "The acceptance of the swaps between neighbouring replicas.",
		x: axis{label: "weight c of the defect, between the two"}, y: axis{label: "acceptance"}, curves: []curve{{style: linePoints}}, levels: []level{{"", 0}}}
	for k, rate := range t.Acceptance[:min(len(t.Acceptance), max(len(t.Weights)-1, 0))] {
		swaps.curves[0].add((t.Weights[k]+t.Weights[k+1])/2, rate)
	}
	return []*figure{paths, swaps}
}
