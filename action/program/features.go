package program

import (
	"slices"

	"latflow/action/loop"
	"latflow/fields"
)

// Features is Derivatives, but differentiates only the first n terms: output i is the value of term i,
// and output n + i is Y·∂ of it. The value of a later term i is output n + i.
func Features(dims int, group fields.Group, terms []loop.Term, n int) *Program {
	return cheapest(dims, group, terms, 1, func(c *circuit) {
		d := tangents{}
		for mu := range dims {
			u := c.Field(0, fields.Matrix, mu)
			d[u.node] = c.Apply(Tangent, fields.Matrix, nil, c.Field(1, fields.Algebra, mu), u).node
		}
		first, later := *c, *c
		first.monomials = slices.DeleteFunc(slices.Clone(c.monomials), func(m monomial) bool { return m.term >= n })
		later.monomials = slices.DeleteFunc(slices.Clone(c.monomials), func(m monomial) bool { return m.term < n })
		first.outputs(0, n, d)
		later.outputs(n, len(terms), nil)
	})
}
