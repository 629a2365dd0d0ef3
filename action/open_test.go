package action_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"latflow/action"
	"latflow/action/loop"
	"latflow/fields"
	"latflow/internal/testkit/plain"
	"latflow/internal/testkit/rig"
)

// plainOpenAction leaves out the loops that would pass the last slice, and so does not rely on its zeros.
func plainOpenAction(g action.Gauge) func(*plain.Field) float64 {
	return func(f *plain.Field) (S float64) {
		time, last := f.Dims-1, f.Extents[f.Dims-1]-1
		for _, site := range f.Sites() {
			add := func(c float64, mu, nu, width int) {
				var far loop.Offset
				far[mu], far[nu] = width, 1
				if far[time] == 0 && (site[time] == 0 || site[time] == last) {
					c /= 2
				}
				if c != 0 && site[time]+far[time] <= last {
					S -= c * real(f.Product(site, loop.Rectangle(mu, nu, width, 1)).Trace())
				}
			}
			for nu := range f.Dims {
				for mu := range nu {
					add(1-8*g.C1, mu, nu, 1)
					add(g.C1, mu, nu, 2)
					add(g.C1, nu, mu, 2)
				}
			}
		}
		return S * g.Beta / float64(f.N)
	}
}

// checkLinks wants zeros for the missing links, and all others in the group.
func checkLinks(t *testing.T, after string, f *plain.Field) {
	t.Helper()
	for _, site := range f.Sites() {
		for mu := range f.Dims {
			u, want := f.Link(site, mu), plain.Identity(f.N)
			if mu == f.Dims-1 && site[mu] == f.Extents[mu]-1 {
				want = plain.Zero(f.N)
			}
			if off := u.Mul(u.Dagger()).Sub(want).Norm(); !(off <= 1e-12*want.Norm()) {
				t.Fatalf("after %s, the link %d at %v is %v", after, mu, site, u)
			}
		}
	}
}

func TestOpenBoundariesAgreeWithThePlainAction(t *testing.T) {
	random := rand.New(rand.NewPCG(15, 1))
	for i, group := range append(rig.Groups(), rig.Groups()[:3]...) {
		dims := 2 + (i+i/6+2)%3
		g, extents := action.Gauge{Beta: 1 + 3*random.Float64()}, make([]int, dims)
		for mu := range extents {
			extents[mu] = 3 + random.IntN(5-dims)
		}
		if extents[dims-1]++; i%2 == 1 || i == 8 {
			g.C1 = random.Float64() - 0.75
		}
		config := rig.Config(group, extents...)
		config.Samples = 1 + random.IntN(2)
		space := action.OpenLinks(rig.Backend(t, config))
		theory, U, P, Z, S := g.Bind(space), space.NewConfiguration(), space.NewTangent(), space.NewTangent(), plainOpenAction(g)
		sides, gradient, metropolis := space.Compile(theory.SchwingerDyson), g.Gradient(space), theory.Metropolis()
		t.Logf("%v %+v on %v", group, g, extents)

		for name, start := range map[string]action.Start{"a cold start": theory.Cold(), "a disordered start": theory.Disordered(0.6), "a slab": theory.Hot().Slab(0, 1)} {
			space.Cold(U)
			start.Fill(U, fields.Draw{Key: 1})
			checkLinks(t, name, rig.Get(space, U, 0))
		}
		space.Hot(U, fields.Draw{Key: 1})
		f := rig.Get(space, U, 0)
		checkLinks(t, "a hot start", f)
		near(t, "S", theory.Action(U)[0], S(f), 1e-10)

		space.Gaussian(P, fields.Draw{Key: 2})
		X := rig.Tangent(space, P, 0)
		theory.Force(U, P, 0, 1)
		gradient(U, Z, 0, 1)
		forces, drift, slope := rig.Tangent(space, P, 0), rig.Tangent(space, Z, 0), 0.0
		for link, force := range forces {
			slope += X[link].Dot(force)
			if time := link / dims / (f.Volume() / extents[dims-1]); link%dims < dims-1 && (time == 0 || time == extents[dims-1]-1) {
				force = force.Scale(2)
			}
			near(t, "the gradient flow's drift", drift[link].Sub(force).Norm(), 0, 1e-6)
		}
		near(t, "X·∂S", slope, f.Derivative(S, X), 1e-5*(1+math.Abs(slope)))

		// A loop's Laplacian is -C_F for each of its links.
		rectangles := plainOpenAction(action.Gauge{Beta: g.Beta * 8 * g.C1, C1: 1.0 / 8})(f)
		norm, sums := space.Norm2(P)[0], space.Run(sides, action.Call{Fields: action.Fields{U}})
		near(t, "∂S·∂S", sums[action.SquaredForce*space.Samples()], norm, 1e-11*norm)
		near(t, "ΔS", sums[action.Laplacian*space.Samples()], -float64(group.Generators())/float64(2*group.N)*(4*S(f)+2*rectangles), 1e-9)

		if group.HasHeatbath() {
			theory.Overrelax()(U)
			near(t, "S after overrelaxation", S(rig.Get(space, U, 0)), S(f), 1e-10)
			theory.Heatbath()(U, fields.Draw{Key: 3})
		}
		near(t, "the acceptance of no change", metropolis(U, 0, fields.Draw{Key: 4})[0], 1, 1e-12)
		metropolis(U, 0.5, fields.Draw{Key: 5})
		space.Move(U, P, 0.1)
		checkLinks(t, "updates", rig.Get(space, U, 0))
		space.Unitarize(U)
		checkLinks(t, "Unitarize", rig.Get(space, U, 0))
	}
}
