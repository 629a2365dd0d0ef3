package train

import (
	"errors"
	"fmt"
	"reflect"
	"testing"

	"latflow/action"
	"latflow/action/program"
	"latflow/decomp/comm"
	"latflow/internal/must"
	"latflow/internal/testkit/commtest"
	"latflow/internal/testkit/rig"
	"latflow/params"
)

// A countingHost counts the programs that its lattices run, on one thread.
type countingHost struct {
	*testHost
	// run is the count since the question that was last asked, and longest the most that it has been.
	run, longest, afterHalt int
	asked                   int64
}

type countingBackend struct {
	action.Backend
	host *countingHost
}

func (b countingBackend) Run(p *program.Program, call action.Call) []float64 {
	h := b.host
	if asked := h.questions.Load(); asked != h.asked {
		h.asked, h.run = asked, 0
	}
	if h.run++; h.halting() {
		h.afterHalt++
	}
	h.longest = max(h.longest, h.run)
	return b.Backend.Run(p, call)
}

func (h *countingHost) Team() (*action.Team, error) {
	team, err := h.testHost.Team()
	for _, space := range team.Members {
		space.Backend = countingBackend{space.Backend, h}
	}
	return team, err
}

// U(2) has no heatbath, so its chains run trajectories, whose stiffness grows with β as the flow's does.
func TestTheLargestCouplingStopsAtOnce(t *testing.T) {
	// The longest trajectory has 3/2 of mostMDSteps, each with five forces and five moves.
	const most = 20 * mostMDSteps
	for name, change := range map[string]func(*Plan){
		"search":        func(p *Plan) { p.Terms = 2 },
		"least squares": func(p *Plan) { p.Batch = Chains },
		"a base":        func(p *Plan) { p.Start, p.Given, p.Method = p.Beta/2, true, params.GaussNewton },
		"Gauss-Newton":  func(p *Plan) { p.Given, p.Method = true, params.GaussNewton },
		"Adam":          func(p *Plan) { p.Given, p.Method, p.Stages = true, params.Adam, 3 },
	} {
		for _, haltAt := range []int64{5, 300} {
			h := &countingHost{testHost: newHost(rig.U(2), 3, 3)}
			plan := h.plan(1, 1, 1, params.LeastSquares)
			plan.Beta, h.haltAt = params.MaxCoupling, haltAt
			change(&plan)
			if _, err := Train(plan, h, new(State)); !errors.Is(err, errStopped) || h.longest > most || h.afterHalt > most {
				t.Errorf("%s ends with %v, after %d programs without a question and %d past the stop", name, err, h.longest, h.afterHalt)
			}
		}
	}
}

// One rank gives up in the middle of a piece of work, on lattices that it shares with another.
func TestAHaltOnOneRankChangesNothing(t *testing.T) {
	alone := newHost(rig.U(1), 4, 3)
	for _, plan := range wholePlans(alone) {
		alone.questions.Store(0)
		want := must.Have(Train(plan, alone, new(State)))
		if err := commtest.Local(2, func(world comm.Comm) error {
			h, state := newHost(alone.group, alone.size...), new(State)
			h.world, h.blocks = world, 2
			for _, share := range []int64{50, 7, 3} {
				if h.questions.Store(0); world.Rank() == 1 {
					h.haltAt = alone.questions.Load() / share
				}
				if _, err := Train(plan, h, state); !errors.Is(err, errStopped) {
					return fmt.Errorf("%s goes on after a halt: %w", plan.Method, err)
				}
			}
			h.haltAt = 0
			if got := must.Have(Train(plan, h, state)); !reflect.DeepEqual(got.Model, want.Model) {
				return fmt.Errorf("%s gives %v, want %v", plan.Method, got.Theta, want.Theta)
			}
			return nil
		}); err != nil {
			t.Error(err)
		}
	}
}
