package loop

import (
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// Expansion returns Lüscher's solution for the Wilson action
// S = -(β/2N) Terms[0], as S̃ = Σ_k t^k Σ_i c[k][i] Terms[i], with k up to the
// order of a basis made by Luscher. Up to constants,
//
//	Δ S̃_0 = -S,   Δ S̃_k = ∂S·∂S̃_{k-1}.
func (b *Basis) Expansion(beta float64) (c [][]float64, err error) {
	if len(b.Order) == 0 {
		return nil, errors.New("only a whole basis of some order has Lüscher's coefficients")
	}
	coupling := -beta / float64(2*b.N)
	blocks := b.blocks()
	source := make([]float64, len(b.Terms))
	source[0] = -coupling
	for k := range slices.Max(b.Order) + 1 {
		x, err := b.invertLaplacian(blocks, source)
		if err != nil {
			return nil, fmt.Errorf("order %d of the expansion: %w", k, err)
		}
		c = append(c, x)
		clear(source)
		for i, row := range b.PlaquetteDot {
			for _, e := range row {
				source[e.Term] += coupling * x[i] * e.Value
			}
		}
	}
	return c, nil
}

// invertLaplacian returns x such that Δ Σ x_i W_i = Σ source_i W_i + constant,
// as functions of the links.
//
// Where the terms are linearly dependent, as tr P² and (tr P)² are for U(1),
// the matrix of Δ has eigenvalues that belong to no function, and some are
// zero. So x is the mean of (Δ - z)⁻¹ source over the roots z of z^n = -r^n,
// none of which is real. That divides an eigenvector by λ (1 + (r/λ)^n), which
// is λ to rounding for the true eigenvalues, all at most -2, and takes the
// null vectors to zero.
func (b *Basis) invertLaplacian(blocks [][]int, source []float64) ([]float64, error) {
	const n, r = 16, 0.2
	x := make([]float64, len(source))
	for k := range n / 2 { // the other roots are the conjugates
		y, err := b.resolvent(blocks, cmplx.Rect(r, math.Pi*float64(2*k+1)/n), source)
		if err != nil {
			return nil, err
		}
		for i := range x {
			x[i] += real(y[i]) / (n / 2)
		}
	}
	return x, nil
}

// resolvent returns (Δ - z)⁻¹ source, by substitution from block to block.
func (b *Basis) resolvent(blocks [][]int, z complex128, source []float64) ([]complex128, error) {
	x, left := make([]complex128, len(source)), make([]complex128, len(source))
	for i, v := range source {
		left[i] = complex(v, 0)
	}
	for _, block := range blocks {
		if !slices.ContainsFunc(block, func(i int) bool { return left[i] != 0 }) {
			continue
		}
		// The real parts are the first n unknowns, and the imaginary parts the rest.
		n := len(block)
		m, rhs := mat.NewDense(2*n, 2*n, nil), mat.NewVecDense(2*n, nil)
		add := func(row, column int, v complex128) {
			m.Set(row, column, m.At(row, column)+real(v))
			m.Set(n+row, n+column, m.At(row, column))
			m.Set(n+row, column, m.At(n+row, column)+imag(v))
			m.Set(row, n+column, -m.At(n+row, column))
		}
		for column, i := range block {
			add(column, column, -z)
			for _, e := range b.Laplacian[i] {
				if row, ok := slices.BinarySearch(block, e.Term); ok {
					add(row, column, complex(e.Value, 0))
				}
			}
			rhs.SetVec(column, real(left[i]))
			rhs.SetVec(n+column, imag(left[i]))
		}
		var y mat.VecDense
		if err := y.SolveVec(m, rhs); err != nil {
			return nil, err
		}
		for column, i := range block {
			x[i] = complex(y.AtVec(column), y.AtVec(n+column))
			for _, e := range b.Laplacian[i] {
				left[e.Term] -= x[i] * complex(e.Value, 0)
			}
		}
	}
	return x, nil
}

// blocks sorts the terms so that the matrix of Δ is block triangular. Δ never
// adds links, and a join or cut that keeps their number is undone by another.
// So a block is what Δ reaches without losing links, and the longest come first.
func (b *Basis) blocks() [][]int {
	links := func(i int) int { return b.Terms[i].representative().links() }
	var blocks [][]int
	seen := make([]bool, len(b.Terms))
	for first := range b.Terms {
		if seen[first] {
			continue
		}
		seen[first] = true
		block := []int{first}
		for k := 0; k < len(block); k++ {
			for _, e := range b.Laplacian[block[k]] {
				if !seen[e.Term] && links(e.Term) == links(first) {
					seen[e.Term] = true
					block = append(block, e.Term)
				}
			}
		}
		slices.Sort(block)
		blocks = append(blocks, block)
	}
	slices.SortStableFunc(blocks, func(p, q []int) int { return links(q[0]) - links(p[0]) })
	return blocks
}
