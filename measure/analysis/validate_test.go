//go:build validate

package analysis

import "testing"

func TestValidateRulesOfTopology(t *testing.T) { calibrateTopology(t, 1000, 25, 64, 120, 512) }

func TestValidateRulesOfWeights(t *testing.T) {
	calibrateWeights(t, 1000, 256, 0.1)
	calibrateWeights(t, 1000, 700, 1)
	calibrateWeights(t, 400, 1500, 0.5)
	calibrateWeights(t, 400, 4096, 1.43)
	calibrateWeights(t, 400, 4096, 2.8)
}
