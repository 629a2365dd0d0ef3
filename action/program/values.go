package program

import (
	"slices"

	"latflow/action/loop"
	"latflow/fields"
)

// Values adds the value of term i to output first + i, for the links U. It suits a few
// small loops: each site does its own products, so that single traces need no temporaries.
func (b *Builder) Values(first int, terms []loop.Term) {
	monomials, loops := expand(b.Dims, b.Group, terms)
	b.newCircuit(monomials, loops.searched(strategy{readCost: 1}, 0)).outputs(monomials, first, len(terms), nil)
}

// Features compiles, for links U and an algebra field X, the values of the terms and, by forward
// mode, X·∂ of the first n. Output i < n is the value of term i, and output n + i is X·∂ of it. The value of a later term i is output n + i.
func Features(dims int, group fields.Group, terms []loop.Term, n int) *Program {
	return cheapest(dims, group, terms, 1, func(c *circuit) {
		d := tangents{}
		for mu := range dims {
			u := c.Field(U, fields.Matrix, mu)
			d[u.node] = c.Apply(Tangent, fields.Matrix, nil, c.Field(X, fields.Algebra, mu), u).node
		}
		later, _ := slices.BinarySearchFunc(c.monomials, n, func(m monomial, term int) int { return m.term - term })
		c.outputs(c.monomials[:later], 0, n, d)
		c.outputs(c.monomials[later:], n, len(terms), nil)
	})
}

// outputs sums the monomials by term and, given tangents, their derivatives too.
func (c *circuit) outputs(monomials []monomial, first, count int, d tangents) {
	c.Output(first + count - 1)
	if d != nil {
		c.Output(first + 2*count - 1)
	}
	traces := c.traces()
	for _, m := range monomials {
		k := Number(m.weight)
		if len(m.factors) == 0 {
			c.Output(first+m.term, Constant(k))
			continue
		}
		lead := m.factors[0]
		if halves := c.halves[lead.loop]; len(m.factors) == 1 && d == nil {
			c.Output(first+m.term, RealTrace(k, halves[0], halves[1]))
			continue
		}
		z := traces(lead.loop).adjointIf(lead.conjugate)
		if others := c.seenFrom(m, 0, traces); len(others) > 0 {
			z = c.product([]Value{z, c.product(others)})
		}
		c.Output(first+m.term, Scaled(k, z))
		if d != nil {
			c.Output(first+count+m.term, Scaled(k, d.of(c.Builder, z)))
		}
	}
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
