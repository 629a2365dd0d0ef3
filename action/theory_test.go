package action_test

import (
	"fmt"
	"math"
	"testing"

	"pgregory.net/rapid"

	"latflow/action"
	"latflow/action/loop"
	"latflow/decomp"
	"latflow/fields"
	"latflow/internal/testkit/plain"
	"latflow/internal/testkit/rig"
	"latflow/params"
)

// plainAction writes out the loops, so that it does not share the terms with the engine.
func plainAction(g action.Gauge) func(*plain.Field) float64 {
	return func(f *plain.Field) (S float64) {
		for _, site := range f.Sites() {
			for mu := range f.Dims {
				for nu := range f.Dims {
					x, y := loop.Forward(mu), loop.Forward(nu)
					if mu < nu {
						S -= (1 - 8*g.C1) * real(f.Product(site, loop.NewPath(x, y, -x, -y)).Trace())
					}
					if mu != nu && g.C1 != 0 {
						S -= g.C1 * real(f.Product(site, loop.NewPath(x, x, y, -x, -x, -y)).Trace())
					}
				}
			}
		}
		return S * g.Beta / float64(f.N)
	}
}

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s = %.12g, want %.12g", what, got, want)
	}
}

func everyGauge(t *testing.T, lattices [][]int, test func(*testing.T, action.Gauge, *action.Space)) {
	for _, group := range rig.Groups() {
		for _, extents := range lattices {
			for _, c1 := range []float64{0, -0.331, 1.0 / 8} {
				t.Run(fmt.Sprint(group, extents, c1), func(t *testing.T) { test(t, action.Gauge{Beta: 2.5, C1: c1}, rig.Links(t, group, extents...)) })
			}
		}
	}
}

func TestGaugeActionAndForce(t *testing.T) {
	everyGauge(t, [][]int{{4, 3}, {2, 3, 2}, {3, 2, 2, 2}}, func(t *testing.T, g action.Gauge, space *action.Space) {
		theory, U, P := g.Bind(space), space.NewConfiguration(), space.NewTangent()
		space.Hot(U, fields.Draw{Key: 1})
		space.Gaussian(P, fields.Draw{Key: 2})
		f, before := rig.Get(space, U, 1), rig.Tangent(space, P, 1)
		near(t, "S", theory.Action(U)[1], plainAction(g)(f), 1e-11)
		theory.Force(U, P, 0.5, 2)
		after, slope := rig.Tangent(space, P, 1), 0.0
		for i, x := range before {
			slope += x.Dot(after[i].Sub(x.Scale(0.5))) / 2
		}
		near(t, "X·∂S", slope, f.Derivative(plainAction(g), before), 1e-5*(1+math.Abs(slope)))

		theory.Force(U, P, 0, math.NaN())
		theory.Force(U, P, 0, 2)
		for i, x := range rig.Tangent(space, P, 1) {
			near(t, "the force that replaces NaN", x.Add(before[i].Scale(0.5)).Sub(after[i]).Norm(), 0, 1e-6)
		}
	})
}

func TestOverrelaxationKeepsTheAction(t *testing.T) {
	everyGauge(t, [][]int{{6, 7}, {3, 4, 5}, {4, 3, 3, 3}}, func(t *testing.T, g action.Gauge, space *action.Space) {
		if group := space.Group(); !group.Special && group.N > 1 {
			return
		}
		theory, U := g.Bind(space), space.NewConfiguration()
		space.Hot(U, fields.Draw{Key: 1})
		before, S := rig.Get(space, U, 0), theory.Action(U)[0]
		theory.Overrelax()(U)
		near(t, "S", theory.Action(U)[0], S, 1e-10)
		for i, u := range rig.Get(space, U, 0).Links {
			if u.Sub(before.Links[i]).Norm() < 1e-6 {
				t.Fatalf("link %d has not moved", i)
			}
		}
	})
}

func TestScalarActionAndForce(t *testing.T) {
	a := action.Phi4{M2: -4, Lambda: 1.3}
	for _, extents := range [][]int{{5, 4}, {2, 3, 4}, {2, 2, 3, 2}} {
		space := action.Scalars(rig.Backend(t, rig.Config(rig.U(1), extents...)))
		theory, field, P, size := a.Bind(space), space.NewConfiguration(), space.NewTangent(), space.Lattice().Size
		read := func(f action.Field) (values []float64) {
			rig.Sites(space, f, 1, 1, func(_ loop.Offset, v []float64) { values = append(values, v[0]) })
			return values
		}
		space.Hot(field, fields.Draw{Key: 1})
		phi := read(field)
		S := func() (S float64) {
			for i, x := range phi {
				S += a.M2*x*x + a.Lambda*x*x*x*x
				for mu := range extents {
					next := decomp.Site(i, size)
					next[mu] = (next[mu] + 1) % size[mu]
					S += math.Pow(phi[decomp.Index(next, size)]-x, 2)
				}
			}
			return S
		}
		near(t, "S", theory.Action(field)[1], S(), 1e-11)
		theory.Force(field, P, 0, math.NaN())
		theory.Force(field, P, 0, 4)
		theory.Force(field, P, -0.5, 3)
		for i, force := range read(P) {
			const h = 1e-5
			x := phi[i]
			phi[i] = x + h
			above := S()
			phi[i] = x - h
			near(t, "∂S", force, (above-S())/(2*h), 1e-6)
			phi[i] = x
		}
		theory.Cold().Fill(field, fields.Draw{})
		theory.Force(field, P, 0, 1)
		near(t, "the force on a cold start", space.Norm2(P)[1], 0, 1e-20)
		near(t, "its action", theory.Action(field)[1], -float64(len(phi))*a.M2*a.M2/(4*a.Lambda), 1e-11)
	}
}

// keepsAction fails if overrelaxation changes the action, as two links of one loop in one pass would, or a stale ghost.
func keepsAction(t interface {
	rapid.TB
	rig.Cleaner
}, links func(action.Backend) *action.Space, c1 float64, extents ...int) {
	config := rig.Config(rig.U(1), extents...)
	config.Samples, config.Reach, config.Uneven = 1, action.LocalReach(params.Theory{C1: c1}), true
	space := links(rig.Backend(t, config))
	theory, U := action.Gauge{Beta: 1, C1: c1}.Bind(space), space.NewConfiguration()
	overrelax := theory.Overrelax()
	space.Hot(U, fields.Draw{Key: 1})
	before := theory.Action(U)[0]
	overrelax(U)
	if after := theory.Action(U)[0]; !(math.Abs(after-before) < 1e-8) {
		t.Fatalf("S goes from %g to %g", before, after)
	}
}

func TestOverrelaxationKeepsTheActionOnAnyExtents(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		dims, c1 := rapid.IntRange(3, 4).Draw(t, "dims"), rapid.SampledFrom([]float64{0, 0, -0.331}).Draw(t, "c1")
		links := action.Links
		if rapid.Bool().Draw(t, "open") {
			links = action.OpenLinks
		}
		keepsAction(t, links, c1, rapid.SliceOfN(rapid.IntRange(48/dims-6, 96/dims-11), dims, dims).Draw(t, "extents")...)
	})
	keepsAction(t, action.Links, -0.331, 48, 48, 48, 40) // so large that it stores only the longer bridge
}
