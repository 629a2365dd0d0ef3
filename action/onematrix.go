package action

import (
	"math/cmplx"

	"latflow/params"
)

// OneMatrix is the action S = -(β/N) Re tr Σ_n Coefficients[n-1] Uⁿ. It depends on the eigenvalues alone, so it needs no Backend.
type OneMatrix struct {
	Beta         float64
	Coefficients []float64
}

// OneMatrixOf is the action of a job on one matrix.
func OneMatrixOf(t params.Theory) OneMatrix { return OneMatrix{t.Beta, t.Coefficients} }

// Action is strength·S at the eigen-angles theta. It adds the derivatives of that to force, unless force is nil.
func (a OneMatrix) Action(strength float64, theta, force []float64) (action float64) {
	for i, angle := range theta {
		z, power := cmplx.Rect(1, angle), complex(-strength*a.Beta/float64(len(theta)), 0)
		for n, c := range a.Coefficients {
			power *= z
			action += c * real(power)
			if force != nil {
				force[i] -= c * float64(n+1) * imag(power)
			}
		}
	}
	return action
}
