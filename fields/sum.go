package fields

import "math"

// A Sum is a fixed-point number, so adding is exact and its order cannot matter. Each term
// is cut into Limbs whole multiples of the quanta 2^8, 2^-24 and 2^-56. The last word counts
// terms that were not finite, or too large. Ranks add Sums word by word.
//
// Sums are exact for up to 2^32 terms, each under 2^39 in size.
type Sum [Limbs + 1]int64

const (
	// Limbs is the number of parts into which a term is cut.
	Limbs = 3
	// MaxPending is the most terms whose limbs a float64 adds exactly.
	MaxPending = 1 << 21
)

// Quantum is the unit of a limb.
func Quantum(limb int) float64 { return [Limbs]float64{0x1p8, 0x1p-24, 0x1p-56}[limb] }

// AddLimb adds x, a whole multiple of the limb's quantum.
func (s *Sum) AddLimb(limb int, x float64) {
	if n := x / Quantum(limb); math.Abs(n) <= 1<<53 {
		s[limb] += int64(n)
	} else {
		s[Limbs]++
	}
}

// Value rounds s to a float64.
func (s *Sum) Value() float64 {
	if s[Limbs] != 0 {
		return math.NaN()
	}
	return float64(s[0])*Quantum(0) + float64(s[1])*Quantum(1) + float64(s[2])*Quantum(2)
}
