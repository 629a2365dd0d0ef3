package program

import "latflow/action/loop"

// Values adds the value of term i to output first + i, for the links U. It suits a few
// small loops: each site does its own products, so that single traces need no temporaries.
func (b *Builder) Values(first int, terms []loop.Term) {
	monomials, loops := expand(b.Dims, b.Group, terms)
	b.newCircuit(monomials, loops.searched(strategy{readCost: 1}, 0)).outputs(first, len(terms), nil)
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
