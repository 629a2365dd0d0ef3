package measure

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"latflow/internal/finite"
	"latflow/io/runfolder"
	"latflow/measure/stats"
	"latflow/params"
)

const (
	// pastScales times the reference ends a Wilson flow: the scales of one configuration scatter about the ensemble's.
	pastScales = 1.5
	// justPastScales is enough where only the error is wanted.
	justPastScales = 1.1
	// flowTolerance is the relative error of E, t0 and w0 that chosen steps allow: half of the 1e-3 that an ensemble should keep.
	flowTolerance = 5e-4
)

// A flowPlan lays out the steps of an ensemble's Wilson flows.
type flowPlan struct {
	params.Measure
	size      []int
	reference float64
}

// A schedule yields the size of each step, and the time at its end.
type schedule = iter.Seq2[float64, float64]

// tidy makes 0.06 of 0.060000000000000005.
func tidy(t float64) float64 { return math.Round(t*1e12) / 1e12 }

func evenSteps(h float64, count int) schedule {
	return func(yield func(h, t float64) bool) {
		for k := range count {
			if !yield(h, tidy(float64(k+1)*h)) {
				return
			}
		}
	}
}

// growingSteps go on until they reach or pass the end. They grow from a quarter of the largest at t = 0 to all of it
// at t = 1, when the modes near the cutoff have died out. They are whole 32nds of it, which keeps the times short.
func growingSteps(largest, end float64) schedule {
	return func(yield func(h, t float64) bool) {
		for t := 0.0; t < end; {
			h := largest / 32 * math.Round(8+24*min(t, 1))
			if t = tidy(t + h); !yield(h, t) {
				return
			}
		}
	}
}

func halves(steps schedule) schedule {
	return func(yield func(h, t float64) bool) {
		for h, t := range steps {
			if !yield(h/2, t-h/2) || !yield(h/2, t) {
				return
			}
		}
	}
}

// lastTime is where a schedule ends.
func lastTime(steps schedule) (last float64) {
	for _, t := range steps {
		last = t
	}
	return last
}

// stepsPast are whole steps, up to the first that reaches or passes the end.
func (p flowPlan) stepsPast(s Setting, end float64) schedule {
	if p.FlowStep > 0 {
		return evenSteps(p.FlowStep, int(math.Ceil(end/p.FlowStep)))
	}
	return growingSteps(p.maxStep(s), end)
}

// stepsTo are all shortened alike, if whole ones miss the end by more than rounding.
func (p flowPlan) stepsTo(s Setting, end float64) schedule {
	if p.FlowStep > 0 {
		count := int(math.Ceil(end/p.FlowStep - 1e-9))
		return evenSteps(end/float64(max(count, 1)), count)
	}
	whole := p.stepsPast(s, end)
	shrink := end / lastTime(whole)
	return func(yield func(h, t float64) bool) {
		for h, t := range whole {
			if !yield(shrink*h, tidy(shrink*t)) {
				return
			}
		}
	}
}

func (p flowPlan) maxStep(s Setting) float64 {
	return cmp.Or(s.Steps.MaxStep, p.FlowMaxStep, params.MaxGrownStep)
}

// longest is the time at which √(8t) is the shortest extent.
func (p flowPlan) longest() float64 { return math.Pow(float64(slices.Min(p.size)), 2) / 8 }

// choose is an Observable's Choose. Growing steps start at the largest that are stable, and are halved until they
// meet the tolerance. Once a Wilson flow has used them they stay, and only their error is measured again.
func (p flowPlan) choose(s Setting, ready bool, try func(Setting) [][][]float64) (Setting, bool) {
	growing, needsTime := p.FlowStep == 0, p.FlowAuto && s.Time == 0 && ready
	if !needsTime && (!growing || s.Steps.MaxStep > 0) {
		return s, true
	}
	free := s.Steps.MaxStep == 0 && p.FlowMaxStep == 0
	if growing {
		s.Steps.MaxStep = p.maxStep(s)
	}
	curves := try(s)
	for growing && curves != nil {
		finer := try(Setting{Time: s.Time, Steps: s.Steps, halved: true})
		if finer == nil {
			return s, false
		}
		s.Steps = p.errors(s.Steps.MaxStep, curves, finer)
		if !free || s.Steps.Worst() <= flowTolerance || s.Steps.MaxStep <= params.MinGrownStep {
			break
		}
		s.Steps.MaxStep /= 2
		curves = try(s)
	}
	if needsTime && curves != nil {
		s.Time = p.commonTime(s, curves)
	}
	return s, curves != nil
}

// errors compares curves with those from half steps. For E and Q it takes the worst of all samples and times.
// For t0 and w0, where it sees the error of the interpolation too, it takes the mean of the samples, as an ensemble does.
func (p flowPlan) errors(maxStep float64, curves, finer [][][]float64) runfolder.FlowIntegration {
	const (
		richardson = 16.0 / 15 // half steps leave a 16th of the error
		faint      = 0.01      // a t²E under this part of the reference counts as that, since E may be 0
	)
	var energy, charge, scale float64
	shifts := map[string][]float64{}
	for s, curve := range curves {
		for k := 1; k < len(curve) && 2*k < len(finer[s]); k++ {
			a, b := curve[k], finer[s][2*k]
			dE, dQ := math.Abs(a[1]-b[1])/max(b[1], faint*p.reference/square(b[0])), math.Abs(a[2]-b[2])
			if finite.All(dE, dQ) { // a field that is not finite is the analysis's to report
				energy, charge = max(energy, dE), max(charge, dQ)
			}
		}
		better := p.scalesOf(finer[s])
		for name, x := range p.scalesOf(curve) {
			if shift := x.Chain.Average()/better[name].Chain.Average() - 1; finite.All(shift) {
				shifts[name] = append(shifts[name], shift)
			}
		}
	}
	for _, shift := range shifts {
		scale = max(scale, math.Abs(stat.Mean(shift, nil)))
	}
	return runfolder.FlowIntegration{MaxStep: maxStep, EnergyError: richardson * energy, ScaleError: richardson * scale, ChargeError: richardson * charge}
}

// scalesOf finds t0 and w0 on the rows of one configuration.
func (p flowPlan) scalesOf(rows [][]float64) Quantities {
	var c curves
	for _, row := range rows {
		c.times, c.energy = append(c.times, row[0]), append(c.energy, stats.Series{{row[1]}})
	}
	return c.refined().scales(p.reference)
}

// commonTime is a time for the Wilson flows of a whole ensemble, given the curves of a few of its configurations that ended
// by themselves. The scales of one configuration scatter by about 8t/√V of themselves, so it may have ended early.
func (p flowPlan) commonTime(s Setting, curves [][][]float64) float64 {
	// With the margin of pastScales, this covers the earliest of 300 configurations of SU(3) on 6⁴ by a third.
	const deviations = 2
	var ends []float64
	for _, curve := range curves {
		ends = append(ends, curve[len(curve)-1][0])
	}
	end := stat.Mean(ends, nil)
	scatter := 8 * end / math.Sqrt(float64(len(ends))*volume(p.Bulk(p.size)))
	end = min(end*(1+deviations*scatter), p.longest())
	if p.FlowStep > 0 {
		return p.FlowStep * math.Ceil(end/p.FlowStep)
	}
	return lastTime(p.stepsPast(s, end))
}
