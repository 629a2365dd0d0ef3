package train

import (
	"errors"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"
	"gonum.org/v1/gonum/mat"
)

// A covariance collects the second moments of some features.
type covariance struct {
	Count int
	// The features are taken relative to the first sample, which keeps the sums from cancelling.
	Origin, Sum []float64
	// Products is the lower triangle of a square matrix, row by row.
	Products []float64
}

func (c *covariance) add(rows [][]float64) {
	n := len(rows[0])
	if c.Count == 0 {
		c.Origin, c.Sum, c.Products = slices.Clone(rows[0]), make([]float64, n), make([]float64, n*(n+1)/2)
	}
	const block = 128 // samples, so that the features stay in the cache
	x := make([]float64, n*block)
	for rows := range slices.Chunk(rows, block) {
		k := len(rows)
		for s, row := range rows {
			for i, v := range row {
				x[i*k+s] = v - c.Origin[i]
				c.Sum[i] += v - c.Origin[i]
			}
		}
		for i := range n {
			products := c.Products[i*(i+1)/2:][:i+1]
			for j := range products {
				products[j] += floats.Dot(x[i*k:][:k], x[j*k:][:k])
			}
		}
	}
	c.Count += len(rows)
}

// fits reports whether c is empty, or one of n features.
func (c *covariance) fits(n int) bool {
	return c.Count == 0 || c.Count > 0 && len(c.Origin) == n && len(c.Sum) == n && len(c.Products) == n*(n+1)/2
}

func (c *covariance) at(i, j int) float64 {
	n, row := float64(c.Count), max(i, j)
	return (c.Products[row*(row+1)/2+min(i, j)] - c.Sum[i]*c.Sum[j]/n) / (n - 1)
}

// leading is the covariance of the first n features, with both triangles filled.
func (c *covariance) leading(n int) *mat.SymDense {
	data := make([]float64, n*n)
	for i := range n {
		for j := range i + 1 {
			data[i*n+j] = c.at(i, j)
			data[j*n+i] = data[i*n+j]
		}
	}
	return mat.NewSymDense(n, data)
}

// with returns the covariance of each feature with Σ x_i F_i.
func (c *covariance) with(x []float64) []float64 {
	y := make([]float64, len(x))
	for i := range x {
		for j := range x {
			y[i] += x[j] * c.at(i, j)
		}
	}
	return y
}

// varianceFloor is a fraction of the mean of the diagonal, and is positive even if that is 0.
func varianceFloor(a *mat.SymDense, fraction float64) float64 {
	return fraction*a.Trace()/float64(a.SymmetricDim()) + 1e-100
}

// addRidge raises the diagonal by a fraction. Terms are linearly dependent by Cayley-Hamilton, and
// some are constant for small groups; the ridge picks small coefficients among the equivalent ones.
func addRidge(a *mat.SymDense, fraction float64) {
	const least = 1e-6 // of the mean variance, for a constant term
	floor := varianceFloor(a, least)
	for i := range a.SymmetricDim() {
		a.SetSym(i, i, a.At(i, i)+fraction*(a.At(i, i)+floor))
	}
}

var errNotFinite = errors.New("training failed: what it measured on its lattices is not finite")

// A root is the Cholesky factor R of a positive matrix RᵀR.
type root blas64.Triangular

// newRoot overwrites a.
func newRoot(a *mat.SymDense) (root, error) {
	r, ok := lapack64.Potrf(a.RawSymmetric())
	if !ok {
		return root{}, errNotFinite
	}
	return root(r), nil
}

// divide is x ← R⁻¹ x, or with blas.Trans, x ← R⁻ᵀ x.
func (r root) divide(transpose blas.Transpose, x []float64) {
	blas64.Trsv(transpose, blas64.Triangular(r), blas64.Vector{N: len(x), Inc: 1, Data: x})
}

// solve is x ← (RᵀR)⁻¹ x.
func (r root) solve(x []float64) {
	r.divide(blas.Trans, x)
	r.divide(blas.NoTrans, x)
}

// conjugateGradients solves A x = b, given y ← A x and an approximate x ← A⁻¹ x. It overwrites b.
func conjugateGradients(multiply func(y, x []float64), precondition func(x []float64), b []float64, pause pause) ([]float64, error) {
	const most, tolerance = 200, 1e-14
	x, image, z := make([]float64, len(b)), make([]float64, len(b)), slices.Clone(b)
	precondition(z)
	direction, norm := slices.Clone(z), floats.Dot(b, z)
	for i, goal := 0, tolerance*norm; i < most && norm > goal; i++ {
		if err := pause(1); err != nil {
			return nil, err
		}
		multiply(image, direction)
		step := norm / floats.Dot(direction, image)
		floats.AddScaled(x, step, direction)
		floats.AddScaled(b, -step, image)
		copy(z, b)
		precondition(z)
		previous := norm
		norm = floats.Dot(b, z)
		floats.AddScaledTo(direction, z, norm/previous, direction)
	}
	return x, nil
}
