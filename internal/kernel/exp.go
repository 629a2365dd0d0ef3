package kernel

import (
	"math"
	"slices"
)

// Exp is the matrix a0 = exp(K0 a1)·a2 for an algebra element a1 of any size. a0 may be a2.
// Each lane halves its argument until a series converges, and squares as often.
func (u *Unit) Exp() Kernel {
	if !u.Specialised() {
		return u.generalExp()
	}
	series := []Kernel{u.kernel("expSeries", u.N)}
	if u.N == 3 {
		series = slices.Insert(series, 0, u.kernel("expInvariants3"))
	}
	square, apply := u.kernel("expSquare", u.N), u.kernel("expApply", u.N)
	work, least, inner := u.workspace("exp", expWork), u.Repeated(1), new(Op)
	scales := least.Tile(0, u.Lanes)
	return func(op *Op, n int) {
		fill(scales, 1)
		inner.set(work, op.Arg[1], least)
		inner.K[0] = op.K[0]
		for _, k := range series {
			k(inner, n)
		}
		for scale := slices.Min(scales); scale < 1; scale *= 2 {
			square(inner, n)
		}
		op.Arg[3] = work
		apply(op, n)
	}
}

func fill(s []float64, x float64) {
	for i := range s {
		s[i] = x
	}
}

// generalExp sums the series to degree 16 in six products, as a polynomial in X⁴
// whose coefficients are cubic in X (Paterson and Stockmeyer).
func (u *Unit) generalExp() Kernel {
	reals := u.Reals()
	dot, scaleDown, double := u.Dot(u.Generators(), false), u.kernel("expScale"), u.kernel("expDouble")
	times, embed := u.Dot(1, false), u.linear(toMatrix(u.Group))
	mul, mulAdd := u.Mul(false, false, false), u.Mul(false, false, true)
	cubic, addOne, choose, assign := u.Combine(reals, 4, false), u.Combine(reals, 1, true), u.Choose(reals), u.Copy(reals)
	work, flag, p := u.workspace("exp", expWork), u.workspace("flag", 1), u.workspace("p", u.Generators())
	powers := [5]*Operand{u.Identity(), u.workspace("X", reals), u.workspace("X²", reals), u.workspace("X³", reals), u.workspace("X⁴", reals)}
	sums := [2]*Operand{u.workspace("sum", reals), u.workspace("next sum", reals)}
	least, inner := u.Repeated(1), new(Op)
	scales := least.Tile(0, u.Lanes)
	var taylor [17]float64
	for i := range taylor {
		taylor[i] = 1 / math.Gamma(float64(i+1))
	}
	return func(op *Op, n int) {
		run := func(k Kernel, k0 float64, args ...*Operand) {
			inner.K[0] = k0
			inner.run(k, n, args...)
		}
		fill(scales, 1)
		run(dot, 1, flag, op.Arg[1], op.Arg[1])
		run(scaleDown, op.K[0], work, flag, least)
		inner.set(p, op.Arg[1], work)
		inner.Shift[2], inner.K[0] = workStep*u.vector, 1
		for a := range u.Generators() {
			inner.Shift[0], inner.Shift[1] = a*u.vector, a*u.vector
			times(inner, n)
		}
		run(embed, 0, powers[1], p)
		for i := 2; i <= 4; i++ {
			run(mul, 0, powers[i], powers[i-1], powers[1])
		}
		sum, next := sums[0], sums[1]
		for degree := 12; degree >= 0; degree -= 4 {
			copy(inner.K[:4], taylor[degree:])
			run(cubic, taylor[degree], next, powers[0], powers[1], powers[2], powers[3])
			if degree == 12 {
				run(addOne, taylor[16], next, powers[4])
			} else {
				run(mulAdd, 0, next, powers[4], sum)
			}
			sum, next = next, sum
		}
		for scale := slices.Min(scales); scale < 1; scale *= 2 {
			run(double, 0, work, flag)
			run(mul, 0, next, sum, sum)
			run(choose, 0, sum, next, sum, flag)
		}
		run(mul, 0, next, sum, op.Arg[2])
		run(assign, 0, op.Arg[0], next)
	}
}
