package loop

import "slices"

// CayleyHamilton returns monomials whose sum has the value of m, site by site,
// on links in the group, and in which no loop runs twice in a row along a
// closed path w. It uses
//
//	w² = tr(w) w - conj(tr w) + w†   for SU(3),
//	w² = tr(w) w - 1                 for SU(2),
//
// and merges like monomials. For other groups it returns m alone.
func (a Algebra) CayleyHamilton(m Monomial) []Monomial {
	if !a.Special || a.N != 2 && a.N != 3 {
		return []Monomial{m}
	}
	var done []Monomial
	// Each round rewrites one square in every monomial. Merging between rounds
	// keeps a high power from branching exponentially.
	for pending := a.merge([]Monomial{m}); len(pending) > 0; {
		var next []Monomial
		for _, m := range pending {
			if rewritten := a.rewriteSquare(m); rewritten != nil {
				next = append(next, rewritten...)
			} else {
				done = append(done, m)
			}
		}
		pending = a.merge(next)
	}
	return a.merge(done)
}

// rewriteSquare rewrites the first square in m, or returns nil if it has none.
func (a Algebra) rewriteSquare(m Monomial) []Monomial {
	for i, l := range m.Loops {
		start, w, rest, ok := findSquare(l)
		if !ok {
			continue
		}
		with := func(sign float64, paths ...Path) Monomial {
			loops := slices.Concat(m.Loops[:i], m.Loops[i+1:])
			for _, path := range paths {
				loops = append(loops, Loop{start, path})
			}
			return Monomial{sign * m.Weight, loops}
		}
		if a.N == 2 {
			return []Monomial{with(+1, w, w+rest), with(-1, rest)}
		}
		return []Monomial{with(+1, w, w+rest), with(-1, w.Reverse(), rest), with(+1, w.Reverse()+rest)}
	}
	return nil
}

// findSquare writes l as w w rest from start, with w closed and as short as can be.
func findSquare(l Loop) (start Offset, w, rest Path, ok bool) {
	n, twice := len(l.Path), l.Path+l.Path
	for k := 4; 2*k <= n; k += 2 { // a closed path has an even length, at least 4
		for i := range n {
			if w = twice[i : i+k]; w == twice[i+k:i+2*k] && w.End() == (Offset{}) {
				return l.Start.Add(l.Path[:i].End()), w, twice[i+2*k : i+n], true
			}
		}
	}
	return Offset{}, "", "", false
}

// merge brings monomials to normal form, adds the like ones and drops the zeros.
func (a Algebra) merge(monomials []Monomial) []Monomial {
	var merged []Monomial
	index := map[string]int{}
	for _, m := range monomials {
		p, trivial := newProduct(m.Loops)
		for range trivial {
			m.Weight *= float64(a.N)
		}
		if a.N == 2 { // each trace is real, so each loop's sense is free
			for i, l := range p {
				p[i], _ = l.Canonical()
			}
			slices.SortFunc(p, compareLoops)
		} else if c := p.conjugate(); compareProducts(c, p) < 0 {
			p = c
		}
		key := p.key()
		if i, ok := index[key]; ok {
			merged[i].Weight += m.Weight
		} else {
			index[key] = len(merged)
			merged = append(merged, Monomial{m.Weight, p})
		}
	}
	return slices.DeleteFunc(merged, func(m Monomial) bool { return m.Weight == 0 })
}
