package kernel

import (
	"math"
	"slices"

	"latflow/internal/lie"
)

// A linearMap is a sparse matrix between the components of two tiles.
type linearMap [][]weighted // by component of the result

type weighted struct {
	comp   int
	weight float64
}

// toMatrix maps the coordinates p to Σ p_a T^a.
func toMatrix(g lie.Group) linearMap {
	m := make(linearMap, 2*g.N*g.N)
	for j := range g.N {
		for i := range j {
			p, upper, lower := g.Pair(i, j), 2*(i*g.N+j), 2*(j*g.N+i)
			m[upper], m[upper+1] = []weighted{{p, 0.5}}, []weighted{{p + 1, 0.5}}
			m[lower], m[lower+1] = []weighted{{p, -0.5}}, []weighted{{p + 1, 0.5}}
		}
		diagonal := 2*(j*g.N+j) + 1
		for c := max(0, j-1); c < g.Generators()-g.N*(g.N-1); c++ {
			m[diagonal] = append(m[diagonal], weighted{g.N*(g.N-1) + c, g.Cartan(c, j)})
		}
	}
	return m
}

// toCoordinates maps M to Re tr T^a M. As T^a is anti-Hermitian, that is minus the transpose of toMatrix.
func toCoordinates(g lie.Group) linearMap {
	m := make(linearMap, g.Generators())
	for comp, row := range toMatrix(g) {
		for _, w := range row {
			m[w.comp] = append(m[w.comp], weighted{comp, -w.weight})
		}
	}
	return m
}

// linear is a0 = m·a1.
func (u *Unit) linear(m linearMap) Kernel {
	fill, set, add, inner := u.Fill(), u.Combine(1, 1, false), u.Combine(1, 1, true), new(Op)
	return func(op *Op, n int) {
		inner.set(op.Arg[0], op.Arg[1])
		for comp, row := range m {
			inner.Shift[0] = comp * u.vector
			if len(row) == 0 {
				inner.K[0] = 0
				fill(inner, n)
			}
			k := set
			for _, w := range row {
				inner.Shift[1], inner.K[0] = w.comp*u.vector, w.weight
				k(inner, n)
				k = add
			}
		}
	}
}

// Project is the algebra element a0_a = K0 Re tr(T^a a1·a2†), plus K1 a0_a with add.
// If df = Re tr(a2† dU) at U = a1, that is K0 ∂^a f.
func (u *Unit) Project(add bool) Kernel {
	if u.Specialised() {
		return u.kernel("project", u.N, addTag(add))
	}
	mul, coordinates, m, inner := u.mulFetching(false, true, false, u.Generators()), u.coordinates(add), u.workspace("X", u.Reals()), new(Op)
	return func(op *Op, n int) {
		inner.run(mul, n, m, op.Arg[1], op.Arg[2], nil, op.Arg[0])
		inner.K = op.K
		inner.run(coordinates, n, op.Arg[0], m)
	}
}

// coordinates is Project for the one matrix a1.
func (u *Unit) coordinates(add bool) Kernel {
	if u.large() {
		return u.kernel("coordinates", u.N, addTag(add))
	}
	terms := 1
	if add {
		terms = 2
	}
	project, combine := u.linear(toCoordinates(u.Group)), u.Combine(u.Generators(), terms, false)
	p, inner := u.workspace("p", u.Generators()), new(Op)
	return func(op *Op, n int) {
		inner.run(project, n, p, op.Arg[1])
		inner.K = op.K
		inner.run(combine, n, op.Arg[0], p, op.Arg[0])
	}
}

// Tangent is the matrix a0 = a1·a2 for an algebra element a1.
func (u *Unit) Tangent() Kernel {
	if u.Specialised() {
		return u.kernel("tangent", u.N)
	}
	embed, mul, x, inner := u.linear(toMatrix(u.Group)), u.Mul(false, false, false), u.workspace("X", u.Reals()), new(Op)
	return func(op *Op, n int) {
		inner.run(embed, n, x, op.Arg[1])
		inner.run(mul, n, op.Arg[0], x, op.Arg[2])
	}
}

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

// generalExp squares the series as a matrix. Squares of its coefficients would lose digits where eigenvalues meet.
func (u *Unit) generalExp() Kernel {
	reals := u.Reals()
	double, mul, choose, assign := u.kernel("expDouble"), u.Mul(false, false, false), u.Choose(reals), u.Copy(reals)
	work, flag, sum, next := u.workspace("exp", expWork), u.workspace("flag", 1), u.workspace("sum", reals), u.workspace("next sum", reals)
	apply, series := u.mulFetching(false, false, false, u.Generators()), u.taylorSeries
	if u.large() {
		series = u.reducedSeries
	}
	least, inner := u.Repeated(1), new(Op)
	scales, sumSeries := least.Tile(0, u.Lanes), series(sum, work, least)
	return func(op *Op, n int) {
		fill(scales, 1)
		sumSeries(op, n)
		for scale := slices.Min(scales); scale < 1; scale *= 2 {
			inner.run(double, n, work, flag)
			inner.run(mul, n, next, sum, sum)
			inner.run(choose, n, sum, next, sum, flag)
		}
		inner.run(assign, n, next, op.Arg[2])
		// The next run of a1 usually follows this one.
		inner.set(op.Arg[0], sum, next, nil, op.Arg[1])
		inner.Shift[4] = n * u.Generators() * u.vector
		apply(inner, n)
	}
}

// reducedSeries sets sum to exp(K0 a1), scaled down as work and least record. It is a polynomial of degree N-1 (Cayley-Hamilton).
func (u *Unit) reducedSeries(sum, work, least *Operand) Kernel {
	start, power, series, add := u.kernel("expStart", u.N), u.kernel("expPower", u.N), u.kernel("expSeries", u.N), u.kernel("expSum", u.N)
	hermitian := u.N * u.N
	powers, f, inner := u.workspace("powers", (u.N-1)*hermitian), u.workspace("coefficients", 2*u.N), new(Op)
	return func(op *Op, n int) {
		inner.K[0] = op.K[0]
		inner.run(start, n, work, op.Arg[1], least, powers)
		inner.set(powers, powers, powers, op.Arg[2])
		for range u.N - 2 {
			inner.Shift[0], inner.Shift[1] = inner.Shift[0]+hermitian*u.vector, inner.Shift[0]
			power(inner, n)
			inner.Shift[3] += 2 * hermitian / (u.N - 2) * u.vector
		}
		inner.run(series, n, f, powers)
		inner.run(add, n, sum, powers, f)
	}
}

// taylorSeries does the same for any group. It goes to degree 16 in six products, as a
// polynomial in X⁴ whose coefficients are cubic in X (Paterson and Stockmeyer).
func (u *Unit) taylorSeries(sum, work, least *Operand) Kernel {
	reals := u.Reals()
	dot, scaleDown := u.Dot(u.Generators(), false), u.kernel("expScale")
	times, embed := u.Dot(1, false), u.linear(toMatrix(u.Group))
	mul, mulAdd := u.Mul(false, false, false), u.Mul(false, false, true)
	cubic, addOne := u.Combine(reals, 4, false), u.Combine(reals, 1, true)
	norm, p, inner := u.workspace("flag", 1), u.workspace("p", u.Generators()), new(Op)
	powers := [5]*Operand{u.Identity(), u.workspace("X", reals), u.workspace("X²", reals), u.workspace("X³", reals), u.workspace("X⁴", reals)}
	sums := [2]*Operand{sum, u.workspace("next sum", reals)}
	var taylor [17]float64
	for i := range taylor {
		taylor[i] = 1 / math.Gamma(float64(i+1))
	}
	return func(op *Op, n int) {
		run := func(k Kernel, k0 float64, args ...*Operand) {
			inner.K[0] = k0
			inner.run(k, n, args...)
		}
		run(dot, 1, norm, op.Arg[1], op.Arg[1])
		run(scaleDown, op.K[0], work, norm, least)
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
		for i := 3; i >= 0; i-- {
			copy(inner.K[:4], taylor[4*i:])
			run(cubic, taylor[4*i], sums[i%2], powers[0], powers[1], powers[2], powers[3])
			if i == 3 {
				run(addOne, taylor[16], sums[1], powers[4])
			} else {
				run(mulAdd, 0, sums[i%2], powers[4], sums[1-i%2])
			}
		}
	}
}
