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

// newCircuit multiplies out the loops of the terms. If local is set, each site does all of its
// own products, which needs no temporaries. Otherwise sites share them.
func (b *Builder) newCircuit(terms []loop.Term, local bool) *circuit {
	c := &circuit{Builder: b}
	algebra := loop.Algebra{Dims: b.Dims, N: b.Group.N, Special: b.Group.Special}
	realTraces := b.Group == fields.Group{N: 2, Special: true}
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
				c.monomials = append(c.monomials, reduced)
			}
		}
	}
	c.build(newGrammar(paths), local)
	return c
}

// A placed word is a word at a site, walked forwards or in reverse.
type placed struct {
	id       int32
	at       Offset
	reversed bool
}

// place gives the word of the path that starts at the given site.
func (g *grammar) place(from Offset, p loop.Path) placed {
	id := g.index[p]
	if g.words[id].path != p {
		return placed{id, from.Add(p.End()), true}
	}
	return placed{id, from, false}
}

func (g *grammar) factors(id int32, at Offset) [2]placed {
	w := g.words[id]
	return [2]placed{g.place(at, w.path[:w.split]), g.place(at.Add(w.path[:w.split].End()), w.path[w.split:])}
}

func (g *grammar) halves(r *rule, start Offset) [2]placed {
	first := r.stretch(r.start, r.length)
	from := start.Add(r.path[:r.start].End())
	return [2]placed{g.place(from, first), g.place(from.Add(first.End()), r.stretch(r.start+r.length, len(r.path)-r.length))}
}

// walk visits a word and all that it is made of.
func (g *grammar) walk(p placed, visit func(placed)) {
	visit(p)
	if len(g.words[p.id].path) > 1 {
		for _, f := range g.factors(p.id, p.at) {
			g.walk(f, visit)
		}
	}
}

// align chooses where each loop starts, relative to the site that computes it, so that loops
// need their common words at the same place. A word that is needed at one place only is scratch.
func (g *grammar) align() []Offset {
	const remembered = 12
	order := make([]int, len(g.loops))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return len(g.loops[j].path) - len(g.loops[i].path) })
	starts := make([]Offset, len(g.loops))
	seen := map[int32]map[Offset]int{}
	mark := func(i, change int) {
		for _, half := range g.halves(&g.loops[i], starts[i]) {
			g.walk(half, func(p placed) {
				if seen[p.id] == nil {
					seen[p.id] = map[Offset]int{}
				}
				if seen[p.id][p.at] += change; seen[p.id][p.at] == 0 {
					delete(seen[p.id], p.at)
				}
			})
		}
	}
	for round := range 3 {
		for _, i := range order {
			if round > 0 {
				mark(i, -1)
			}
			votes := map[Offset]int{}
			for _, half := range g.halves(&g.loops[i], Offset{}) {
				g.walk(half, func(p placed) {
					if n := len(g.words[p.id].path); len(seen[p.id]) <= remembered {
						for at := range seen[p.id] {
							votes[at.Sub(p.at)] += 1000 * n * n / len(seen[p.id])
						}
					}
				})
			}
			starts[i] = g.loops[i].nearOrigin(votes)
			mark(i, +1)
		}
	}
	return starts
}

// nearOrigin returns the start with the most votes among those that leave the origin within
// the loop's bounding box. That bounds the rims, and with them the depth of the halo.
func (r *rule) nearOrigin(votes map[Offset]int) Offset {
	var lo, hi, at, centred Offset
	for i := range len(r.path) {
		at = at.Move(r.path.At(i))
		for mu, x := range at {
			lo[mu], hi[mu] = min(lo[mu], x), max(hi[mu], x)
			centred[mu] = -lo[mu] - (hi[mu]-lo[mu])/2
		}
	}
	best := centred
next:
	for start, count := range votes {
		for mu, x := range start {
			if x+lo[mu] > 0 || x+hi[mu] < 0 {
				continue next
			}
		}
		if count > votes[best] || count == votes[best] && slices.Compare(start[:], best[:]) < 0 {
			best = start
		}
	}
	return best
}

func (c *circuit) build(g *grammar, local bool) {
	// Each word is computed where it is first needed, and other users shift it.
	known := map[int32]Value{}
	var value func(p placed) Value
	value = func(p placed) Value {
		path := g.words[p.id].path
		if len(path) == 1 {
			return c.Link(p.at, path.At(0)).adjointIf(p.reversed)
		}
		if v, ok := known[p.id]; ok {
			return v.Shift(p.at).adjointIf(p.reversed)
		}
		f := g.factors(p.id, p.at)
		x, y := value(f[0]), value(f[1])
		if local {
			return c.Mul(x, y).adjointIf(p.reversed)
		}
		v := c.Sum(fields.Matrix, Product(x, y))
		known[p.id], c.paths = v.Shift(p.at.Neg()), append(c.paths, v.node)
		return v.adjointIf(p.reversed)
	}
	c.starts = g.align()
	c.halves = make([][2]Value, len(g.loops))
	for i := len(g.loops) - 1; i >= 0; i-- {
		h := g.halves(&g.loops[i], c.starts[i])
		c.halves[i] = [2]Value{value(h[0]), value(h[1])}
	}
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
		p = b.Mul(p.adjointIf(p.adjoint), f.adjointIf(p.adjoint)).adjointIf(p.adjoint)
	}
	return p
}

// lazily computes each entry of a list when it is first asked for.
func lazily(n int, compute func(i int) Value) func(i int) Value {
	values := make([]Value, n)
	return func(i int) Value {
		if values[i].node == nil {
			values[i] = compute(i)
		}
		return values[i]
	}
}
