package sampler_test

import (
	"math"
	"math/cmplx"
	"testing"

	"gonum.org/v1/gonum/stat"

	"latflow/action"
	"latflow/fields"
	"latflow/integrator"
	"latflow/internal/testkit/plain"
	"latflow/internal/testkit/rig"
	"latflow/sampler"
)

// A chain repeats an update, from a hot start.
type chain struct {
	space  *action.Space
	update sampler.Update
	U      action.Field
	move   sampler.Move
	rows   [][]float64
}

func newChain(space *action.Space, update sampler.Update, setting float64) *chain {
	c := &chain{space: space, update: update, U: space.NewConfiguration(), move: sampler.Move{Draw: fields.Draw{Key: 5}, Setting: setting}}
	space.Hot(c.U, fields.Draw{Key: 6})
	for range space.Samples() {
		c.rows = append(c.rows, make([]float64, 1+len(update.Columns())))
	}
	return c
}

func (c *chain) step() {
	c.update.Step(c.U, c.move, c.rows)
	c.move.Step++
}

func splitting(t *testing.T, name string) integrator.Splitting {
	s, err := integrator.NamedSplitting(name)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func everyUpdate(t *testing.T, threads int, test func(*testing.T, *chain)) {
	for _, g := range rig.Groups() {
		config := rig.Config(g, 4, 2)
		config.Samples, config.Threads = 2, threads
		space := action.Links(rig.Backend(t, config))
		theory := action.Gauge{Beta: float64(g.N * g.N)}.Bind(space)
		chains := map[string]*chain{
			"hmc":        newChain(space, sampler.NewHMC(theory, splitting(t, "omf2"), 1), 3),
			"metropolis": newChain(space, sampler.NewMetropolis(theory), 0.4),
		}
		if g.Special || g.N == 1 {
			chains["heatbath"] = newChain(space, sampler.NewHeatbath(theory, 4), 0)
		}
		for name, c := range chains {
			t.Run(g.String()+"/"+name, func(t *testing.T) { test(t, c) })
		}
	}
}

func TestLinksStayInTheGroup(t *testing.T) {
	everyUpdate(t, 1, func(t *testing.T, c *chain) {
		for range 1000 {
			c.step()
		}
		g := c.space.Group()
		for _, u := range rig.Get(c.space, c.U, 0).Links {
			if d := u.Mul(u.Dagger()).Sub(plain.Identity(g.N)).Norm(); !(d < 3e-14) || g.Special && cmplx.Abs(u.Det()-1) > 3e-14 {
				t.Fatalf("a link is %g from unitary, with the determinant %v", d, u.Det())
			}
		}
	})
}

func TestAStepDoesNotAllocate(t *testing.T) {
	everyUpdate(t, 2, func(t *testing.T, c *chain) {
		if n := testing.AllocsPerRun(10, c.step); n > 0 {
			t.Errorf("%g allocations", n)
		}
	})
}

// With steps this coarse, ⟨ΔH⟩ lies many errors above 0, so that the identity is no triviality.
func TestMeanOfExpMinusDeltaH(t *testing.T) {
	for name, theory := range map[string]action.Theory{
		"U(1)":  action.Gauge{Beta: 4}.Bind(rig.Links(t, rig.U(1), 4, 4)),
		"SU(3)": action.Gauge{Beta: 2, C1: -1.0 / 12}.Bind(rig.Links(t, rig.SU(3), 3, 3)),
		"phi4":  action.Phi4{M2: -1, Lambda: 0.2}.Bind(action.Scalars(rig.Backend(t, rig.Config(rig.U(1), 4, 4)))),
	} {
		c := newChain(theory.On(), sampler.NewHMC(theory, splitting(t, "leapfrog"), 1), 4)
		var weights, changes []float64
		for step := range 4000 {
			c.move.Lenient = step < 20
			c.step()
			for _, row := range c.rows {
				if step >= 100 {
					weights, changes = append(weights, math.Exp(-row[1])), append(changes, row[1])
				}
			}
		}
		mean, deviation := stat.MeanStdDev(weights, nil)
		err, excess := deviation/math.Sqrt(float64(len(weights))), stat.Mean(changes, nil)
		if t.Logf("%s: ⟨exp(-ΔH)⟩ = %.4f ± %.4f, ⟨ΔH⟩ = %.4f", name, mean, err, excess); !(math.Abs(mean-1) < 4*err && excess > 6*err) {
			t.Fail()
		}
	}
}

func TestATrajectoryThatBlowsUpIsRejected(t *testing.T) {
	theory := action.Phi4{M2: 1, Lambda: 50}.Bind(action.Scalars(rig.Backend(t, rig.Config(rig.U(1), 4, 4))))
	c := newChain(theory.On(), sampler.NewHMC(theory, splitting(t, "leapfrog"), 20), 20)
	S := theory.Action(c.U)[0]
	for _, c.move.Lenient = range []bool{true, false} {
		if c.step(); c.rows[0][0] != 0 || !math.IsInf(c.rows[0][1], 1) || theory.Action(c.U)[0] != S {
			t.Errorf("the step reports %v, and takes S from %g to %g", c.rows[0], S, theory.Action(c.U)[0])
		}
	}
	// An insistent step finds finer steps that move.
	c.move.Insistent = true
	if c.step(); c.rows[0][0] != 1 || !math.IsInf(c.rows[0][1], 1) || !(theory.Action(c.U)[0] < S) {
		t.Errorf("the insistent step reports %v, and takes S from %g to %g", c.rows[0], S, theory.Action(c.U)[0])
	}
}
