package integrator_test

import (
	"math"
	"slices"
	"testing"

	"latflow/action"
	"latflow/action/loop"
	"latflow/fields"
	"latflow/integrator"
	"latflow/internal/testkit/rig"
)

// everySplitting gives a test U and P, and a function that resets them.
func everySplitting(t *testing.T, test func(t *testing.T, s integrator.Splitting, theory action.Theory, U, P action.Field, reset func())) {
	theories := map[string]action.Theory{
		"phi4":     action.Phi4{M2: 1, Lambda: 0.3}.Bind(action.Scalars(rig.Backend(t, rig.Config(rig.U(1), 4, 5)))),
		"symanzik": action.Gauge{Beta: 2, C1: -1.0 / 12}.Bind(rig.Links(t, rig.SU(3), 3, 2, 3)),
	}
	for _, g := range rig.Groups() {
		theories[g.String()] = action.Gauge{Beta: 2 * float64(g.N)}.Bind(rig.Links(t, g, 4, 3))
	}
	for _, name := range []string{"leapfrog", "omf2", "omf4"} {
		s, err := integrator.NamedSplitting(name)
		if err != nil {
			t.Fatal(err)
		}
		for label, theory := range theories {
			space := theory.On()
			U, P := space.NewConfiguration(), space.NewTangent()
			reset := func() {
				space.Hot(U, fields.Draw{Key: 1})
				space.Gaussian(P, fields.Draw{Key: 2})
			}
			reset()
			t.Run(name+"/"+label, func(t *testing.T) { test(t, s, theory, U, P, reset) })
		}
	}
}

func energies(theory action.Theory, U, P action.Field) []float64 {
	H := slices.Clone(theory.Action(U))
	for s, norm := range theory.On().Norm2(P) {
		H[s] += norm / 2
	}
	return H
}

func TestSplittingsShowTheirOrder(t *testing.T) {
	everySplitting(t, func(t *testing.T, s integrator.Splitting, theory action.Theory, U, P action.Field, reset func()) {
		before := energies(theory, U, P)
		violation := func(steps int) (norm float64) {
			reset()
			s.Trajectory(theory, U, P, 1, steps)
			for i, H := range energies(theory, U, P) {
				norm = math.Hypot(norm, H-before[i])
			}
			return norm
		}
		if order := math.Log2(violation(48) / violation(96)); !(math.Abs(order-float64(s.Order)) < 0.1) {
			t.Errorf("ΔH falls with the power %.2f", order)
		}
	})
}

func TestTrajectoriesAreReversible(t *testing.T) {
	everySplitting(t, func(t *testing.T, s integrator.Splitting, theory action.Theory, U, P action.Field, _ func()) {
		space, reals := theory.On(), 1
		if U.(*fields.Field).Kind == fields.Matrix {
			reals = 2 * space.Lattice().Dims * space.Group().N * space.Group().N
		}
		read := func() (values []float64) {
			rig.Sites(space, U, 0, reals, func(_ loop.Offset, v []float64) { values = append(values, v...) })
			return values
		}
		start := read()
		distance := func() (d float64) {
			for i, x := range read() {
				d = max(d, math.Abs(x-start[i]))
			}
			return d
		}
		s.Trajectory(theory, U, P, 1, 6)
		away := distance()
		theory.Force(U, P, -1, 0)
		s.Trajectory(theory, U, P, 1, 6)
		if back := distance(); away < 0.5 || !(back < 1e-12) {
			t.Errorf("the field moves by %g, and returns within %g", away, back)
		}
	})
}
