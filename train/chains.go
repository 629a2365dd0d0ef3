package train

import (
	"math"
	"slices"

	"latflow/action"
	"latflow/fields"
	"latflow/integrator"
	"latflow/params"
	"latflow/sampler"
)

// Chains is the number of Markov chains that feed training. It is fixed, so that
// the model does not depend on the number of ranks and threads.
const Chains = 32

const (
	// settlingSteps take a chain from one node in t to the next, or from a hot start to the first.
	settlingSteps = 12
	// thermalSteps take a small lattice from a cold start to equilibrium at any coupling.
	thermalSteps = 120
	// mostMDSteps bounds the cost of a trajectory. At a coupling that asks for more, the field is
	// nearly free, and a trajectory that is shorter in proportion still spans a period of its modes.
	mostMDSteps = 32
	// trajectory is the full length. A longer one decorrelates more, at a lower acceptance.
	trajectory = 1.5
)

// A chain is the Markov chains of one Backend, whose coupling may change as they go.
type chain struct {
	action.Path
	theory  *action.PathTheory
	update  sampler.Update
	setting float64
	U       action.Field
	reports [][]float64
	next    fields.Draw
	halt    func() bool // nil for never
}

func newChain(space *action.Space, c action.Path, overrelax int, halt func() bool) *chain {
	f := &chain{Path: c, theory: c.Bind(space), U: space.NewConfiguration(), halt: halt}
	const reported = 2 // the acceptance, and HMC's ΔH
	f.reports = slices.Collect(slices.Chunk(make([]float64, space.Samples()*reported), reported))
	if space.Group().HasHeatbath() && !(params.Theory{C1: c.C1}).Wraps(space.Lattice().Extents()) {
		f.update = sampler.NewHeatbath(f.theory, overrelax)
		return f
	}
	// The stiffest modes have frequencies of about √(Dβ/N) with the Wilson action.
	stiffness := float64(space.Lattice().Dims) * max(c.Beta, c.Start) / float64(space.Group().N) * c.FreeStiffness()
	steps := math.Ceil(1 + math.Sqrt(stiffness))
	splitting, _ := integrator.NamedSplitting("omf4")
	f.update, f.setting = sampler.NewHMC(f.theory, splitting, trajectory*min(1, mostMDSteps/steps)), min(steps, mostMDSteps)
	return f
}

// restart begins new chains, in equilibrium at the coupling Start.
func (c *chain) restart(key fields.Key, first int) {
	c.next = fields.Draw{Key: key, FirstChain: first}
	if c.Start == 0 {
		c.theory.On().Hot(c.U, c.next)
		return
	}
	c.theory.On().Cold(c.U)
	c.settle(0, thermalSteps)
}

// settle brings the chains to equilibrium at time t.
func (c *chain) settle(t float64, steps int) {
	for i := range steps {
		c.step(t, i < steps/2)
	}
}

// advance gives nearly independent lattices at time t, as far as small loops can tell.
func (c *chain) advance(t float64) {
	for range c.theory.On().Lattice().Dims - 1 {
		c.step(t, false)
	}
}

func (c *chain) step(t float64, lenient bool) {
	if c.halt != nil && c.halt() {
		return
	}
	c.theory.MoveTo(t)
	c.next.Step++
	c.update.Step(c.U, sampler.Move{Draw: c.next, Setting: c.setting, Lenient: lenient}, c.reports)
}
