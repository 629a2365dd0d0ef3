package train

import (
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
)

// A covariance collects the second moments of some features.
type covariance struct {
	Count int
	// The features are taken relative to the first sample, which keeps the sums from cancelling.
	Origin, Sum []float64
	// Products is the upper triangle of a square matrix.
	Products []float64
}

func (c *covariance) clone() covariance {
	return covariance{c.Count, c.Origin, slices.Clone(c.Sum), slices.Clone(c.Products)}
}

func (c *covariance) add(rows [][]float64) {
	n := len(rows[0])
	if c.Count == 0 {
		c.Origin, c.Sum, c.Products = slices.Clone(rows[0]), make([]float64, n), make([]float64, n*n)
	}
	x := blas64.General{Rows: n, Cols: len(rows), Stride: len(rows), Data: make([]float64, n*len(rows))}
	for s, row := range rows {
		for i, v := range row {
			x.Data[i*x.Stride+s] = v - c.Origin[i]
			c.Sum[i] += v - c.Origin[i]
		}
	}
	blas64.Syrk(blas.NoTrans, 1, x, 1, blas64.Symmetric{Uplo: blas.Upper, N: n, Stride: n, Data: c.Products})
	c.Count += len(rows)
}

func (c *covariance) at(i, j int) float64 {
	n := float64(c.Count)
	return (c.Products[min(i, j)*len(c.Sum)+max(i, j)] - c.Sum[i]*c.Sum[j]/n) / (n - 1)
}

// variance is that of Σ x_i F_i.
func (c *covariance) variance(x []float64) (sum float64) {
	for i := range x {
		for j := range x {
			sum += x[i] * x[j] * c.at(i, j)
		}
	}
	return sum
}
