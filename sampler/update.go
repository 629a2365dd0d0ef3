package sampler

import (
	"math"

	"latflow/action"
	"latflow/fields"
	"latflow/integrator"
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
	// Lenient gives up exactness to get away from a cold or hot start. There, ΔH grows
	// with the volume, and HMC would reject every trajectory.
	Lenient bool
}

// unitarizeEvery is the number of steps after which a local update puts its links back on the group.
// Each step adds rounding errors of about 1e-16.
const unitarizeEvery = 8

// HMC is hybrid Monte Carlo for H = P·P/2 + S.
type HMC struct {
	theory    action.Theory
	splitting integrator.Splitting
	length    float64
	// Jitter draws each trajectory's length between a half and one and a half times the given
	// one. A nearly free field needs that: modes whose period divides a fixed length never move.
	Jitter bool

	trial, P action.Field
	accepted []bool
}

// NewHMC returns the update with trajectories of the given length.
func NewHMC(theory action.Theory, splitting integrator.Splitting, length float64) *HMC {
	space := theory.On()
	return &HMC{theory: theory, splitting: splitting, length: length,
		trial: space.NewConfiguration(), P: space.NewTangent(), accepted: make([]bool, space.Samples())}
}

// Columns is ΔH.
func (h *HMC) Columns() []string { return []string{"delta_h"} }

// Step runs one trajectory.
func (h *HMC) Step(U action.Field, move Move, rows [][]float64) {
	space := h.theory.On()
	addEnergy := func(sign float64) {
		for s, norm := range space.Norm2(h.P) {
			rows[s][1] += sign * norm / 2
		}
		for s, S := range h.theory.Action(h.trial) {
			rows[s][1] += sign * S
		}
	}
	for _, row := range rows {
		row[0], row[1] = 0, 0
	}
	stretch := 1.0
	if h.Jitter {
		stretch = 0.5 + move.Key.For("length").Uniform(move.Step, 0)
	}
	space.Gaussian(h.P, move.Draw)
	space.Copy(h.trial, U)
	addEnergy(-1)
	h.splitting.Trajectory(h.theory, h.trial, h.P, stretch*h.length, int(math.Ceil(stretch*move.Setting)))
	space.Unitarize(h.trial)
	addEnergy(+1)
	key := move.Key.For("accept")
	for s, row := range rows {
		threshold := -math.Log(key.Uniform(move.Step, move.FirstChain+s))
		if move.Lenient {
			threshold += 0.1 * float64(space.Lattice().Volume())
		}
		if h.accepted[s] = row[1] < threshold; h.accepted[s] {
			row[0] = 1
		}
		if math.IsNaN(row[1]) {
			row[1] = math.Inf(1) // the trajectory blew up
		}
	}
	space.CopyWhere(U, h.trial, h.accepted)
}

// heatbath is one heatbath sweep and some overrelaxation sweeps.
type heatbath struct {
	space       *action.Space
	sweep       func(action.Field, fields.Draw)
	overrelax   func(action.Field)
	reflections int
}

// NewHeatbath returns the update for U(1) or SU(N), with the given number of overrelaxation sweeps.
func NewHeatbath(theory *action.GaugeTheory, overrelax int) Update {
	return &heatbath{theory.On(), theory.Heatbath(), theory.Overrelax(), overrelax}
}

func (h *heatbath) Columns() []string { return nil }

func (h *heatbath) Step(U action.Field, move Move, rows [][]float64) {
	h.sweep(U, move.Draw)
	for range h.reflections {
		h.overrelax(U)
	}
	if move.Step%unitarizeEvery == 0 || h.reflections > unitarizeEvery {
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
	if move.Step%unitarizeEvery == 0 {
		m.space.Unitarize(U)
	}
}
