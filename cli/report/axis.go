package report

import (
	"math"
	"strconv"

	"gonum.org/v1/plot"
)

type axis struct {
	label string
	log   bool
	// names label the whole numbers from 0, in place of ticks.
	names []string
	// integers keeps the ticks on whole numbers.
	integers bool
}

// shows reports whether a value has a place. The bounds keep differences and ratios of two values finite.
func (a axis) shows(x float64) bool { return math.Abs(x) < 1e150 && (!a.log || x > 1e-150) }

// Ticks are in short notation. A logarithmic axis that spans little gets those of a linear one, for enough labels.
func (a axis) Ticks(lo, hi float64) (ticks []plot.Tick) {
	const leastRatio = 4
	for i, name := range a.names {
		ticks = append(ticks, plot.Tick{Value: float64(i), Label: name})
	}
	switch {
	case a.names != nil:
		return ticks
	case a.log && hi > leastRatio*lo:
		return logTicks(lo, hi)
	}
	return a.linearTicks(lo, hi)
}

// mostLabels fit along an axis.
const mostLabels = 7

// logTicks labels decades, and under two of those also their multiples by 2 and 5.
func logTicks(lo, hi float64) (ticks []plot.Tick) {
	every := math.Ceil(math.Log10(hi/lo) / (mostLabels - 1))
	for decade := math.Floor(math.Log10(lo)); math.Pow(10, decade) <= hi; decade++ {
		for digit := 1.0; digit < 10; digit++ {
			tick := plot.Tick{Value: digit * math.Pow(10, decade)}
			if digit == 1 && math.Mod(decade, every) == 0 || hi < 100*lo && (digit == 2 || digit == 5) {
				tick.Label = strconv.FormatFloat(tick.Value, 'g', 6, 64)
			}
			ticks = append(ticks, tick)
		}
	}
	return ticks
}

// linearTicks go in steps of 1, 2 or 5 times a power of ten.
func (a axis) linearTicks(lo, hi float64) (ticks []plot.Tick) {
	const leastLabels = 3
	step := math.Pow10(int(math.Floor(math.Log10((hi - lo) / leastLabels))))
	for _, factor := range []float64{2, 2.5} {
		if (hi-lo)/step > mostLabels {
			step *= factor
		}
	}
	if a.integers {
		step = max(step, 1)
	}
	// The count is bounded for a range so narrow that a step is lost in rounding.
	for i := math.Ceil(lo / step); i*step <= hi && len(ticks) <= mostLabels; i++ {
		ticks = append(ticks, plot.Tick{Value: i * step, Label: strconv.FormatFloat(i*step+0, 'g', 10, 64)}) // not -0
	}
	return ticks
}

// fit leaves a margin around the data.
func (a axis) fit(to *plot.Axis) {
	to.Label.Text, to.Tick.Marker = a.label, a
	lo, hi := to.Min, to.Max
	if a.names != nil {
		to.Min, to.Max = -0.5, float64(len(a.names))-0.5
		return
	}
	if a.log {
		to.Scale, lo, hi = plot.LogScale{}, math.Log(lo), math.Log(hi)
	}
	span := hi - lo
	if span <= 1e-9*math.Abs(hi) {
		span = max(math.Abs(hi), 1)
	}
	const margin = 0.04
	to.Min, to.Max = lo-margin*span, hi+margin*span
	if a.log {
		to.Min, to.Max = math.Exp(to.Min), math.Exp(to.Max)
	}
}
