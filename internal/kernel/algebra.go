package kernel

import "latflow/internal/lie"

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
	terms := 1
	if add {
		terms = 2
	}
	mul, project, combine := u.Mul(false, true, false), u.linear(toCoordinates(u.Group)), u.Combine(u.Generators(), terms, false)
	m, p, inner := u.workspace("X", u.Reals()), u.workspace("p", u.Generators()), new(Op)
	return func(op *Op, n int) {
		inner.run(mul, n, m, op.Arg[1], op.Arg[2])
		inner.run(project, n, p, m)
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
