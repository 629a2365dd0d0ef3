package measure

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"latflow/action"
	"latflow/action/loop"
	"latflow/action/program"
	"latflow/decomp"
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

// A FlowPoint holds the clover energy density and topological charge at one flow time.
type FlowPoint struct {
	T      float64 `json:"t"`
	Energy float64 `json:"energy"`
	Q      float64 `json:"q"`
}

// FlowSchedule says how far the Wilson flow goes.
type FlowSchedule struct {
	// Step is shortened, if need be, so that whole steps reach Time.
	Step, Time float64
	// With a Reference, Time is ignored. Each configuration then flows until both t²E and t d(t²E)/dt are
	// half again as large as that, well past the ensemble's t0 and w0, or until √(8t) is the shortest extent.
	Reference float64
}

// A WilsonFlow integrates dV/dt = -g0² (∂S_Wilson) V in 4D (arXiv:1006.4518), at third order.
type WilsonFlow struct {
	FlowSchedule
	space    *action.Space
	V        action.Field
	velocity integrator.Velocity
	stepper  *integrator.RungeKutta
	clover   *program.Program
}

// NewWilsonFlow sets up the Wilson flow on a space of links.
func NewWilsonFlow(space *action.Space, schedule FlowSchedule) *WilsonFlow {
	wilson := action.Gauge{Beta: 2 * float64(space.Group().N)}.Bind(space)
	return &WilsonFlow{FlowSchedule: schedule, space: space, V: space.NewConfiguration(),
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

// Curves flows a copy of U, and returns the points of each sample, from t = 0. It gives up,
// and returns nil, as soon as the collective function stop is true.
func (f *WilsonFlow) Curves(U action.Field, stop func() bool) [][]FlowPoint {
	n, lattice := f.space.Samples(), f.space.Lattice()
	h, steps := f.Step, int(math.Ceil(f.Time/f.Step-1e-9))
	if f.Reference > 0 {
		steps = mostSteps(lattice.Extents(), f.Step)
	} else if steps > 0 {
		h = f.Time / float64(steps)
	}
	curves, finished := make([][]FlowPoint, n), make([]bool, n)
	f.space.Copy(f.V, U)
	for step := 0; ; step++ {
		t := math.Round(float64(step)*h*1e12) / 1e12 // 0.06, not 0.060000000000000005
		sums := f.space.Run(f.clover, action.Call{Fields: [3]action.Field{f.V}})
		for s := range curves {
			if !finished[s] {
				curves[s] = append(curves[s], FlowPoint{t, sums[s] / float64(lattice.Volume()), sums[n+s]})
				finished[s] = step == steps || f.past(curves[s])
			}
		}
		if !slices.Contains(finished, false) {
			return curves
		}
		if stop() {
			return nil
		}
		f.Advance(f.V, h)
	}
}

// mostSteps take √(8t) to the shortest extent.
func mostSteps(size []int, step float64) int {
	return int(math.Ceil(math.Pow(float64(slices.Min(size)), 2) / 8 / step))
}

// CommonTime is a time for the Wilson flows of a whole ensemble, given the times at which a few of its configurations ended
// with a Reference. The scales of one configuration scatter by about 8t/√V of themselves, so it may have ended early.
func CommonTime(size []int, step float64, ends []float64) float64 {
	// With the half that the Reference adds, this covers the earliest of 300 configurations of SU(3) on 6⁴ by a third.
	const deviations = 2
	end := stat.Mean(ends, nil)
	scatter := 8 * end / math.Sqrt(float64(decomp.NewLattice(size...).Volume()*len(ends)))
	return step * min(math.Ceil(end*(1+deviations*scatter)/step), float64(mostSteps(size, step)))
}

func (f *WilsonFlow) past(curve []FlowPoint) bool {
	if f.Reference == 0 || len(curve) < 2 {
		return false
	}
	a, b := curve[len(curve)-2], curve[len(curve)-1]
	before, now := a.T*a.T*a.Energy, b.T*b.T*b.Energy
	// Lattice artefacts make the slope large at the first steps too, but not together with the value.
	const margin = 1.5 // the scales of one configuration scatter about the ensemble's
	least := min(now, b.T*(now-before)/(b.T-a.T))
	return least >= margin*f.Reference || math.IsNaN(least)
}

// planWilsonFlow measures the curves. With flow_time = "auto", its setting is the time of all Wilson flows.
func planWilsonFlow(shape params.Shape, _ *params.Theory, section params.Measure) *Observable {
	if section.FlowStep <= 0 {
		return nil
	}
	o := &Observable{Table: runfolder.WilsonFlowFile, Columns: []string{FlowTime, FlowedEnergy, Charge},
		Due: func(index int, pace Pace) bool { return pace.Every(section.Every, index) }}
	o.Bind = func(space *action.Space) Probe {
		wilsonFlow := NewWilsonFlow(space, FlowSchedule{})
		return func(U action.Field, time float64, stop func() bool) (rows [][][]float64) {
			wilsonFlow.FlowSchedule = FlowSchedule{Step: section.FlowStep, Time: cmp.Or(time, section.FlowTime)}
			if section.FlowAuto && time == 0 {
				wilsonFlow.Reference = ScaleReference(space.Group())
			}
			for _, curve := range wilsonFlow.Curves(U, stop) {
				var points [][]float64
				for _, p := range curve {
					points = append(points, []float64{p.T, p.Energy, p.Q})
				}
				rows = append(rows, points)
			}
			return rows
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
		return CommonTime(shape.Size, section.FlowStep, ends)
	}
	return o
}
