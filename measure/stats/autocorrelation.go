package stats

import (
	"math/bits"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/floats"
)

// Autocorrelation returns ρ(t) = Γ(t)/Γ(0) for the given number of lags, from 0. It is NaN for a constant series.
func Autocorrelation(s Series, lags int) []float64 {
	mean := s.Average()
	gamma := newAutocovariance(s.Map(func(x float64) float64 { return x - mean }))
	rho := make([]float64, min(lags, gamma.longest))
	for t := range rho {
		rho[t] = gamma.at(t) / gamma.at(0)
	}
	return rho
}

// autocovariance gives Γ(t), averaged over all pairs of samples that lie t apart in one chain.
type autocovariance struct {
	deviations Series
	longest    int
	sums       []float64 // Σ δ_i δ_{i+t} for the lags computed so far
}

func newAutocovariance(deviations Series) *autocovariance {
	a := &autocovariance{deviations: deviations}
	for _, chain := range deviations {
		a.longest = max(a.longest, len(chain))
	}
	return a
}

// directLags is about as many dot products as cost one Fourier transform.
const directLags = 128

func (a *autocovariance) at(t int) float64 {
	if t > 0 && t >= a.longest {
		return 0
	}
	if t >= directLags && len(a.sums) <= t {
		const ahead = 32 // times the lag: a longer block costs only its logarithm, and spares the next transforms
		a.transform(1 << bits.Len(uint(min(ahead*t, a.longest))))
	}
	for lag := len(a.sums); lag <= t; lag++ {
		sum := 0.0
		for _, chain := range a.deviations {
			if len(chain) > lag {
				sum += floats.Dot(chain[:len(chain)-lag], chain[lag:])
			}
		}
		a.sums = append(a.sums, sum)
	}
	pairs := 0
	for _, chain := range a.deviations {
		pairs += max(len(chain)-t, 0)
	}
	return a.sums[t] / float64(pairs)
}

// transform fills in the lags below block, a power of two, in time N log block. Such a pair lies within one
// block of a chain or in two successive ones. With X the transform of a block padded to twice its length and
// P that of the block before, the sums have the spectrum Σ conj(X_k + (-1)^k P_k) X_k.
func (a *autocovariance) transform(block int) {
	fft, padded := fourier.NewFFT(2*block), make([]float64, 2*block)
	spectrum, current, previous := make([]complex128, block+1), make([]complex128, block+1), make([]complex128, block+1)
	for _, chain := range a.deviations {
		clear(previous)
		for part := range slices.Chunk(chain, block) {
			clear(padded[copy(padded, part):])
			for k, x := range fft.Coefficients(current, padded) {
				p := previous[k]
				if k%2 == 1 {
					p = -p
				}
				spectrum[k] += cmplx.Conj(x+p) * x
			}
			current, previous = previous, current
		}
	}
	a.sums = fft.Sequence(padded, spectrum)[:block]
	floats.Scale(1/float64(2*block), a.sums)
}
