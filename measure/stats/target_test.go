package stats

import (
	"math"
	"testing"

	"latflow/fields"
)

// If log w is normal under the model, it is so under the target, and the ESS is exp(-variance).
func TestESSFromTheTargetsSide(t *testing.T) {
	const variance = 0.5
	key, logW := fields.NewKey(1), make([]float64, 4096)
	for i := range logW {
		logW[i] = 300 + math.Sqrt(2*variance)*math.Erfinv(2*key.Uniform(i, 0)-1)
	}
	ess, spread := TargetESS([][]float64{logW})
	if spread == nil || *spread > 0.02 || math.Abs(*ess-math.Exp(-variance)) > 4**spread {
		t.Errorf("the ESS is %v, with the error %v", *ess, spread)
	}
}
