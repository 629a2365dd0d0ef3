package coupling

import (
	"fmt"
	"math/cmplx"

	"latflow/internal/lie"
)

// A matrix is N×N, stored by rows.
type matrix []complex128

// An algebra draws and checks single matrices of one group.
type algebra struct {
	lie.Group
	work matrix
}

func newAlgebra(g lie.Group) algebra { return algebra{g, make(matrix, g.N*g.N)} }

func scale(s float64, z complex128) complex128 { return complex(s*real(z), s*imag(z)) }

// compose sets c = rows† diag(exp iθ) rows.
func (g *algebra) compose(c, rows matrix, theta []float64) {
	clear(c)
	for k, angle := range theta {
		row, phase := rows[k*g.N:][:g.N], cmplx.Rect(1, angle)
		for i, x := range row {
			to, factor := c[i*g.N:][:g.N], cmplx.Conj(x)*phase
			for j, y := range row {
				to[j] += factor * y
			}
		}
	}
}

// haar draws u by orthonormalising Gaussian rows.
func (g *algebra) haar(u matrix, random stream) {
	n := g.N
	for i := range n {
		row := u[i*n:][:n]
		switch {
		case g.Special && n == 2 && i == 1:
			row[0], row[1] = -cmplx.Conj(u[1]), cmplx.Conj(u[0])
			return
		case g.Special && n == 3 && i == 2:
			lie.Cross(row, u, u[3:])
			return
		}
		for j := range row {
			row[j] = complex(random.NormFloat64(), random.NormFloat64())
		}
		lie.Orthogonalize(row, u[:i*n])
		lie.Orthogonalize(row, u[:i*n]) // again, for nearly parallel rows
		lie.Normalize(row)
	}
	if g.Special {
		phase := cmplx.Conj(g.determinant(u))
		for j := range n {
			u[j] *= phase
		}
	}
}

func (g *algebra) determinant(u matrix) complex128 {
	copy(g.work, u)
	return lie.Eliminate(g.work, g.N, nil)
}

// check reports a matrix that lies further from the group than single precision explains.
func (g *algebra) check(config []float64) error {
	const tolerance = 1e-4
	for i := range len(config) / (2 * len(g.work)) {
		u := lie.Complexes(config)[i*len(g.work):][:len(g.work)]
		for k := range g.work {
			g.work[k] = lie.Dot(u[k/g.N*g.N:][:g.N], u[k%g.N*g.N:][:g.N])
		}
		for k := 0; k < len(g.work); k += g.N + 1 {
			g.work[k]--
		}
		if !(real(lie.Dot(g.work, g.work)) < tolerance*tolerance) || g.Special && cmplx.Abs(g.determinant(u)-1) > tolerance {
			return fmt.Errorf("matrix %d of the configuration is not in %v", i, g.Group)
		}
	}
	return nil
}
