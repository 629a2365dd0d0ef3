package measure

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"latflow/action"
	"latflow/action/loop"
	"latflow/action/program"
	"latflow/fields"
	"latflow/integrator"
	"latflow/io/runfolder"
	"latflow/params"
)

// The columns of wilson_flow.csv, beside the index and the Charge.
const (
	FlowTime     = "t"
	FlowedEnergy = "energy"
)

func describeWilsonFlow() Description {
	return Description{
		Results: []Traits{
			{Name: "chi_top", Topological: true, FluxEffect: ruledByFlux},
			{Name: "t0", Chief: true, FluxEffect: ruledByFlux},
			{Name: "w0", FluxEffect: ruledByFlux},
		},
		plan:   planWilsonFlow,
		derive: deriveScales,
	}
}

// A WilsonFlow integrates dV/dt = -g0² (∂S_Wilson) V in 4D (arXiv:1006.4518), at third order.
type WilsonFlow struct {
	space    *action.Space
	V        action.Field
	velocity integrator.Velocity
	stepper  *integrator.RungeKutta
	clover   *program.Program
}

// NewWilsonFlow sets up the Wilson flow on a space of links.
func NewWilsonFlow(space *action.Space) *WilsonFlow {
	wilson := action.Gauge{Beta: 2 * float64(space.Group().N)}.Bind(space)
	return &WilsonFlow{space: space, V: space.NewConfiguration(),
		stepper: integrator.RK3().Bind(space), clover: space.Compile(clover),
		velocity: func(_ float64, V, X action.Field, keep float64) []float64 {
			wilson.Force(V, X, keep, -1)
			return nil
		}}
}

// clover has the outputs Σ_x E and Q, with E = G^a_μν G^a_μν / 4 and Q = Σ_x ε_μνρσ G^a_μν G^a_ρσ / 64π².
// G_μν is the part in the algebra of the mean of the four plaquettes around a site.
func clover(p *program.Builder) {
	var G [4][4]program.Value
	for nu := range 4 {
		for mu := range nu {
			x, y := loop.Forward(mu), loop.Forward(nu)
			leaves := p.PathSum(program.Offset{}, []loop.Path{
				loop.NewPath(x, y, -x, -y), loop.NewPath(y, -x, -y, x), loop.NewPath(-x, -y, x, y), loop.NewPath(-y, x, y, -x)})
			G[mu][nu] = p.Apply(program.Project, fields.Algebra, []program.Coefficient{program.Number(-0.5)}, leaves, p.Identity())
			p.Output(0, program.Inner(program.Number(0.5), G[mu][nu], G[mu][nu]))
		}
	}
	k := program.Number(1 / (8 * math.Pi * math.Pi))
	p.Output(1, program.Inner(k, G[0][1], G[2][3]), program.Inner(k.Times(-1), G[0][2], G[1][3]), program.Inner(k, G[0][3], G[1][2]))
}

// Advance takes one step of the Wilson flow, in place.
func (f *WilsonFlow) Advance(V action.Field, h float64) {
	f.stepper.Integrate(f.velocity, V, nil, 0, h, 1)
}

// curves flows a copy of U by steps of h, and returns the rows (t, E, Q) of each sample from t = 0. With a reference
// that is not 0, a sample ends as soon as it is pastScales. Like a Probe, it gives up when stop is true.
func (f *WilsonFlow) curves(U action.Field, h float64, steps int, reference float64, stop func() bool) [][][]float64 {
	n, sites := f.space.Samples(), float64(f.space.Lattice().Volume())
	rows, finished := make([][][]float64, n), make([]bool, n)
	f.space.Copy(f.V, U)
	for step := 0; ; step++ {
		t := math.Round(float64(step)*h*1e12) / 1e12 // 0.06, not 0.060000000000000005
		sums := f.space.Run(f.clover, action.Call{Fields: action.Fields{f.V}})
		for s := range rows {
			if !finished[s] {
				rows[s] = append(rows[s], []float64{t, sums[s] / sites, sums[n+s]})
				finished[s] = step == steps || reference > 0 && step > 0 && pastScales(rows[s][step-1], rows[s][step], reference)
			}
		}
		if !slices.Contains(finished, false) {
			return rows
		}
		if stop() {
			return nil
		}
		f.Advance(f.V, h)
	}
}

// pastScales reports whether both t²E and t d(t²E)/dt are well above the reference at the second of two rows.
// Lattice artefacts make the slope large at the first steps too, but not together with the value.
func pastScales(a, b []float64, reference float64) bool {
	const margin = 1.5 // the scales of one configuration scatter about the ensemble's
	before, now := a[0]*a[0]*a[1], b[0]*b[0]*b[1]
	least := min(now, b[0]*(now-before)/(b[0]-a[0]))
	return least >= margin*reference || math.IsNaN(least)
}

// mostSteps take √(8t) to the shortest extent.
func mostSteps(size []int, step float64) int {
	return int(math.Ceil(math.Pow(float64(slices.Min(size)), 2) / 8 / step))
}

// commonTime is a time for the Wilson flows of a whole ensemble, given the times at which a few of its configurations ended
// by themselves. The scales of one configuration scatter by about 8t/√V of themselves, so it may have ended early.
func commonTime(size []int, step float64, ends []float64) float64 {
	// With the margin of pastScales, this covers the earliest of 300 configurations of SU(3) on 6⁴ by a third.
	const deviations = 2
	end := stat.Mean(ends, nil)
	scatter := 8 * end / math.Sqrt(float64(len(ends))*volume(size))
	return step * min(math.Ceil(end*(1+deviations*scatter)/step), float64(mostSteps(size, step)))
}

// planWilsonFlow measures the curves. With flow_time = "auto", its setting is the time of all Wilson flows.
func planWilsonFlow(shape params.Shape, _ *params.Theory, section params.Measure) *Observable {
	if section.FlowStep <= 0 {
		return nil
	}
	o := &Observable{Table: runfolder.WilsonFlowFile, Key: "flow", Print: printCurve, Columns: []string{FlowTime, FlowedEnergy, Charge},
		Due: func(index int, pace Pace) bool { return pace.Every(section.Every, index) }}
	o.Bind = func(space *action.Space) Probe {
		f := NewWilsonFlow(space)
		return func(U action.Field, time float64, stop func() bool) [][][]float64 {
			if section.FlowAuto && time == 0 {
				return f.curves(U, section.FlowStep, mostSteps(shape.Size, section.FlowStep), scaleReference(space.Group()), stop)
			}
			// The step is shortened if whole ones miss the time by more than rounding.
			time = cmp.Or(time, section.FlowTime)
			steps := int(math.Ceil(time/section.FlowStep - 1e-9))
			return f.curves(U, time/float64(max(steps, 1)), steps, 0, stop)
		}
	}
	if !section.FlowAuto {
		return o
	}
	// For so many steps after a hot start the field is too rough to choose, and each Wilson flow finds its own end.
	const roughSteps = 20
	o.Ready = func(index int, pace Pace) bool { return !pace.Rough || pace.Discarded+index/pace.Chains >= roughSteps }
	o.Choose = func(curves [][][]float64) float64 {
		var ends []float64
		for _, curve := range curves {
			ends = append(ends, curve[len(curve)-1][0])
		}
		return commonTime(shape.Size, section.FlowStep, ends)
	}
	return o
}

func printCurve(w io.Writer, curve [][]float64) {
	fmt.Fprintf(w, "  %8s %14s %14s %14s\n", "t", "energy", "t² energy", "q")
	for _, point := range curve {
		t, energy, q := point[0], point[1], point[2]
		fmt.Fprintf(w, "  %8.6g %14.9f %14.9f %14.9f\n", t, energy, t*t*energy, q)
	}
}
