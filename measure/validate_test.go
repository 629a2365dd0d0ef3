//go:build validate

package measure_test

import (
	"testing"

	"latflow/action"
	"latflow/internal/testkit/rig"
	"latflow/params"
)

func TestValidateWilsonFlowSteps(t *testing.T) {
	checkRandomFlows(t, 2, 100, 8)
	t.Run("SU(3) at 6", func(t *testing.T) {
		newFlowCase(t, rig.SU(3), action.Gauge{Beta: 6}, 1, 12, 12, 12, 12).checkChosenSteps(t, params.Measure{FlowAuto: true})
	})
}
