//go:build validate

package stats

import "testing"

func TestValidateRulesOnHealthySeries(t *testing.T) {
	var plans []plan
	for _, samples := range []int{25, 64, 120, 256, 1024, 4096} {
		for _, tau := range []float64{0.5, 2, 10} {
			plans = append(plans, plan{samples, 1, tau}, plan{max(samples, 32), 8, tau})
		}
	}
	calibrate(t, plans, func(p plan) int { return min(5000, 1000000/p.samples) })
}
