package sampler

import (
	"math"
	"slices"

	"latflow/action"
	"latflow/fields"
	"latflow/integrator"
	"latflow/measure"
)

// An Update is a step of a Markov chain, on the batch of one Backend.
type Update interface {
	// Columns names what Step reports of each sample after the acceptance.
	Columns() []string
	// Step updates U, and writes the acceptance and its columns to the start of each row.
	Step(U action.Field, move Move, rows [][]float64)
}

// A Move holds the arguments of a step.
type Move struct {
	fields.Draw
	// Setting is the number of steps of a trajectory, or the width of a Metropolis proposal.
	Setting float64
	// Lenient gives up exactness to get away from a start. There, ΔH grows
	// with the volume, and HMC would reject every trajectory.
	Lenient bool
	// Insistent repeats a rejected trajectory in finer steps, which is inexact too.
	Insistent bool
}

// UnitarizeEvery is the number of steps after which a local update puts its links back on the group.
// Each step adds rounding errors of about 1e-16.
const UnitarizeEvery = 8

// heatbath is one heatbath sweep and some overrelaxation sweeps.
type heatbath struct {
	space       *action.Space
	sweep       func(action.Field, fields.Draw)
	overrelax   func(action.Field)
	reflections int
}

// NewHeatbath returns the update for U(1) or SU(N), with the given number of overrelaxation sweeps.
func NewHeatbath(theory action.Stapled, overrelax int) Update {
	return &heatbath{theory.On(), theory.Heatbath(), theory.Overrelax(), overrelax}
}

func (h *heatbath) Columns() []string { return nil }

func (h *heatbath) Step(U action.Field, move Move, rows [][]float64) {
	h.sweep(U, move.Draw)
	for range h.reflections {
		h.overrelax(U)
	}
	if move.Step%UnitarizeEvery == 0 || h.reflections > UnitarizeEvery { // weighted links are left to whoever weighs them
		h.space.Unitarize(U)
	}
	for _, row := range rows {
		row[0] = 1
	}
}

type metropolis struct {
	space *action.Space
	sweep action.MetropolisSweep
}

// NewMetropolis returns the update by one sweep of local proposals. Its acceptance is the fraction of those.
func NewMetropolis(theory action.Theory) Update { return &metropolis{theory.On(), theory.Metropolis()} }

func (m *metropolis) Columns() []string { return nil }

func (m *metropolis) Step(U action.Field, move Move, rows [][]float64) {
	for s, fraction := range m.sweep(U, move.Setting, move.Draw) {
		rows[s][0] = fraction
	}
	if move.Step%UnitarizeEvery == 0 {
		m.space.Unitarize(U)
	}
}

// HMC is hybrid Monte Carlo for H = P·P/2 + S. Each trajectory's length is drawn between a half and one and a half
// times the given one. At weak coupling the field is nearly free, and modes whose period divides a fixed length never move.
type HMC struct {
	theory    action.Theory
	splitting integrator.Splitting
	length    float64
	// jitter is the width of the range of lengths, over their mean.
	jitter float64

	trial, P          action.Field
	deltaH            []float64
	accepted, waiting []bool
}

const (
	// lenientPerSite is the further ΔH, for each site, that a lenient step accepts.
	lenientPerSite = 0.1
	// mostHalvings bounds how often an insistent step halves the step size, for a chain that even so does not accept.
	mostHalvings = 10
)

// NewHMC returns the update with trajectories of the given mean length.
func NewHMC(theory action.Theory, splitting integrator.Splitting, length float64) *HMC {
	space := theory.On()
	n := space.Samples()
	return &HMC{theory: theory, splitting: splitting, length: length, jitter: 1, trial: space.NewConfiguration(), P: space.NewTangent(),
		deltaH: make([]float64, n), accepted: make([]bool, n), waiting: make([]bool, n)}
}

// Columns is ΔH.
func (h *HMC) Columns() []string { return []string{measure.DeltaH} }

// Step runs one trajectory. An insistent one reports its first ΔH.
func (h *HMC) Step(U action.Field, move Move, rows [][]float64) {
	space := h.theory.On()
	stretch := 1 + h.jitter*(move.Key.For("length").Uniform(move.Step, 0)-0.5)
	steps, key := int(math.Ceil(stretch*move.Setting)), move.Key.For("accept")
	allowance, halvings := 0.0, 0
	if move.Lenient {
		allowance = lenientPerSite * float64(space.Lattice().Volume())
	}
	if move.Insistent {
		halvings = mostHalvings
	}
	for halved := 0; halved == 0 || halved <= halvings && slices.Contains(h.waiting, true); halved++ {
		h.propose(U, move, stretch*h.length, steps<<halved)
		for s, row := range rows {
			if halved == 0 {
				row[0], row[1], h.waiting[s] = 0, h.deltaH[s], true
			}
			h.accepted[s] = h.waiting[s] && h.deltaH[s] < allowance-math.Log(key.Uniform(move.Step, move.FirstChain+s))
			if h.accepted[s] {
				row[0], h.waiting[s] = 1, false
			}
		}
		space.CopyWhere(U, h.trial, h.accepted)
	}
}

// propose integrates from U into h.trial, and sets h.deltaH. That is +∞ for a trajectory that blows up.
func (h *HMC) propose(U action.Field, move Move, length float64, steps int) {
	space := h.theory.On()
	addEnergy := func(sign float64) {
		for s, norm := range space.Norm2(h.P) {
			h.deltaH[s] += sign * norm / 2
		}
		for s, S := range h.theory.Action(h.trial) {
			h.deltaH[s] += sign * S
		}
	}
	clear(h.deltaH)
	space.Gaussian(h.P, move.Draw)
	space.Copy(h.trial, U)
	addEnergy(-1)
	h.splitting.Trajectory(h.theory, h.trial, h.P, length, steps)
	space.Unitarize(h.trial)
	addEnergy(+1)
	for s, dH := range h.deltaH {
		if math.IsNaN(dH) {
			h.deltaH[s] = math.Inf(1)
		}
	}
}
