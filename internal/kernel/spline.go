package kernel

// A Spline is the kernels of a rational-quadratic map of [0, 1] onto itself (arXiv:1906.04032). Its values set the
// bins' widths, their heights, and each knot's slope relative to the geometric mean of the bins beside it. Zeros
// give the identity. A periodic one has equal slopes at the ends, and leaves its last value unused.
type Spline struct {
	// TableReals is the size of a table.
	TableReals int
	// Tabulate sets the table a0 from the values a1.
	Tabulate Kernel
	// Forward sets the point a3 of the table a1 at x = a2. It gives a0 = y and, a stride apart, dy/dx and d log(dy/dx)/dx.
	Forward Kernel
	// Inverse gives a0 = x at y = a2, and uses the point a3.
	Inverse Kernel
	// Gradient adds to a0 the derivative by the values of a4 y + a5 log dy/dx, at the point a3 of the table a1.
	Gradient Kernel
}

// SplinePoint is the size of a point, which holds a spline's bin.
const SplinePoint = pointReals

// Spline returns the kernels for so many bins, which take 3 bins + 1 values.
func (u *Unit) Spline(bins int, periodic bool) Spline {
	v, inner, seeds := u.vector, new(Op), u.workspace("seeds", seedReals)
	if inner.K[1] = float64(bins); periodic {
		inner.K[0] = 1
	}
	// over runs a kernel that loops over the bins. The first two arguments have the given step for each.
	over := func(k Kernel, n, step0, step1 int, args ...*Operand) {
		inner.Loop[1], inner.Stride = turns(bins, step0, step1), [...]int{bins * step0, bins * step1, 0, 0, 0, 0}
		inner.run(k, n, args...)
	}
	at := func(axis, direction string) Kernel {
		locate, evaluate := u.kernel("splineLocate", axis), u.kernel("spline", direction)
		return func(op *Op, n int) {
			over(locate, n, 0, binReals*v, op.Arg[3], op.Arg[1], op.Arg[2])
			inner.Stride[0] = op.Stride[0]
			inner.run(evaluate, n, op.Arg[0], op.Arg[3])
		}
	}
	tabulate, seed, spread := u.kernel("splineTable"), u.kernel("splineSeeds"), u.kernel("splineSpread")
	return Spline{
		TableReals: (bins + 2) * binReals,
		Tabulate:   func(op *Op, n int) { over(tabulate, n, binReals*v, v, op.Arg[0], op.Arg[1]) },
		Forward:    at("X", "Forward"),
		Inverse:    at("Y", "Inverse"),
		Gradient: func(op *Op, n int) {
			inner.Stride[4] = bins * v
			inner.run(seed, n, seeds, op.Arg[3], op.Arg[4], op.Arg[5], op.Arg[0])
			over(spread, n, v, binReals*v, op.Arg[0], op.Arg[1], seeds)
		},
	}
}

// AddScaled is a0 += a1·a2 for the real a1.
func (u *Unit) AddScaled(reals int) Kernel {
	return looped(u.kernel("addScaled"), Loop{}, turns(reals, u.vector, 0, u.vector))
}

// AddLog is the real a0 += log a1, for a positive a1.
func (u *Unit) AddLog() Kernel { return u.kernel("addLog") }
