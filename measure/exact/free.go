package exact

import (
	"fmt"
	"math"
)

// FreeField solves S = Σ_x [-2 Σ_μ φ(x)φ(x+μ) + (2D + m²) φ(x)²], time last.
// A mode of momentum p has variance 1/(2(p̂² + m²)), with p̂² = Σ_μ 4 sin²(p_μ/2).
// Z integrates over Π_x dφ(x). With φ̄ the volume average, φ̄(t) that of a time
// slice and T the time extent, the values are
//
//	phi      ⟨φ̄⟩ = 0
//	phi2     ⟨φ(x)²⟩
//	abs_phi  ⟨|φ̄|⟩
//	chi2     V (⟨φ̄²⟩ - ⟨φ̄⟩²)
//	corr_t   C(t) = (V/T) ⟨φ̄(0) φ̄(t)⟩, for t from 0 to T/2
//	m_eff_t  arcosh((C(t-1) + C(t+1)) / 2C(t)), for t from 1 to T/2
func FreeField(m2 float64, size []int) (Answers, error) {
	if len(size) == 0 || !(m2 > 0 && m2 <= math.MaxFloat64) {
		return Answers{}, fmt.Errorf("a free field needs a lattice and m2 > 0, not %v and %g", size, m2)
	}
	sites, err := volumeOf(size)
	if err != nil {
		return Answers{}, err
	}
	volume, slices := float64(sites), size[len(size)-1]
	period := float64(slices)
	logDet, variance := sumModes(m2, size[:len(size)-1], period)
	values := map[string]float64{
		"phi":     0,
		"phi2":    variance * period / volume,
		"abs_phi": 1 / math.Sqrt(math.Pi*volume*m2),
		"chi2":    1 / (2 * m2),
	}
	mass := energy(m2)
	for t := 0; t <= slices/2; t++ {
		values[fmt.Sprintf("corr_%d", t)] = propagator(mass, float64(t), period)
		if t > 0 {
			values[fmt.Sprintf("m_eff_%d", t)] = mass
		}
	}
	return Answers{LogZ: (volume*math.Log(math.Pi) - logDet) / 2, Values: values}, nil
}

// energy solves 4 sinh²(E/2) = m².
func energy(m2 float64) float64 { return 2 * math.Asinh(math.Sqrt(m2)/2) }

// propagator is cosh(E(T/2 - t)) / (4 sinh E sinh(ET/2)), free of overflow.
func propagator(e, t, period float64) float64 {
	return (math.Exp(-e*t) + math.Exp(-e*(period-t))) / (-4 * math.Sinh(e) * math.Expm1(-e*period))
}

// sumModes returns Σ_p log(p̂² + m²) over all momenta, and the sum of the
// equal-time propagator over the spatial ones. Each spatial momentum adds to
// the mass of a chain in time, for which Π_p (p̂² + m²) = 4 sinh²(ET/2).
func sumModes(m2 float64, space []int, period float64) (logDet, variance float64) {
	if len(space) == 0 {
		e := energy(m2)
		return e*period + 2*math.Log(-math.Expm1(-e*period)), propagator(e, 0, period)
	}
	extent := space[0]
	for k := 0; k <= extent/2; k++ {
		copies := 2.0 // k and -k
		if k == 0 || 2*k == extent {
			copies = 1
		}
		p := 2 * math.Sin(math.Pi*float64(k)/float64(extent))
		l, v := sumModes(m2+p*p, space[1:], period)
		logDet += copies * l
		variance += copies * v
	}
	return logDet, variance
}
