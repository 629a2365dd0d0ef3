package program

import (
	"slices"

	"latflow/action/loop"
	"latflow/fields"
)

// Features compiles, for links U and an algebra field X, the values of the terms and, by forward
// mode, X·∂ of the first n. Output i < n is the value of term i, and output n + i is X·∂ of it. The value of a later term i is output n + i.
func Features(dims int, group fields.Group, terms []loop.Term, n int) *Program {
	return cheapest(dims, group, terms, 1, func(c *circuit) {
		d := tangents{}
		for mu := range dims {
			u := c.Field(U, fields.Matrix, mu)
			d[u.node] = c.Apply(Tangent, fields.Matrix, nil, c.Field(X, fields.Algebra, mu), u).node
		}
		first, later := *c, *c
		first.monomials = slices.DeleteFunc(slices.Clone(c.monomials), func(m monomial) bool { return m.term >= n })
		later.monomials = slices.DeleteFunc(slices.Clone(c.monomials), func(m monomial) bool { return m.term < n })
		first.outputs(0, n, d)
		later.outputs(n, len(terms), nil)
	})
}

// tangents holds the derivative of each node along one direction.
type tangents map[*node]*node

// of differentiates a sum of products, or of traces of products.
func (d tangents) of(b *Builder, v Value) Value {
	if d[v.node] == nil {
		var terms []Term
		for _, t := range v.node.terms {
			x, y := t.args[0], t.args[1]
			terms = append(terms, Term{op: t.op, args: []Value{d.of(b, x), y}}, Term{op: t.op, args: []Value{x, d.of(b, y)}})
		}
		d[v.node] = b.Sum(v.node.kind, terms...).node
	}
	v.node = d[v.node]
	return v
}
