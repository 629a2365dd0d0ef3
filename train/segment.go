package train

// Variance is that of log w on the target's volume, from the samples that Measure has compared at a number of steps.
// They are so few that it may be off by a factor of two.
func (g *StepGauge) Variance(steps int) float64 {
	_, variance := moments(g.at(2 * steps))
	return g.growth * variance
}
