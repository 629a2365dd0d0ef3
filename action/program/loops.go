package program

import (
	"cmp"
	"slices"

	"latflow/action/loop"
	"latflow/fields"
)

// A monomial is Weight Re Π tr, and belongs to the term of the given index.
type monomial struct {
	term    int
	weight  float64
	factors []factor
}

// A factor is the trace of one of the distinct loops, started at a site.
type factor struct {
	loop      int
	start     Offset
	conjugate bool
}

// A circuit computes the loops of some terms.
type circuit struct {
	*Builder
	monomials []monomial
	// Loop i, started at starts[i], is the trace of the product of halves[i].
	halves [][2]Value
	starts []Offset
	paths  []*node // the products, each after its factors
}

// expand writes the terms as monomials in as few and as short loops as the group allows.
func expand(dims int, group fields.Group, terms []loop.Term) (monomials []monomial, loops *grammar) {
	algebra := loop.Algebra{Dims: dims, N: group.N, Special: group.Special}
	realTraces := group == fields.Group{N: 2, Special: true}
	var paths []loop.Path
	index := map[loop.Path]int{}
	for t, term := range terms {
		for _, whole := range term.Monomials {
			for _, m := range algebra.CayleyHamilton(whole) {
				reduced := monomial{term: t, weight: m.Weight}
				for _, l := range m.Loops {
					l, reversed := l.Canonical()
					if _, ok := index[l.Path]; !ok {
						index[l.Path], paths = len(paths), append(paths, l.Path)
					}
					reduced.factors = append(reduced.factors, factor{index[l.Path], l.Start, reversed && !realTraces})
				}
				// The longest loop leads: the others are then few kinds of product.
				slices.SortStableFunc(reduced.factors, func(x, y factor) int {
					return cmp.Or(len(paths[y.loop])-len(paths[x.loop]), x.loop-y.loop, slices.Compare(x.start[:], y.start[:]))
				})
				monomials = append(monomials, reduced)
			}
		}
	}
	return monomials, newGrammar(paths)
}

// cheapest compiles what describe makes of the terms with a few grammars, and keeps the best.
func cheapest(dims int, group fields.Group, terms []loop.Term, tries int, describe func(*circuit)) (best *Program) {
	monomials, loops := expand(dims, group, terms)
	// In 2D the planes of a sweep stay in cache. Above that they do not, nor do those of very many loops, and storing is dear.
	const cachedTransfer, uncachedTransfer, mostCachedLoops = 4, 20, 100
	// The strategies vary the cost of a read and the boldness, since the best depends on the terms.
	inCache := []strategy{{20, 3}, {25, 4}, {20, 1}, {30, 5}, {15, 3}, {30, 2}}
	const dearRead = 60 // out of cache
	count := len(loops.loops)
	strategies, transfer := inCache, cachedTransfer
	if dims > 2 {
		strategies, transfer = []strategy{{dearRead, 0}, {dearRead, 0}, {dearRead, 1}}, uncachedTransfer
	} else if count > mostCachedLoops {
		strategies = []strategy{{dearRead, 1}}
	}
	// A try takes time in proportion to the loops. So the given tries are for a usual number of them, and
	// fewer loops get more, up to a limit. Very few loops have few grammars to try.
	const usualLoops, mostGrowth, triesPerLoop = 40, 3, 2
	for seed := range min(max(1, usualLoops*tries/max(1, count)), mostGrowth*tries, triesPerLoop*count+1) {
		c := New(dims, group).newCircuit(monomials, loops.searched(strategies[seed%len(strategies)], seed))
		describe(c)
		if p := c.Compile(); best == nil || p.cost(transfer) < best.cost(transfer) {
			best = p
		}
	}
	return best
}

// cost estimates the time per site in tenths of a matrix product, given that of a matrix that
// goes to or from a field or temporary. A deep halo counts too, for its rims.
func (p *Program) cost(transfer int) (cost int) {
	const product, percentPerLayer = 10, 1
	for _, phase := range p.Phases {
		for _, in := range phase.Code {
			if operations[in.Op].product && in.Args[0].Kind != fields.Complex {
				cost += product
			}
		}
		for _, place := range phase.Places {
			if place.Kind == fields.Matrix {
				cost += transfer
			}
		}
	}
	return cost + cost*p.Depth*percentPerLayer/100
}

func (b *Builder) newCircuit(monomials []monomial, g *grammar) *circuit {
	c := &circuit{Builder: b, monomials: monomials}
	type key struct {
		stage
		id int32
		at position
	}
	known := map[key]Value{}
	var value func(st stage, p placed) Value
	value = func(st stage, p placed) Value {
		w := &g.words[p.id]
		v, ok := known[key{st, p.id, p.at}]
		switch spot := w.find(st, p.at); {
		case ok:
		case len(w.path) == 1:
			v = c.Link(p.at.offset(), w.path.At(0))
		case spot.split == 0:
			v = value(forStored, placed{id: p.id, at: w.home}).Shift((p.at - w.home).offset())
		default:
			v = c.Sum(fields.Matrix, Product(value(st, spot.factors[0]), value(st, spot.factors[1])))
			known[key{st, p.id, p.at}], c.paths = v, append(c.paths, v.node)
		}
		return v.adjointIf(p.reversed)
	}
	for _, r := range g.loops {
		c.starts = append(c.starts, r.start.offset())
		c.halves = append(c.halves, [2]Value{value(forLoops, r.halves[0]), value(forLoops, r.halves[1])})
	}
	return c
}

// seenFrom gives the other factors of m as the site that computes factor k sees them,
// from the value of each loop at its own site.
func (c *circuit) seenFrom(m monomial, k int, traces func(loop int) Value) []Value {
	site := m.factors[k].start.Sub(c.starts[m.factors[k].loop])
	var others []Value
	for j, f := range m.factors {
		if j != k {
			others = append(others, traces(f.loop).Shift(f.start.Sub(c.starts[f.loop]).Sub(site)).adjointIf(f.conjugate))
		}
	}
	return others
}

// product multiplies complex numbers, sharing the work with earlier products and their conjugates.
func (b *Builder) product(factors []Value) Value {
	p := factors[0]
	for _, f := range factors[1:] {
		p = b.Mul(p.plain(), f.adjointIf(p.adjoint)).adjointIf(p.adjoint)
	}
	return p
}

// traces returns the trace of each loop at its own site, which is computed when it is first asked for.
func (c *circuit) traces() func(loop int) Value {
	values := make([]Value, len(c.halves))
	return func(i int) Value {
		if values[i].node == nil {
			values[i] = c.Trace(c.halves[i])
		}
		return values[i]
	}
}
