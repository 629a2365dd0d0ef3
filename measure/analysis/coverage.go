package analysis

import (
	"fmt"
	"math"

	"latflow/io/table"
	"latflow/measure"
	"latflow/measure/stats"
)

// TargetSamples is the number of samples of the target that CoverageFault needs, for a flow run of the given count.
// A fault then rests on four or more.
func TargetSamples(count int) int { return int(8 * math.Sqrt(float64(count))) }

// CoverageFault is the reason if a flow misses a part of its target, given a history and log w on samples of the target.
//
// Over the target ⟨w⟩/Z is 1/ESS, which for lognormal weights is exp(Var log w). It is far more if the flow is too thin
// somewhere, and the run's errors are then too small. Each weight counts as 2√N at most, since a part of the
// target matters only if its share is near 1/√N.
func CoverageFault(history *table.Table, target []float64) string {
	const tolerance = 2 // allows for the noise of the few samples, and for weights that are not quite lognormal
	weights := stats.NewWeights(stats.Series{history.Column(measure.LogWeight)})
	logZ, most := weights.LogZ().Average(), 2*math.Sqrt(float64(history.Len()))
	mean := 0.0
	for _, logW := range target {
		if w := math.Exp(logW - logZ); w < most {
			mean += w / float64(len(target))
		} else { // also where the flow cannot be inverted
			mean += most / float64(len(target))
		}
	}
	if !(mean > tolerance*math.Exp(weights.LogVariance())) {
		return ""
	}
	return fmt.Sprintf("the flow misses a part of the target: a local chain finds an ESS of at most %.2g", 1/mean)
}
