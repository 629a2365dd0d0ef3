//go:build validate

package cuda_test

import (
	"testing"

	"latflow/action"
	"latflow/fields"
	"latflow/internal/testkit/rig"
	"latflow/measure"
	"latflow/params"
)

func TestValidateNVRTCCompilesEveryGroup(t *testing.T) {
	for _, g := range []fields.Group{rig.U(1), rig.SU(2), rig.SU(3)} {
		for dims, order := range map[int]int{2: 2, 3: 0, 4: 0} {
			compileWithNVRTC(t, dims, g, func(s *action.Space) {
				training(order)(s)
				measure.NewMeter(s, []params.Loop{{R: 1, T: 2}, {R: 2, T: 2}, {R: 3, T: 3}})
				if dims == 4 {
					measure.NewWilsonFlow(s)
				}
			})
		}
	}
}
