package program

import (
	"slices"

	"latflow/action/loop"
	"latflow/fields"
)

// Gradient compiles, for links U and an algebra field X,
//
//	X ← a X + ∂ Σ c_i force[i],   output 0 = Σ d_j value[j],
//
// by reverse mode. The parameters are a, then c, then d. With a = 0, X may hold anything.
func Gradient(dims int, group fields.Group, force, value []loop.Term) *Program {
	const tries = 5 // a flow runs this program at every stage, which repays a longer search
	return cheapest(dims, group, slices.Concat(force, value), tries, func(c *circuit) { c.gradient(len(force)) })
}

// gradient takes the force of the first terms, and the value of the others.
func (c *circuit) gradient(forced int) {
	b := c.Builder
	traces := c.traces()

	// To first order the function is Σ Re(g tr) over the loops. The value is Σ Re(h tr),
	// with each monomial counted under its first factor.
	g, h := make([]polynomial, len(c.halves)), make([]polynomial, len(c.halves))
	b.Output(0)
	for _, m := range c.monomials {
		k := Param(1 + m.term).Times(m.weight)
		switch {
		case m.term < forced:
			for i, f := range m.factors {
				g[f.loop].add(b, k, c.seenFrom(m, i, traces), f.conjugate)
			}
		case len(m.factors) == 0:
			b.Output(0, Constant(k))
		default:
			h[m.factors[0].loop].add(b, k, c.seenFrom(m, 0, traces), m.factors[0].conjugate)
		}
	}
	// The way back starts in one phase, so that the longest paths and their adjoints are scratch.
	turn := 1
	for i, halves := range c.halves {
		turn = max(turn, halves[0].ready(), halves[1].ready(), ready(g[i].terms...), ready(h[i].terms...))
	}
	b.floor = turn

	adjoints := adjoints{}
	for i, halves := range c.halves {
		switch t := &h[i]; {
		case len(t.terms) > 0: // Re(h z) is the scalar product of the conjugate of h with z
			z := traces(i)
			b.Output(0, Inner(Number(1), t.value(b, !z.adjoint), z.plain()))
		case t.constant.isZero():
		case c.isFactor(i):
			b.Output(0, Scaled(t.constant, traces(i)))
		default:
			b.Output(0, RealTrace(t.constant, halves[0], halves[1]))
		}
		adjoints.seed(b, &g[i], halves)
	}
	for _, n := range slices.Backward(c.paths) {
		if bar, ok := adjoints.total(b, n); ok {
			// For C = A B: Ā += C̄ B† and B̄ += A† C̄.
			x, y := n.terms[0].args[0], n.terms[0].args[1]
			adjoints.addProduct(x, bar, y.Adjoint())
			adjoints.addProduct(y, x.Adjoint(), bar)
		}
	}
	for mu := range b.Dims {
		u := b.Field(U, fields.Matrix, mu)
		bar, ok := adjoints.total(b, u.node)
		if !ok {
			bar = b.Sum(fields.Matrix, Scaled(Number(0), u))
		}
		b.Store(X, mu, b.Apply(Project, fields.Algebra, []Coefficient{Number(1), Param(0)}, u, bar, b.Field(X, fields.Algebra, mu)))
	}
}

// isFactor reports whether a loop is multiplied by another, so that its trace is at hand.
func (c *circuit) isFactor(loop int) bool {
	return slices.ContainsFunc(c.monomials, func(m monomial) bool {
		return len(m.factors) > 1 && slices.ContainsFunc(m.factors, func(f factor) bool { return f.loop == loop })
	})
}

// A polynomial is a real constant plus Σ (a Re z + i b Im z) over products z of traces,
// a form in which a product and its conjugate are one term.
type polynomial struct {
	constant Coefficient
	terms    []Term
	index    map[Value]int
}

// add adds k Π factors, or its conjugate.
func (p *polynomial) add(b *Builder, k Coefficient, factors []Value, conjugate bool) {
	if len(factors) == 0 {
		p.constant = p.constant.plus(1, k)
		return
	}
	z := b.product(factors).adjointIf(conjugate)
	sign := 1.0
	if z.adjoint {
		z, sign = z.Adjoint(), -1
	}
	i, ok := p.index[z]
	if !ok {
		if p.index == nil {
			p.index = map[Value]int{}
		}
		i, p.index[z] = len(p.terms), len(p.terms)
		p.terms = append(p.terms, Term{op: Mix, args: []Value{z}, k: make([]Coefficient, 2)})
	}
	p.terms[i].k[0], p.terms[i].k[1] = p.terms[i].k[0].plus(1, k), p.terms[i].k[1].plus(sign, k)
}

func (p *polynomial) value(b *Builder, conjugate bool) Value {
	terms := []Term{Constant(p.constant)}
	for _, t := range p.terms {
		if conjugate {
			t.k = []Coefficient{t.k[0], t.k[1].Times(-1)}
		}
		terms = append(terms, t)
	}
	return b.Sum(fields.Complex, terms...)
}

// adjoints collects, for each path A, the terms of Ā, where df = Re tr Ā† dA.
type adjoints map[*node][]contribution

// A contribution is computed by the site that read the path, the given offset away.
type contribution struct {
	offset Offset
	term   Term
}

// seed starts from f = Re(g tr A B), for which Ā = (g B)†.
func (a adjoints) seed(b *Builder, g *polynomial, halves [2]Value) {
	if len(g.terms) == 0 && g.constant.isZero() {
		return
	}
	var factor Value
	if len(g.terms) > 0 {
		factor = g.value(b, false)
	}
	for i, half := range halves {
		other := halves[1-i].adjointIf(!half.adjoint)
		term := Scaled(g.constant, other)
		if factor.node != nil {
			term = Product(factor.adjointIf(!half.adjoint), other)
		}
		a[half.node] = append(a[half.node], contribution{half.offset, term})
	}
}

// addProduct adds x·y to the adjoint of v, which may itself be the adjoint of a path.
func (a adjoints) addProduct(v, x, y Value) {
	if v.adjoint {
		x, y = y.Adjoint(), x.Adjoint()
	}
	a[v.node] = append(a[v.node], contribution{v.offset, Product(x, y)})
}

// total gathers the adjoint of a path. What one site contributes in one phase is summed there
// first. The order is fixed, so the rounding does not depend on how the lattice is split.
func (a adjoints) total(b *Builder, n *node) (Value, bool) {
	type source struct {
		offset Offset
		phase  int
	}
	var sources []source
	groups := map[source][]Term{}
	phase := 0
	for _, c := range a[n] {
		s := source{c.offset, max(b.floor, ready(c.term))}
		if groups[s] == nil {
			sources = append(sources, s)
		}
		groups[s] = append(groups[s], c.term)
		phase = max(phase, s.phase)
		if c.offset != (Offset{}) {
			phase = max(phase, s.phase+1)
		}
	}
	if len(sources) == 0 {
		return Value{}, false
	}
	// The parts from one site form a chain, so that only the last is read at an offset.
	slices.SortStableFunc(sources, func(x, y source) int { return x.phase - y.phase })
	var offsets []Offset
	parts := map[Offset]Value{}
	var terms []Term
	for _, s := range sources {
		group := groups[s]
		if earlier, ok := parts[s.offset]; ok {
			group = append(group, Scaled(Number(1), earlier))
		} else {
			offsets = append(offsets, s.offset)
		}
		if s == (source{phase: phase}) {
			terms = append(terms, group...)
			delete(parts, s.offset)
		} else {
			parts[s.offset] = b.Sum(fields.Matrix, group...)
		}
	}
	for _, offset := range offsets {
		if part, ok := parts[offset]; ok {
			terms = append(terms, Scaled(Number(1), part.Shift(offset.Neg())))
		}
	}
	return b.Sum(fields.Matrix, terms...), true
}
