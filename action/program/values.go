package program

import (
	"latflow/action/loop"
	"latflow/fields"
)

// Values adds the value of term i to output first + i, for the links in field 0. It suits a few
// small loops: each site does its own products, so that single traces need no temporaries.
func (b *Builder) Values(first int, terms []loop.Term) {
	monomials, loops := expand(b.Dims, b.Group, terms)
	b.newCircuit(monomials, loops.searched(strategy{readCost: 1}, 0)).outputs(first, len(terms), nil)
}

// Derivatives compiles, for links U (field 0) and an algebra field Y (field 1), the value
// of term i as output i, and Y·∂ of it as output len(terms) + i, by forward mode.
func Derivatives(dims int, group fields.Group, terms []loop.Term) *Program {
	return cheapest(dims, group, terms, 1, func(c *circuit) {
		d := tangents{}
		for mu := range dims {
			u := c.Field(0, fields.Matrix, mu)
			d[u.node] = c.Apply(Tangent, fields.Matrix, nil, c.Field(1, fields.Algebra, mu), u).node
		}
		c.outputs(0, len(terms), d)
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

// outputs sums the monomials by term and, given tangents, their derivatives too.
func (c *circuit) outputs(first, count int, d tangents) {
	c.Output(first + count - 1)
	if d != nil {
		c.Output(first + 2*count - 1)
	}
	traces := lazily(len(c.halves), func(i int) Value { return c.Trace(c.halves[i]) })
	for _, m := range c.monomials {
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
