package stats

import (
	"math"

	"latflow/internal/finite"
)

// Estimate is a mean with its error by the Γ-method.
type Estimate struct {
	Mean, Error float64
	// Spread is the standard deviation of one sample.
	Spread float64
	// Tau is the integrated autocorrelation time: 0.5 for independent samples, NaN for a constant series.
	Tau float64
	// Window is the last lag summed.
	Window int
	// Samples counts all chains; ChainLength is the length of the chain that a sample lies in, on average.
	Samples     int
	ChainLength float64
}

// SlowTau is Tau, but no less than that of independent samples, which it is too if Tau is unknown.
func (e Estimate) SlowTau() float64 {
	if e.Tau > 0.5 {
		return e.Tau
	}
	return 0.5
}

// Mean applies the Γ-method (Wolff, hep-lat/0306017) to the deviations from the mean over all chains, and widens
// the error of a short or skewed series.
func Mean(s Series) Estimate {
	mean := s.Average()
	deviations := s.Map(func(x float64) float64 { return x - mean })
	e := gammaMethod(deviations, 1)
	e.Mean = mean
	if e.Error > 0 {
		e.Error *= e.widening(deviations.Map(func(d float64) float64 { d /= e.Spread; return d * d * d }).Average())
	}
	return e
}

// widening allows for the error's own noise, to order 1/N. A skewed series that happens to lack its large values has
// a low mean and a small error at once, and a short one that happens to move quickly has a small tau_int. The
// weights give pulls of unit deviation on the series of calibration_test.go.
func (e Estimate) widening(skewness float64) float64 {
	const skewWeight, tauWeight = 5, 12
	return math.Sqrt(1 + (skewWeight*skewness*skewness*2*e.Tau+tauWeight*max(2*e.Tau-1, 0))/float64(e.Samples))
}

// gammaMethod analyses deviations from a number of fitted means. It leaves Mean unset.
func gammaMethod(deviations Series, fitted int) Estimate {
	e := Estimate{Samples: deviations.Len(), Tau: math.NaN()}
	n := float64(e.Samples)
	for _, chain := range deviations {
		e.ChainLength += float64(len(chain)) * float64(len(chain)) / n
	}
	gamma := newAutocovariance(deviations)
	variance := gamma.at(0)
	if e.Samples <= fitted || !finite.All(variance) {
		e.Error, e.Spread = math.NaN(), math.NaN()
		return e
	}
	if variance == 0 {
		return e
	}
	tau, window := sumWindow(gamma, n)
	lags := float64(2*window + 1)
	// Each fitted mean lowers every Γ(t) by 2 τ Γ(0) / N.
	bias := 2 * max(tau, 0) * float64(fitted) / n
	tau = (tau + lags*bias/2) / (1 + bias)
	variance *= 1 + bias
	if tau < 0.5 {
		// Anticorrelation shrinks the error only as far as it exceeds the noise of the sum.
		tau = min(0.5, max(tau, 0)+math.Sqrt(lags/(2*n)))
	}
	e.Tau, e.Window, e.Spread, e.Error = tau, window, math.Sqrt(variance), math.Sqrt(2*tau*variance/n)
	return e
}

// sumWindow returns τ = 1/2 + Σ ρ(t) up to the first lag that meets Wolff's criterion and is followed by a pair
// ρ(t+1) + ρ(t+2) ≤ 0. The first alone supposes one time scale, and cuts off a slow mode of small amplitude.
func sumWindow(gamma *autocovariance, n float64) (tau float64, window int) {
	const s = 1.5 // Wolff's ratio of the decay time to that implied by τ
	tau = 0.5
	for window < gamma.longest/2 {
		window++
		tau += gamma.at(window) / gamma.at(0)
		if tau > 0.5 {
			w, decay := float64(window), s/math.Log((2*tau+1)/(2*tau-1))
			if math.Exp(-w/decay) > decay/math.Sqrt(w*n) {
				continue
			}
		}
		// Pairs start at even lags, where those of a reversible chain are positive even if ρ alternates.
		if window%2 == 1 && gamma.at(window+1)+gamma.at(window+2) <= 0 {
			break
		}
	}
	return tau, window
}
