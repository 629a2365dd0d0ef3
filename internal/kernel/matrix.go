package kernel

import (
	"unsafe"
)

// Products and traces. A group without kernels of its own takes those that loop over rows and columns.

// walk gives the bytes from one row, and from one column, to the next, for a matrix or its adjoint.
func (u *Unit) walk(adjoint bool) (row, column int) {
	if adjoint {
		return 2 * u.vector, 2 * u.N * u.vector
	}
	return 2 * u.N * u.vector, 2 * u.vector
}

// Mul is the matrix a0 = a1·a2, each factor adjoint or not.
func (u *Unit) Mul(adjA, adjB, add bool) Kernel {
	if u.shaped() {
		return u.kernel("mul", u.N, adjointTag(adjA), adjointTag(adjB), addTag(add))
	}
	mul := u.mulFetching(adjA, adjB, add, 0)
	return func(op *Op, n int) {
		op.Arg[4] = op.Arg[1] // so that it fetches nothing new
		mul(op, n)
	}
}

// Staple is a0 = a1·a2·a3†, or if it lies below a1†·a2·a3, for matrices of SU(3). It may meanwhile fetch the tiles of a4.
func (u *Unit) Staple(below, add, fetch bool) Kernel {
	if fetch {
		return u.kernel("stapleFetch", adjointTag(below), addTag(add))
	}
	return u.kernel("staple", adjointTag(below), addTag(add))
}

// MulFetch is Mul, and meanwhile brings the tiles of a4 into the cache. It is nil
// for groups whose products are too short to gain by that.
func (u *Unit) MulFetch(adjA, adjB, add bool) Kernel {
	if u.N < 3 {
		return nil
	}
	return u.mulFetching(adjA, adjB, add, u.Reals())
}

// mulFetching is a product of any size, which fetches the given reals of a4, or if it has no loops, all.
func (u *Unit) mulFetching(adjA, adjB, add bool, reals int) Kernel {
	if u.N == 3 || u.N == 4 {
		return u.kernel("mulFetch", u.N, adjointTag(adjA), adjointTag(adjB), addTag(add))
	}
	row, column := u.walk(false)
	rowA, columnA := u.walk(adjA)
	rowB, columnB := u.walk(adjB)
	// The columns go in equal parts, since a narrow one has too few sums to hide the latency.
	parts := (u.N + mostColumns - 1) / mostColumns
	kernels, widths := make([]Kernel, parts), make([]int, parts)
	for i := range parts {
		widths[i] = (u.N + i) / parts
		kernels[i] = u.kernel("mulColumns", widths[i], adjointTag(adjA), adjointTag(adjB), addTag(add))
	}
	fetch := reals * u.vector / (parts * u.N * u.N) // in each turn
	loops := [...]Loop{turns(u.N, row, rowA, 0, 0, u.N*fetch), turns(u.N, 0, columnA, rowB, 0, fetch)}
	return func(op *Op, n int) {
		result, second, fetched := op.Shift[0], op.Shift[2], op.Shift[4]
		op.Loop, op.Stride[2] = loops, columnB
		for i, k := range kernels {
			k(op, n)
			op.Shift[0] += widths[i] * column
			op.Shift[2] += widths[i] * columnB
			op.Shift[4] += u.N * u.N * fetch
		}
		op.Shift[0], op.Shift[2], op.Shift[4] = result, second, fetched
	}
}

// overEntries loops a kernel over the entries of its first arguments, which are matrices or their transposes.
func (u *Unit) overEntries(k Kernel, transposed ...bool) Kernel {
	rows, columns := turns(u.N), turns(u.N)
	for arg, t := range transposed {
		rows.Step[arg], columns.Step[arg] = u.walk(t)
	}
	return looped(k, rows, columns)
}

// Scale is the matrix a0 = a1·a2 for a complex a1, which for SU(2) must be real.
func (u *Unit) Scale(conj, adjoint, add bool) Kernel {
	if u.shaped() {
		return u.kernel("scale", u.N, adjointTag(conj), adjointTag(adjoint), addTag(add))
	}
	return u.overEntries(u.kernel("scaleEntries", adjointTag(conj), adjointTag(adjoint), addTag(add)), false, false, adjoint)
}

// Adjoint is the matrix a0 = K0 a1†.
func (u *Unit) Adjoint(add bool) Kernel {
	if u.shaped() {
		return u.kernel("adjoint", u.N, addTag(add))
	}
	return u.overEntries(u.kernel("adjointEntries", addTag(add)), false, true)
}

// Trace is the complex a0 = tr a1·a2, with a2 adjoint or not.
func (u *Unit) Trace(adjoint, add bool) Kernel {
	if u.shaped() {
		return u.kernel("trace", u.N, adjointTag(adjoint), addTag(add))
	}
	return u.overEntries(u.kernel("traceEntries", adjointTag(adjoint), addTag(add)), false, false, !adjoint)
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
	assign, orthogonalize, normalize := u.Copy(u.Reals()), u.kernel("orthogonalize"), u.kernel("normalize")
	determinant, scale, inner := u.determinant(), u.kernel("scaleEntriesANSet"), new(Op)
	row, column := u.walk(false)
	return func(op *Op, n int) {
		m := op.Arg[0]
		assign(op, n)
		inner.set(m, m)
		for i := range u.N {
			inner.Shift[0], inner.Loop = i*row, [...]Loop{turns(i, 0, row), turns(u.N, column, column, column)}
			if i > 0 {
				orthogonalize(inner, n)
			}
			normalize(inner, n)
		}
		if u.Special {
			inner.set(m, determinant(m, n), m)
			inner.Shift[0], inner.Shift[2], inner.Loop[0].Count = (u.N-1)*row, (u.N-1)*row, 1
			scale(inner, n)
		}
	}
}

// Angle is the real a0 = arg det a1 for a1 in U(N).
func (u *Unit) Angle() Kernel {
	angle := u.kernel("angle")
	if u.N == 1 {
		return angle
	}
	determinant, inner := u.determinant(), new(Op)
	return func(op *Op, n int) { inner.run(angle, n, op.Arg[0], determinant(op.Arg[1], n)) }
}

// determinant returns a function that gives those of unitary matrices, in the work space. Rotations in SU(2), which
// need no pivots, make a copy triangular. That leaves 1 on its diagonal, but for the determinant at the end.
func (u *Unit) determinant() func(m *Operand, n int) *Operand {
	assign, eliminate, work, inner := u.Copy(u.Reals()), u.kernel("eliminate"), u.workspace("X", u.Reals()), new(Op)
	row, column := u.walk(false)
	last := &Operand{unsafe.Add(work.Base, (u.N-1)*(row+column)), work.Offsets}
	return func(m *Operand, n int) *Operand {
		inner.run(assign, n, work, m)
		inner.set(work, work)
		for i := range u.N - 1 {
			inner.Shift[0], inner.Shift[1] = i*(row+column), i*(row+column)+row
			inner.Loop = [...]Loop{turns(u.N-1-i, 0, row), turns(u.N-i, column, column)}
			eliminate(inner, n)
		}
		return last
	}
}
