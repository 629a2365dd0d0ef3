package kernel

import (
	"math/cmplx"

	"latflow/internal/lie"
)

// Products and traces. A group without kernels of its own goes entry by entry.

// walk gives the bytes from one row, and from one column, to the next, for a matrix or its adjoint.
func (u *Unit) walk(adjoint bool) (row, column int) {
	if adjoint {
		return 2 * u.vector, 2 * u.N * u.vector
	}
	return 2 * u.N * u.vector, 2 * u.vector
}

// rowTimesColumn returns a kernel for a sum of N strided complex products.
func (u *Unit) rowTimesColumn(conjA, conjB, add bool) Kernel {
	var kernels []Kernel
	for l := 0; l < u.N; l += MaxTerms {
		kernels = append(kernels, u.kernel("entry", min(MaxTerms, u.N-l), adjointTag(conjA), adjointTag(conjB), addTag(add || l > 0)))
	}
	if len(kernels) == 1 {
		return kernels[0]
	}
	return func(op *Op, n int) {
		shift := op.Shift
		for _, k := range kernels {
			k(op, n)
			op.Shift[1] += MaxTerms * op.Stride[1]
			op.Shift[2] += MaxTerms * op.Stride[2]
		}
		op.Shift = shift
	}
}

// entryByEntry runs k for each entry (i, j) of a0, with a1 and a2 moved by i and j times their steps.
func (u *Unit) entryByEntry(k Kernel, i1, j1, i2, j2 int) Kernel {
	return func(op *Op, n int) {
		shift := op.Shift
		for i := range u.N {
			for j := range u.N {
				op.Shift[0] = shift[0] + 2*(i*u.N+j)*u.vector
				op.Shift[1], op.Shift[2] = shift[1]+i*i1+j*j1, shift[2]+i*i2+j*j2
				k(op, n)
			}
		}
		op.Shift = shift
	}
}

// Mul is the matrix a0 = a1·a2, each factor adjoint or not.
func (u *Unit) Mul(adjA, adjB, add bool) Kernel {
	if u.shaped() {
		return u.kernel("mul", u.N, adjointTag(adjA), adjointTag(adjB), addTag(add))
	}
	rowA, columnA := u.walk(adjA)
	rowB, columnB := u.walk(adjB)
	entries := u.entryByEntry(u.rowTimesColumn(adjA, adjB, add), rowA, 0, 0, columnB)
	return func(op *Op, n int) {
		op.Stride[1], op.Stride[2] = columnA, rowB
		entries(op, n)
	}
}

// MulFetch is Mul, and meanwhile brings the first FetchReals of each tile of a4 into the cache. It is nil
// for groups whose products are too short, or too long, to gain by that.
func (u *Unit) MulFetch(adjA, adjB, add bool) Kernel {
	if u.N != 3 {
		return nil
	}
	return u.kernel("mulFetch3", adjointTag(adjA), adjointTag(adjB), addTag(add))
}

// Scale is the matrix a0 = a1·a2 for a complex a1, which for SU(2) must be real.
func (u *Unit) Scale(conj, adjoint, add bool) Kernel {
	if u.shaped() {
		return u.kernel("scale", u.N, adjointTag(conj), adjointTag(adjoint), addTag(add))
	}
	row, column := u.walk(adjoint)
	return u.entryByEntry(u.ComplexMul(conj, adjoint, add), 0, 0, row, column)
}

// Adjoint is the matrix a0 = K0 a1†.
func (u *Unit) Adjoint(add bool) Kernel {
	if u.shaped() {
		return u.kernel("adjoint", u.N, addTag(add))
	}
	row, column := u.walk(true)
	return u.entryByEntry(u.kernel("adjoint1", addTag(add)), row, column, 0, 0)
}

// Trace is the complex a0 = tr a1·a2, with a2 adjoint or not.
func (u *Unit) Trace(adjoint, add bool) Kernel {
	if u.shaped() {
		return u.kernel("trace", u.N, adjointTag(adjoint), addTag(add))
	}
	rowA, columnA := u.walk(false)
	rowB, columnB := u.walk(adjoint)
	first, rest := u.rowTimesColumn(false, adjoint, add), u.rowTimesColumn(false, adjoint, true)
	return func(op *Op, n int) {
		shift := op.Shift
		op.Stride[1], op.Stride[2] = columnA, rowB
		first(op, n)
		for range u.N - 1 {
			op.Shift[1] += rowA
			op.Shift[2] += columnB
			rest(op, n)
		}
		op.Shift = shift
	}
}

// ReTrace is the real a0 = K0 Re tr a1·a2, with a2 adjoint or not.
func (u *Unit) ReTrace(adjoint, add bool) Kernel {
	if u.shaped() {
		return u.kernel("retrace", u.N, adjointTag(adjoint), addTag(add))
	}
	if adjoint {
		return u.Dot(u.Reals(), add)
	}
	trace, combine, z, inner := u.Trace(false, false), u.Combine(1, 1, add), u.workspace("trace", 2), new(Op)
	return func(op *Op, n int) {
		inner.run(trace, n, z, op.Arg[1], op.Arg[2])
		inner.K[0] = op.K[0]
		inner.run(combine, n, op.Arg[0], z)
	}
}

// Identity returns a run of unit matrices.
func (u *Unit) Identity() *Operand {
	one := u.Repeated(u.Reals())
	tile := one.Tile(0, u.Reals()*u.Lanes)
	for i := range u.Rows() {
		fill(tile[2*(i*u.N+i)*u.Lanes:][:u.Lanes], 1)
	}
	return one
}

// Unitarize is a0 = a1 after Gram-Schmidt on its rows; for SU(N) the last row
// then takes the phase that makes the determinant 1. a0 may be a1.
func (u *Unit) Unitarize() Kernel {
	if u.Specialised() {
		return u.kernel("unitarize", u.N)
	}
	m, lu := make([]complex128, u.N*u.N), make([]complex128, u.N*u.N)
	return func(op *Op, n int) {
		for i := range n {
			to := op.Arg[0].Tile(i, u.Reals()*u.Lanes)
			for l := range u.Lanes {
				u.gather(m, op.Arg[1], i, l)
				for start := 0; start < len(m); start += u.N {
					lie.Orthogonalize(m[start:][:u.N], m[:start])
					lie.Normalize(m[start:][:u.N])
				}
				if u.Special {
					copy(lu, m)
					phase := cmplx.Conj(lie.Eliminate(lu, u.N, nil))
					for e := len(m) - u.N; e < len(m); e++ {
						m[e] *= phase
					}
				}
				for e, z := range m {
					to[2*e*u.Lanes+l], to[(2*e+1)*u.Lanes+l] = real(z), imag(z)
				}
			}
		}
	}
}

// Angle is the real a0 = arg det a1 for a1 in U(N).
func (u *Unit) Angle() Kernel {
	if u.N == 1 {
		return u.kernel("angle")
	}
	m := make([]complex128, u.N*u.N)
	return func(op *Op, n int) {
		for i := range n {
			to := op.Arg[0].Tile(i, u.Lanes)
			for l := range to {
				u.gather(m, op.Arg[1], i, l)
				to[l] = cmplx.Phase(lie.Eliminate(m, u.N, nil))
			}
		}
	}
}

func (u *Unit) gather(m []complex128, from *Operand, i, lane int) {
	tile := from.Tile(i, u.Reals()*u.Lanes)
	for e := range m {
		m[e] = complex(tile[2*e*u.Lanes+lane], tile[(2*e+1)*u.Lanes+lane])
	}
}
