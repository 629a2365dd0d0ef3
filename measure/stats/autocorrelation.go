package stats

// Autocorrelation returns ρ(t) = Γ(t)/Γ(0) for the given number of lags, from 0. It is NaN for a constant series.
func Autocorrelation(s Series, lags int) []float64 {
	mean := s.Average()
	gamma := autocovariance{deviations: s.Map(func(x float64) float64 { return x - mean })}
	for _, chain := range s {
		gamma.longest = max(gamma.longest, len(chain))
	}
	rho := make([]float64, min(lags, gamma.longest))
	for t := range rho {
		rho[t] = gamma.at(t) / gamma.at(0)
	}
	return rho
}
