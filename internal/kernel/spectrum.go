package kernel

import "slices"

// A Spectrum is the kernels on the eigenvalues of unitary matrices, whose rows must all be stored. The N angles θ of a
// matrix lie a stride apart, and so do their cotangents. Its half phases exp(iθ/2) are one tile.
type Spectrum struct {
	// Eigen writes a2 as a1† diag(exp iθ) a1, with the angles a0 in [-π, π], and overwrites a2. N = 2 takes one plane
	// rotation, N = 3 a cubic and one rotation, and larger N Jacobi's sweeps. a1 is unitary even if eigenvalues are equal.
	Eigen Kernel
	// Sort orders the angles a0, and SortRows the rows of a1 with them.
	Sort, SortRows Kernel
	// HalfPhases sets a0 from the angles a1.
	HalfPhases Kernel
	// HaarRatio adds to the real a0 the log of the Haar density Π_{i<j} sin²((θ_j - θ_i)/2) at the half phases a2, over that at a1.
	HaarRatio Kernel
	// HaarForce adds to the cotangents a0 K0 times the gradient of that log at a1.
	HaarForce Kernel
	// Rephase is a0 = a1, with each row times the change of its eigenvalue from the half phases a2 to a3.
	Rephase Kernel
	// Diagonal sets the cotangents a0 of the angles from the force a1 on a matrix, in its eigenbasis.
	Diagonal Kernel
	// Transport takes that force, a0, from the half phases a2 to a3, where the angles have the cotangents a4, and multiplies
	// it by K0. L → exp(X) L gives δθ_i = Im X_ii, and X'_ij = X_ij (λ'_i/λ'_j - 1)/(λ_i/λ_j - 1). It sets a1 to
	// the change of L†FL. Of a0, only the anti-Hermitian part counts.
	Transport Kernel
}

// Spectrum returns those of the unit's group.
func (u *Unit) Spectrum() Spectrum {
	row, column := u.walk(false)
	inner := new(Op)
	// each runs a kernel for each i, with the arguments moved by i times their steps.
	each := func(k Kernel, steps func(op *Op) [3]int, args ...int) Kernel {
		return func(op *Op, n int) {
			inner.K = op.K
			for i := range u.N {
				for a, arg := range args {
					inner.Arg[a], inner.Shift[a] = op.Arg[arg], i*steps(op)[a]
				}
				k(inner, n)
			}
		}
	}
	// pairs runs a kernel for each i < j. The first argument's angles, and the others' half phases, start at i and have the stride to j.
	pairs := func(k Kernel, angles int) Kernel {
		return func(op *Op, n int) {
			inner.Arg, inner.K = op.Arg, op.K
			for j := range u.N {
				for i := range j {
					for arg, step := range [...]int{angles * op.Stride[0], column, column} {
						inner.Shift[arg], inner.Stride[arg] = i*step, (j-i)*step
					}
					k(inner, n)
				}
			}
		}
	}
	imaginary := each(u.kernel("imaginary"), func(op *Op) [3]int { return [3]int{op.Stride[0], row + column} }, 0, 1)
	onDiagonal := each(u.kernel("transportDiagonal"), func(op *Op) [3]int { return [3]int{row + column, row + column, op.Stride[4]} }, 0, 1, 4)
	angles := each(u.kernel("angle"), func(op *Op) [3]int { return [3]int{op.Stride[0], row + column} }, 0, 2)
	diagonalize, transport := u.diagonalize(), u.kernel("transport")
	return Spectrum{
		Eigen: func(op *Op, n int) {
			diagonalize(op.Arg[1], op.Arg[2], n)
			angles(op, n)
		},
		Sort:       u.sort(false),
		SortRows:   u.sort(true),
		HalfPhases: each(u.kernel("halfPhase"), func(op *Op) [3]int { return [3]int{column, op.Stride[1]} }, 0, 1),
		HaarRatio:  pairs(u.kernel("haarRatio"), 0),
		HaarForce:  pairs(u.kernel("haarForce"), 1),
		Rephase:    looped(u.kernel("rephase"), turns(u.N, row, row, column, column), turns(u.N, column, column)),
		Diagonal:   imaginary,
		Transport: func(op *Op, n int) {
			onDiagonal(op, n)
			inner.Arg = op.Arg
			for j := range u.N {
				for i := range j {
					entry, across, along := i*row+j*column, (j-i)*(row-column), (j-i)*column
					inner.Shift, inner.Stride = [...]int{entry, entry, i * column, i * column, 0, 0}, [...]int{across, across, along, along, 0, 0}
					transport(inner, n)
				}
			}
		},
	}
}

// sort swaps neighbours, in an order that does not depend on the angles.
func (u *Unit) sort(rows bool) Kernel {
	order, swap, swapped, inner := u.kernel("sortPair"), u.kernel("swapLines"), u.workspace("flag", 1), new(Op)
	row, _ := u.walk(false)
	inner.Loop[1] = turns(2*u.N, u.vector)
	return func(op *Op, n int) {
		for j := range u.N {
			for i := j - 1; i >= 0; i-- {
				inner.set(op.Arg[0], swapped)
				inner.Shift[0], inner.Stride[0] = i*op.Stride[0], op.Stride[0]
				if order(inner, n); rows {
					inner.Arg[0], inner.Shift[0], inner.Stride[0] = op.Arg[1], i*row, row
					swap(inner, n)
				}
			}
		}
	}
}

// diagonalize returns a function that replaces l by rows l rows†.
func (u *Unit) diagonalize() func(rows, l *Operand, n int) {
	const mostSweeps, rounding = 50, 1e-28 // the squared size of a pair of entries that are 0 but for rounding
	jacobi, turn, turnBack := u.kernel("jacobi"), u.kernel("rotateLinesN"), u.kernel("rotateLinesA")
	rotation, largest, inner := u.workspace("rotation", 3), u.Repeated(1), new(Op)
	row, column := u.walk(false)
	sines, one, assign := largest.Tile(0, u.Lanes), u.Identity(), u.Copy(u.Reals())
	rotate := func(rows, l *Operand, n, i, j int) {
		inner.set(rotation, l, l, l, l, largest)
		inner.Shift = [...]int{0, i * (row + column), i*row + j*column, j*row + i*column, j * (row + column), 0}
		jacobi(inner, n)
		lines := func(k Kernel, m *Operand, across, along int) {
			inner.set(m, rotation)
			inner.Shift[0], inner.Stride[0], inner.Loop[1] = i*across, (j-i)*across, turns(u.N, along)
			k(inner, n)
		}
		lines(turn, rows, row, column)
		lines(turn, l, row, column)
		lines(turnBack, l, column, row)
	}
	if u.N == 3 {
		isolate, mul, mulAdjoint, work := u.kernel("isolate"), u.Mul(false, false, false), u.Mul(false, true, false), u.workspace("X", u.Reals())
		return func(rows, l *Operand, n int) {
			inner.run(isolate, n, rows, l)
			inner.run(mul, n, work, rows, l)
			inner.run(mulAdjoint, n, l, work, rows)
			rotate(rows, l, n, 1, 2)
		}
	}
	if u.N > 3 {
		inner.K[0] = rounding
	}
	return func(rows, l *Operand, n int) {
		inner.run(assign, n, rows, one)
		for sweep := 0; sweep == 0 || u.N > 3 && sweep < mostSweeps && slices.Max(sines) > 0; sweep++ {
			clear(sines)
			for j := range u.N {
				for i := range j {
					rotate(rows, l, n, i, j)
				}
			}
		}
	}
}
