package action_test

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"latflow/action"
	"latflow/fields"
	"latflow/internal/testkit/plain"
	"latflow/internal/testkit/rig"
)

// The gain of a sweep is compared with the determinant of its finite differences, and the plain action.
func TestEulerSweepKnowsItsJacobian(t *testing.T) {
	for _, c := range []struct {
		group fields.Group
		size  []int
		steps int
	}{{rig.U(1), []int{2, 3, 2, 2}, 1}, {rig.SU(2), []int{2, 2, 3}, 2}, {rig.SU(3), []int{3, 2}, 1}, {rig.SU(4), []int{2, 2}, 1}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			const size, h = 0.004, 1e-5
			space, gauge := rig.Links(t, c.group, c.size...), action.Gauge{Beta: 3}
			euler, U := gauge.Bind(space).Euler(c.steps), space.NewConfiguration()
			space.Cold(U)
			sweep := func(f *plain.Field) (*plain.Field, float64) {
				rig.Put(space, U, 0, f)
				gain := euler.Sweep(U, size, nil)[0]
				return rig.Get(space, U, 0), gain
			}
			before := plain.Haar(rig.Algebra(space), c.size, 1)
			after, gain := sweep(before)

			generators := plain.Generators(c.group.N, c.group.Special)
			d := len(generators)
			jacobian := mat.NewDense(d*len(before.Links), d*len(before.Links), nil)
			for column := range d * len(before.Links) {
				var moved [2]*plain.Field
				for i, s := range []float64{h, -h} {
					f := before.Clone()
					f.Links[column/d] = generators[column%d].Scale(complex(s, 0)).Exp().Mul(f.Links[column/d])
					moved[i], _ = sweep(f)
				}
				for l, u := range after.Links {
					change := moved[0].Links[l].Sub(moved[1].Links[l]).Mul(u.Dagger())
					for a, generator := range generators {
						jacobian.Set(l*d+a, column, generator.Dot(change)/(2*h))
					}
				}
			}
			logDet, _ := mat.LogDet(jacobian)
			want := logDet - plainAction(gauge)(after) + plainAction(gauge)(before)
			bound := float64(len(before.Links)*c.steps) * action.EulerRemainder(len(c.size), c.group, size/float64(c.steps))
			if math.Abs(gain-want) > bound/4 {
				t.Errorf("log det - ΔS is %.10g, want %.10g within a quarter of the bound %.2g", gain, want, bound)
			}
		})
	}
}
