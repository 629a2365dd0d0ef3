package analysis

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"latflow/internal/phrase"
	"latflow/io/table"
	"latflow/measure/stats"
	"latflow/params"
)

// ScaleReference is the value that t²⟨E⟩ takes at t0, and t d(t²⟨E⟩)/dt at w0².
// It is 0.3 for SU(3), and scales like the leading order of t²⟨E⟩ at fixed 't Hooft coupling: with the number
// of generators over N.
func ScaleReference(g params.Group) float64 {
	return 0.3 * (float64(3*g.Generators()) / float64(8*g.N))
}

// curves holds the Wilson flow of all measured configurations at the flow times that they share.
type curves struct {
	times          []float64
	energy, charge []stats.Series // at each time
}

func gatherCurves(flow, history *table.Table, chains chainRows) (curves, error) {
	if err := flow.Require("wilson_flow.csv", colIndex, "t", "energy", "q"); err != nil {
		return curves{}, err
	}
	t := flow.Column("t")
	blocks := make(map[float64][]int)
	for row, index := range flow.Column(colIndex) {
		if !finite(index) || !finite(t[row]) {
			return curves{}, fmt.Errorf("wilson_flow.csv: row %d has index %g and t %g", row+1, index, t[row])
		}
		blocks[index] = append(blocks[index], row)
	}
	shared := make(map[float64]int)
	for _, block := range blocks {
		slices.SortFunc(block, func(a, b int) int { return cmp.Compare(t[a], t[b]) })
	}
	count := len(blocks)
	byChain := make([][][]int, len(chains))
	index := history.Column(colIndex)
	for r, rows := range chains {
		for _, row := range rows {
			block := blocks[index[row]]
			for k, at := range block {
				if k > 0 && t[at] == t[block[k-1]] {
					return curves{}, fmt.Errorf("wilson_flow.csv has t = %g twice for the index %.0f", t[at], index[row])
				}
				shared[t[at]]++
			}
			if block != nil {
				byChain[r] = append(byChain[r], block)
				delete(blocks, index[row])
			}
		}
	}
	for _, i := range flow.Column(colIndex) {
		if blocks[i] != nil {
			return curves{}, fmt.Errorf("wilson_flow.csv has the index %.0f, which history.csv lacks", i)
		}
	}

	var c curves
	for time, n := range shared {
		if n == count {
			c.times = append(c.times, time)
		}
	}
	if len(c.times) == 0 {
		return curves{}, fmt.Errorf("wilson_flow.csv: the %d configurations have no flow time in common", count)
	}
	slices.Sort(c.times)
	rows := make(chainRows, len(chains))
	for _, time := range c.times {
		for r := range rows {
			rows[r] = rows[r][:0]
			for _, block := range byChain[r] {
				k, _ := slices.BinarySearchFunc(block, time, func(row int, time float64) int { return cmp.Compare(t[row], time) })
				rows[r] = append(rows[r], block[k])
			}
		}
		c.energy = append(c.energy, rows.gather(flow.Column("energy")))
		c.charge = append(c.charge, rows.gather(flow.Column("q")))
	}
	return c, nil
}

// settledFlows drops the first flows of each chain, if they are too near its start. Thermalisation watches fast observables,
// while Q and the flowed energy relax far more slowly on a fine lattice, as only their own tau_int can tell.
func (s *Summary) settledFlows(c curves) curves {
	// A transient has fallen to 2% after this many times tau_int.
	const relaxations = 4
	last := len(c.times) - 1
	energy, square := stats.Mean(c.energy[last]), stats.Mean(c.charge[last].Map(func(q float64) float64 { return q * q }))
	// Flows that are independent have a tau_int of one half.
	slowest, every := max(energy.Tau, square.Tau)-0.5, float64(s.Samples)/float64(energy.Samples)
	early := min(relaxations*slowest-float64(s.Thermalization.Steps+s.Discard)/every, energy.ChainLength/2)
	if !slices.Contains(localMethods(), s.Method) || !(early >= 1) {
		return c
	}
	for _, series := range slices.Concat(c.energy, c.charge) {
		for r, chain := range series {
			series[r] = chain[min(int(early), len(chain)):]
		}
	}
	s.Notes = append(s.Notes, fmt.Sprintf("the Wilson flow's observables relax slowly, and leave out the first %s of each chain", phrase.Count(int(early), "flow")))
	return c
}

// addWilsonFlow adds the scales and, in four dimensions, the topological charge. That is taken nearest
// the given time; if that is 0, nearest t0 where the flow chose its own end, and else at the end.
func (s *Summary) addWilsonFlow(q quantities, c curves, chargeTime float64) error {
	group, err := params.ParseMatrixGroup(s.Group)
	if err != nil {
		return fmt.Errorf("t0 and w0 need a group: %w", err)
	}
	reference, t := ScaleReference(group), c.times
	// Each curve is a list of points (time, value); point k needs ⟨E⟩ from time k on, which e holds.
	q["t0"] = c.crossing(reference, 1, func(t float64) float64 { return t }, func(k int, e []float64) (float64, float64) {
		return t[k], t[k] * t[k] * e[0]
	})
	q["w0"] = c.crossing(reference, 2, math.Sqrt, func(k int, e []float64) (float64, float64) {
		middle := (t[k] + t[k+1]) / 2
		return middle, middle * (t[k+1]*t[k+1]*e[1] - t[k]*t[k]*e[0]) / (t[k+1] - t[k])
	})
	end, t0 := t[len(t)-1], q["t0"].chain.Average()
	switch {
	case chargeTime > end:
		return ChoiceError(fmt.Sprintf("--flow-time %g lies past the end of the Wilson flows, at %g", chargeTime, end))
	case chargeTime == 0 && s.FlowAuto && finite(t0):
		chargeTime = t0
	case chargeTime == 0:
		chargeTime = end
	}
	at := floats.NearestIdx(t, chargeTime)
	if s.FlowTime = t[at]; len(s.Size) == 4 {
		v := volume(s.Size)
		q["q"] = &quantity{chain: c.charge[at]}
		q["q2"] = q["q"].squared()
		q["chi_top"] = &quantity{chain: c.charge[at].Map(func(x float64) float64 { return x * x / v })}
		if t[at] < minChargeTime && chargeTime != t0 && t[at]*t[at]*c.energy[at].Average() < reference {
			for _, name := range chargeNames() {
				q[name].rough, q[name].fault = true, fmt.Sprintf("the flow time %.4g is too short for a topological charge", t[at])
			}
		}
	}
	return nil
}

// crossing is scale(t) at the first time t where the mean curve, linear between its points, rises through the
// reference. A point depends on the energy at width consecutive times.
func (c curves) crossing(reference float64, width int, scale func(float64) float64, point func(k int, e []float64) (t, y float64)) *quantity {
	mean := make([]float64, len(c.energy))
	for k, e := range c.energy {
		mean[k] = e.Average()
	}
	fault := fmt.Sprintf("the flow time %.4g is too short", c.times[len(c.times)-1])
	for k := 0; k+width < len(mean); k++ {
		_, below := point(k, mean[k:])
		_, above := point(k+1, mean[k+1:])
		if !finite(below) || !finite(above) {
			fault = notFinite
			break
		}
		if below > reference {
			fault = "it lies before the first flow times"
			break
		}
		if above >= reference {
			return &quantity{chain: stats.Derive(func(e []float64) float64 {
				t1, y1 := point(k, e)
				t2, y2 := point(k+1, e[1:])
				return scale(t1 + (t2-t1)*(reference-y1)/(y2-y1))
			}, c.energy[k:k+width+1]...)}
		}
	}
	return &quantity{chain: c.charge[0].Map(func(float64) float64 { return math.NaN() }), fault: fault}
}
