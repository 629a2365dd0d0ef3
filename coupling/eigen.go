package coupling

import (
	"math"

	"latflow/internal/kernel"
)

// An eigensystem is that of a bundle of unitary matrices: rows† diag(exp iθ) rows, with θ in the canonical cell.
type eigensystem struct {
	*vector
	kernel.Spectrum
	special    bool
	theta, bar []column // bar is the cotangent of theta
	rows       tiles
	centre     column
}

func newEigensystem(v *vector, special bool, rows int) *eigensystem {
	return &eigensystem{vector: v, Spectrum: v.Spectrum(), special: special, theta: make([]column, v.N), bar: make([]column, v.N), rows: v.newTiles(v.Reals(), rows)}
}

// diagonalize overwrites l.
func (e *eigensystem) diagonalize(l tiles) {
	e.run(e.Eigen, e.of(&e.theta[0]), e.rows, l)
	e.canonical(e.SortRows)
}

// canonical orders angles in [-π, π], by Sort or SortRows, so that θ_1 < ... < θ_N < θ_1 + 2π, for SU(N) with
// sum 0. It moves equal angles slightly apart, which keeps the ratio of Haar densities and its gradient finite.
func (e *eigensystem) canonical(sort kernel.Kernel) {
	n, theta := float64(e.N), e.theta
	if e.N == 1 {
		return
	}
	e.run(sort, e.of(&theta[0]), e.rows)
	e.mean(&e.centre, theta)
	if e.special {
		for s, mean := range e.centre[:e.count] {
			// A NaN takes no turn.
			for turns, k := mean*n*(1/(2*math.Pi)), 0; math.Abs(turns) > float64(k)+0.5 && k < e.N; k++ {
				if turns < 0 {
					theta[k][s] += 2 * math.Pi
				} else {
					theta[e.N-1-k][s] -= 2 * math.Pi
				}
			}
		}
		e.run(sort, e.of(&theta[0]), e.rows)
		e.mean(&e.centre, theta)
		e.shift(theta, -1, &e.centre)
		e.centre = e.zero
	}
	const least = 1e-8 // gap
	for s, mean := range e.centre[:e.count] {
		crowded := theta[0][s]+2*math.Pi-theta[e.N-1][s] < least
		for k := range e.N - 1 {
			crowded = crowded || theta[k+1][s]-theta[k][s] < least
		}
		for k := 0; crowded && k < e.N; k++ {
			even := mean + math.Pi*float64(2*k+1-e.N)/n
			theta[k][s] += least * n / (2 * math.Pi) * (even - theta[k][s])
		}
	}
}
