package train

import (
	"math"

	"latflow/action"
	"latflow/action/program"
	"latflow/fields"
	"latflow/integrator"
	"latflow/luscher"
	"latflow/sampler"
)

// A featureSource draws lattices from p_t ∝ exp(-tS) on one Backend, and measures on them
//
//	F_i = ΔW_i - t ∂S·∂W_i for each term of a flow, and then S.
//
// The flow is exact if Σ c_i(t) F_i + S is constant under p_t at every t.
type featureSource struct {
	flow        *luscher.Flow
	derivatives *program.Program
	beta        float64
	theory      *action.GaugeTheory
	update      sampler.Update
	setting     float64
	U, force    action.Field
	reports     [][]float64
}

func newFeatureSource(space *action.Space, flow *luscher.Flow, derivatives *program.Program, target action.Gauge) *featureSource {
	space.Prepare(derivatives)
	f := &featureSource{flow: flow, derivatives: derivatives, beta: target.Beta, theory: target.Bind(space),
		U: space.NewConfiguration(), force: space.NewTangent()}
	for range space.Samples() {
		f.reports = append(f.reports, make([]float64, 2))
	}
	if g := space.Group(); g.Special || g.N == 1 {
		f.update = sampler.NewHeatbath(f.theory, 1)
		return f
	}
	// U(N) has no heatbath. The stiffest modes have frequencies of about √(Dβ/N), times √(1 - 8 c1) with rectangles.
	splitting, _ := integrator.NamedSplitting("omf4")
	hmc := sampler.NewHMC(f.theory, splitting, 1.5)
	hmc.Jitter = true
	stiffness := float64(space.Lattice().Dims) * target.Beta / float64(space.Group().N) * (1 - 8*target.C1)
	f.update, f.setting = hmc, math.Ceil(1+math.Sqrt(stiffness))
	return f
}

// advance takes one step of the chains at time t.
func (f *featureSource) advance(t float64, draw fields.Draw, lenient bool) {
	f.theory.Beta = t * f.beta
	f.update.Step(f.U, sampler.Move{Draw: draw, Setting: f.setting, Lenient: lenient}, f.reports)
}

func (f *featureSource) measure(t float64, rows [][]float64) {
	space, basis := f.theory.On(), f.flow.Basis
	n, terms := len(rows), len(f.flow.Terms)
	f.theory.Beta = f.beta
	for s, S := range f.theory.Action(f.U) {
		rows[s][terms] = S
	}
	f.theory.Force(f.U, f.force, 0, t)
	sums := space.Run(f.derivatives, action.Call{Fields: [3]action.Field{f.U, f.force}})
	for s, row := range rows {
		for i := range terms {
			row[i] = -sums[(len(basis.Terms)+i)*n+s]
			for _, e := range basis.Laplacian[i] {
				row[i] += e.Value * sums[e.Term*n+s]
			}
		}
	}
}
