//go:build validate

package tempering

import (
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
)

// The flow is fitted by the pilot on 6⁴, and judged on other configurations of 8⁴.
func TestValidateTheFlowCutsTheWork(t *testing.T) {
	const keys = "theory.group=su3 theory.beta=5.96 lattice.size=[8,8,8,8] sample.thermalize=30 sample.overrelax=1 measure.flow_time=0 " +
		"tempering.defect=3 tempering.replicas=8 tempering.rounds=1 tempering.switch_steps=8 tempering.flow="
	var variances []float64
	for _, flow := range []string{"false", "true"} {
		variances = append(variances, stat.Variance(slices.Concat(warm(t, keys+flow).works(200)...), nil))
	}
	t.Logf("the variance of the work is %.3g without the flow and %.3g with it: %.2f times", variances[0], variances[1], variances[1]/variances[0])
	if variances[1] > 0.6*variances[0] {
		t.Error("the flow gains too little")
	}
}
