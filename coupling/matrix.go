package coupling

import (
	"fmt"
	"math/cmplx"

	"latflow/internal/kernel/conv"
	"latflow/internal/lie"
)

// A matrix is N×N, stored by rows.
type matrix []complex128

// An algebra does arithmetic on the matrices of one group. Results overlap no input.
type algebra struct {
	lie.Group
	work, spare matrix
	products    *conv.Products // vector code, or nil
}

func newAlgebra(g lie.Group) algebra {
	return algebra{g, make(matrix, g.N*g.N), make(matrix, g.N*g.N), nil}
}

func (m matrix) four() *[4]complex128 { return (*[4]complex128)(m) }
func (m matrix) nine() *[9]complex128 { return (*[9]complex128)(m) }

func (g *algebra) matrix() matrix { return make(matrix, g.N*g.N) }

// of returns the i-th matrix of many.
func (g *algebra) of(many []complex128, i int) matrix { return many[i*len(g.work):][:len(g.work)] }

func scale(s float64, z complex128) complex128 { return complex(s*real(z), s*imag(z)) }

// mul sets c = a b.
func (g *algebra) mul(c, a, b matrix) {
	switch n := g.N; n {
	case 1:
		c[0] = a[0] * b[0]
	case 2:
		c, a, b := c.four(), a.four(), b.four()
		c[0], c[1], c[2], c[3] = a[0]*b[0]+a[1]*b[2], a[0]*b[1]+a[1]*b[3], a[2]*b[0]+a[3]*b[2], a[2]*b[1]+a[3]*b[3]
	case 3:
		c, a, b := c.nine(), a.nine(), b.nine()
		if g.products != nil {
			g.products.Product(c, a, b)
			return
		}
		for i := 0; i <= 6; i += 3 {
			x, y, z := a[i], a[i+1], a[i+2]
			c[i], c[i+1], c[i+2] = x*b[0]+y*b[3]+z*b[6], x*b[1]+y*b[4]+z*b[7], x*b[2]+y*b[5]+z*b[8]
		}
	default:
		clear(c)
		for i, x := range a {
			row := c[i/n*n:][:n]
			for j, y := range b[i%n*n:][:n] {
				row[j] += x * y
			}
		}
	}
}

// adjoint sets c = a†.
func (g *algebra) adjoint(c, a matrix) {
	for i := range g.N {
		for j, x := range a[i*g.N:][:g.N] {
			c[j*g.N+i] = cmplx.Conj(x)
		}
	}
}

// mulAdjoint sets c = a b†.
func (g *algebra) mulAdjoint(c, a, b matrix) {
	switch g.N {
	case 1:
		c[0] = a[0] * cmplx.Conj(b[0])
	case 2:
		c, a, b := c.four(), a.four(), b.four()
		w, x, y, z := cmplx.Conj(b[0]), cmplx.Conj(b[1]), cmplx.Conj(b[2]), cmplx.Conj(b[3])
		c[0], c[1], c[2], c[3] = a[0]*w+a[1]*x, a[0]*y+a[1]*z, a[2]*w+a[3]*x, a[2]*y+a[3]*z
	case 3:
		c, a, b := c.nine(), a.nine(), b.nine()
		if g.products != nil {
			g.products.ProductAdjoint(c, a, b)
			return
		}
		for j := range 3 {
			x, y, z := cmplx.Conj(b[3*j]), cmplx.Conj(b[3*j+1]), cmplx.Conj(b[3*j+2])
			c[j], c[3+j], c[6+j] = a[0]*x+a[1]*y+a[2]*z, a[3]*x+a[4]*y+a[5]*z, a[6]*x+a[7]*y+a[8]*z
		}
	default:
		for i := range g.N {
			for j := range g.N {
				c[i*g.N+j] = lie.Dot(a[i*g.N:][:g.N], b[j*g.N:][:g.N])
			}
		}
	}
}

// adjointMul sets c = a† b.
func (g *algebra) adjointMul(c, a, b matrix) {
	if g.products != nil {
		g.products.AdjointProduct(c.nine(), a.nine(), b.nine())
		return
	}
	g.adjoint(g.spare, a)
	g.mul(c, g.spare, b)
}

// rotate replaces x by u x u†.
func (g *algebra) rotate(x, u matrix) {
	g.mul(g.work, u, x)
	g.mulAdjoint(x, g.work, u)
}

// rotateBack replaces x by u† x u.
func (g *algebra) rotateBack(x, u matrix) {
	g.mul(g.work, x, u)
	g.adjointMul(x, u, g.work)
}

func (g *algebra) identity(a matrix) {
	clear(a)
	for i := 0; i < len(a); i += g.N + 1 {
		a[i] = 1
	}
}

func (g *algebra) trace(a matrix) (sum complex128) {
	for i := 0; i < len(a); i += g.N + 1 {
		sum += a[i]
	}
	return sum
}

// traceForce sets the algebra element f for which Re tr f†X = Re c tr(l X).
func (g *algebra) traceForce(f, l matrix, c complex128) {
	n := g.N
	for i := range n {
		for j := range n {
			f[i*n+j] = scale(0.5, cmplx.Conj(c*l[j*n+i])-c*l[i*n+j])
		}
	}
	if g.Special {
		mean := scale(1/float64(n), g.trace(f))
		for i := 0; i < len(f); i += n + 1 {
			f[i] -= mean
		}
	}
}

// compose sets c = rows† diag(phases) rows.
func (g *algebra) compose(c, rows matrix, phases []complex128) {
	for k, phase := range phases {
		for i, x := range rows[k*g.N:][:g.N] {
			g.work[k*g.N+i] = phase * x
		}
	}
	g.adjointMul(c, rows, g.work)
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
		u := g.of(lie.Complexes(config), i)
		g.mulAdjoint(g.work, u, u)
		for k := 0; k < len(g.work); k += g.N + 1 {
			g.work[k]--
		}
		if !(real(lie.Dot(g.work, g.work)) < tolerance*tolerance) || g.Special && cmplx.Abs(g.determinant(u)-1) > tolerance {
			return fmt.Errorf("matrix %d of the configuration is not in %v", i, g.Group)
		}
	}
	return nil
}
