package luscher_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"latflow/action"
	"latflow/action/loop"
	"latflow/fields"
	"latflow/integrator"
	"latflow/internal/must"
	"latflow/internal/testkit/rig"
	"latflow/luscher"
)

func TestGradientAgainstFiniteDifferences(t *testing.T) {
	for _, c := range []struct {
		group   fields.Group
		extents []int
		target  action.Gauge
		spline  bool
	}{
		{rig.SU(3), []int{3, 4}, action.Gauge{Beta: 6}, false},
		{rig.SU(2), []int{3, 3, 3}, action.Gauge{Beta: 1, C1: -1.0 / 12}, true},
		{rig.SU(2), []int{3, 4}, action.Gauge{Beta: 1, C1: 1.0 / 8}, true},
		{rig.U(1), []int{4, 3}, action.Gauge{Beta: 1}, false},
		{rig.U(2), []int{3, 3}, action.Gauge{Beta: 2}, true},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			const steps, h = 24, 1e-5
			space := rig.Links(t, c.group, c.extents...)
			a := rig.Algebra(space)
			// The Laplacians of these need terms that the model lacks.
			m := luscher.NewModel(a, []loop.Term{a.Plaquette(), a.Symmetrize(loop.Loop{Path: loop.Rectangle(0, 1, 2, 1)}), must.Have(a.ParseTerm("im(x y -x -y)^2")),
				must.Have(a.ParseTerm("re(x y -x -y; x y -x -y @ 0 1)"))}, 2)
			m.Spline = c.spline
			random := rand.New(rand.NewPCG(3, 4))
			for _, theta := range m.Theta {
				theta[0], theta[1] = 0.01*random.NormFloat64(), 0.01*random.NormFloat64()
			}
			m.Theta[0][0] = -0.1
			flow, theory, U := must.Have(luscher.Compile(m)), c.target.Bind(space), space.NewConfiguration()
			forward, gradient := flow.Bind(space, integrator.RK4(), steps), flow.Adjoint().Bind(theory)
			loss := func() []float64 {
				logQ := forward.Propose(U, fields.Draw{Key: 9})
				return floats.AddTo(make([]float64, len(logQ)), logQ, theory.Action(U))
			}
			rows := make([][]float64, space.Samples())
			for s := range rows {
				rows[s] = make([]float64, 2*len(m.Terms))
			}
			loss()
			gradient.BackOver(U, 0, 1, steps, rows)
			for j := range rows[0] {
				theta := &m.Theta[j/2][j%2]
				*theta += h
				above := loss()
				*theta -= 2 * h
				below := loss()
				*theta += h
				for s, row := range rows {
					want := (above[s] - below[s]) / (2 * h)
					near(t, fmt.Sprintf("dℓ/dθ_%d of sample %d", j, s), row[j], want, 1e-5*max(1, math.Abs(want)))
				}
			}
		})
	}
}
