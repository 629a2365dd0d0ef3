// Package conv holds the arithmetic of convolutions, vectorised over channels.
//
// A field is a matrix with one row per site. One tap of a convolution is then a
// matrix product whose rows are picked by a table. The float32 kernels come as
// AVX-512, AVX2 (see ../_generate/conv) and Go, which agree to rounding.
package conv

import (
	"math"

	"latflow/internal/kernel"
)

// A Real is a precision in which networks run.
type Real interface{ float32 | float64 }

// A Matrix is stored by rows, whose length Stride is a multiple of Width.
type Matrix[T Real] struct {
	Data   []T
	Stride int
}

// NewMatrix returns zeros, with the columns rounded up to a multiple of Width.
func NewMatrix[T Real](rows, columns int) Matrix[T] {
	stride := (columns + Width - 1) / Width * Width
	return Matrix[T]{make([]T, rows*stride), stride}
}

// Row returns row r.
func (m Matrix[T]) Row(r int) []T { return m.Data[r*m.Stride:][:m.Stride] }

// From returns the rows from r on.
func (m Matrix[T]) From(r int) Matrix[T] { return Matrix[T]{m.Data[r*m.Stride:], m.Stride} }

// Kernels are the operations for one kind of processor. Nothing is empty, results
// do not overlap inputs, and tables name only rows that exist: the assembly does
// not check.
type Kernels[T Real] struct {
	// Multiply does c[cRows[r]][j] += Σ_{k<depth} a[aRows[r]][k] b[k][j]. The
	// tables have one length, a multiple of Block.
	Multiply func(c, a, b Matrix[T], cRows, aRows []int32, depth int)
	// Outer does c[k][j] += Σ_r a[aRows[r]][k] b[r][j] for k below Depth(depth).
	Outer func(c, a, b Matrix[T], aRows []int32, depth int)
	// Combine sets each row of c, in order, to the sum of the next count terms, 2
	// or 4, of a. The matrices have one stride.
	Combine func(c, a Matrix[T], terms []Term, count int)
	// Activate replaces x by y = x + √(x² + 1) - 1, a smooth rectifier.
	Activate func(x []T)
	// Slope multiplies d by dy/dx = 2u²/(u² + 1), where u = y + 1.
	Slope func(d, y []T)

	// Products is nil in the Go kernels, whose users multiply matrices themselves.
	Products *Products
}

// A Term is a multiple of a row.
type Term struct {
	Row    int32
	Factor float32
}

// Products multiply the 3×3 matrices of the loops that feed a network: c = a b, a† b and a b†.
type Products struct {
	Product, AdjointProduct, ProductAdjoint func(c, a, b *[9]complex128)
}

// Depth rounds up to the number of rows that Outer writes.
func Depth(depth int) int { return (depth + outerRows - 1) / outerRows * outerRows }

// Choose returns the kernels named "avx512", "avx2" or "go", or the fastest if
// the name is empty.
func Choose(name string) (Kernels[float32], error) {
	set, err := kernel.Choose(name)
	if err != nil {
		return Kernels[float32]{}, err
	}
	return kernelsNamed(set.Name), nil
}

// Go returns the kernels that run on any processor, in either precision.
func Go[T Real]() Kernels[T] {
	return Kernels[T]{multiply[T], outer[T], combine[T], activate[T], slope[T], nil}
}

func multiply[T Real](c, a, b Matrix[T], cRows, aRows []int32, depth int) {
	for r, row := range cRows {
		sum := c.Row(int(row))
		for k, factor := range a.Row(int(aRows[r]))[:depth] {
			axpy(sum, factor, b.Row(k))
		}
	}
}

func outer[T Real](c, a, b Matrix[T], aRows []int32, depth int) {
	for r, row := range aRows {
		for k, factor := range a.Row(int(row))[:Depth(depth)] {
			axpy(c.Row(k), factor, b.Row(r))
		}
	}
}

func combine[T Real](c, a Matrix[T], terms []Term, count int) {
	clear(c.Data[:len(terms)/count*c.Stride])
	for i, term := range terms {
		axpy(c.Row(i/count), T(term.Factor), a.Row(int(term.Row)))
	}
}

func axpy[T Real](y []T, a T, x []T) {
	for ; len(x) >= 4 && len(y) >= 4; x, y = x[4:], y[4:] {
		y[0] += a * x[0]
		y[1] += a * x[1]
		y[2] += a * x[2]
		y[3] += a * x[3]
	}
}

func activate[T Real](x []T) {
	for i, u := range x {
		x[i] = u + T(math.Sqrt(float64(u*u+1))) - 1
	}
}

func slope[T Real](d, y []T) {
	for i, u := range y {
		u = (u + 1) * (u + 1)
		d[i] *= 2 * u / (u + 1)
	}
}
