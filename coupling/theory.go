package coupling

import (
	"errors"
	"fmt"
	"math"

	"latflow/internal/lie"
	"latflow/params"
)

// A Kind is a family of theories.
type Kind string

// The kinds of theory.
const (
	Gauge  Kind = "gauge"  // S = -(β/N) Σ Re tr[(1 - 8 c1) plaquettes + c1 rectangles]
	Phi4   Kind = "phi4"   // S = Σ_x [-2 Σ_μ φ(x)φ(x+μ) + (2D + m²) φ² + λ φ⁴]
	Matrix Kind = "matrix" // S = -(β/N) Re tr Σ_n c_n Uⁿ, n from 1
)

// The limits of a model, besides those of a job.
const (
	maxParameters = 1 << 25
	maxVolume     = 1 << 20
	maxTail       = 512
)

// A Theory is the distribution that a model aims at, on any lattice.
type Theory struct {
	Kind Kind
	Dims int // 2 to 4; 0 for one matrix

	Group        lie.Group // Gauge and Matrix
	Beta         float64
	C1           float64   // Gauge
	Coefficients []float64 // Matrix

	M2, Lambda float64 // Phi4
}

func (t Theory) String() string {
	switch t.Kind {
	case Phi4:
		return fmt.Sprintf("%dD phi4", t.Dims)
	case Matrix:
		return fmt.Sprintf("one %v matrix", t.Group)
	}
	return fmt.Sprintf("%dD %v gauge theory", t.Dims, t.Group)
}

func (t Theory) validate() error {
	for _, x := range append([]float64{t.Beta, t.C1, t.M2, t.Lambda}, t.Coefficients...) {
		if !(math.Abs(x) <= params.MaxCoupling) {
			return fmt.Errorf("the coupling %g is not within ±%g", x, params.MaxCoupling)
		}
	}
	maxN := params.MaxN
	if t.Kind == Matrix {
		maxN = params.MaxMatrixN
	}
	switch {
	case t.Kind != Gauge && t.Kind != Phi4 && t.Kind != Matrix:
		return fmt.Errorf("unknown kind of theory %q", t.Kind)
	case t.Kind == Matrix && (t.Dims != 0 || len(t.Coefficients) < 1 || len(t.Coefficients) > params.MaxCoefficients):
		return fmt.Errorf("one matrix takes no lattice, and 1 to %d coefficients", params.MaxCoefficients)
	case t.Kind != Matrix && (t.Dims < 2 || t.Dims > 4):
		return fmt.Errorf("a lattice has 2 to 4 dimensions, not %d", t.Dims)
	case t.Kind == Phi4 && (t.Lambda < 0 || t.Lambda == 0 && t.M2 <= 0):
		return errors.New("phi4 needs lambda > 0, or lambda = 0 and m2 > 0")
	case t.Kind != Phi4 && (t.Group.N < 1 || t.Group.N > maxN || t.Group.Generators() == 0):
		return fmt.Errorf("coupling flows take U(1) to U(%d) and SU(2) to SU(%[1]d) here, not %v", maxN, t.Group)
	case t.Beta < 0:
		return errors.New("beta is negative")
	}
	return nil
}

// amplitude is the typical size of φ, the unit in which its flow works: from the
// Hartree variance of one site, and the minimum of the potential.
func (t Theory) amplitude() float64 {
	mass := max(0, 2*float64(t.Dims)+t.M2)
	variance := 1 / (mass + math.Sqrt(mass*mass+12*t.Lambda))
	if t.M2 < 0 {
		variance -= t.M2 / (4 * t.Lambda)
	}
	return math.Sqrt(variance)
}

// tail is the number of plaquettes over which a sweep feels the torus close. A
// loop around k plaquettes has ⟨tr W⟩ = N uᵏ, and beyond 0.03 or so it is as good
// as Haar. The plaquette u is bounded by its two expansions in β.
func (t Theory) tail() int {
	n := float64(t.Group.N)
	u := min(t.Beta/(1.2*n*n), math.Exp(-float64(t.Group.Generators())/(2*t.Beta)))
	return int(min(maxTail, max(1, math.Ceil(math.Log(0.03/n)/math.Log(u)))))
}
