package luscher

import (
	"slices"

	"latflow/action/loop"
)

// A Tariff estimates what some of a list of terms cost in one stage of the flow, in matrix products per
// site. A term needs its loops with their force, and the loops of its Laplacian as values. Each loop
// and each product of traces is paid once, however many terms need it; so the cost of a term depends on which others are taken.
type Tariff struct {
	// fixed is what any flow pays: the projection and the exponential of each link.
	fixed float64
	price []float64 // of each item
	users []int     // of each item, among the terms taken
	needs [][]int   // the items of each term
}

// NewTariff prices the terms of a basis that have a Laplacian. None is taken yet.
func NewTariff(basis *loop.Basis) *Tariff {
	const perLink, perTrace, perStep = 15, 0.3, 1.0 / 30 // in products; a step is cheap, as loops share most of their paths
	// A complex multiplication and its memory traffic, against a product of N×N matrices.
	perFactor := min(0.5, 2/float64(basis.N*basis.N*basis.N))
	t := &Tariff{fixed: perLink * float64(basis.Dims)}
	// Items come in pairs: a value, and then what its force adds, which is twice as much.
	index := map[string]int{}
	item := func(name string, price float64) int {
		if _, known := index[name]; !known {
			index[name], t.price = len(t.price), append(t.price, price, 2*price)
		}
		return index[name]
	}
	values := make([][]int, len(basis.Terms))
	for i, term := range basis.Terms {
		for _, whole := range term.Monomials {
			for _, m := range basis.CayleyHamilton(whole) {
				var name []byte // of the monomial, wherever it lies
				for _, l := range m.Loops {
					name = append(name, l.Path...)
					for _, x := range l.Start.Sub(m.Loops[0].Start) {
						name = append(name, 0, byte(x))
					}
					l, _ = l.Canonical()
					values[i] = append(values[i], item(string(l.Path), perTrace+perStep*float64(len(l.Path))))
				}
				if len(m.Loops) > 1 {
					values[i] = append(values[i], item(string(name), perFactor*float64(len(m.Loops))))
				}
			}
		}
	}
	for i, laplacian := range basis.Laplacian {
		var needs []int
		for _, item := range values[i] {
			needs = append(needs, item, item+1)
		}
		for _, e := range laplacian {
			needs = append(needs, values[e.Term]...)
		}
		slices.Sort(needs)
		t.needs = append(t.needs, slices.Clone(slices.Compact(needs)))
	}
	t.users = make([]int, len(t.price))
	return t
}

// Take counts a term in, or with a change of -1, out again.
func (t *Tariff) Take(term, change int) {
	for _, item := range t.needs[term] {
		t.users[item] += change
	}
}

// Margin is what a term adds to the cost of the others that are taken.
func (t *Tariff) Margin(term int, taken bool) (cost float64) {
	own := 0
	if taken {
		own = 1
	}
	for _, item := range t.needs[term] {
		if t.users[item] == own {
			cost += t.price[item]
		}
	}
	return cost
}

// Cost estimates one stage of the flow in matrix products per site, and the fraction of that which is
// due to each term. Terms share a loop's price equally; what no term causes is left over.
func Cost(basis *loop.Basis) (total float64, shares []float64) {
	t := NewTariff(basis)
	for term := range t.needs {
		t.Take(term, 1)
	}
	total, shares = t.fixed, make([]float64, len(t.needs))
	for term, needs := range t.needs {
		for _, item := range needs {
			shares[term] += t.price[item] / float64(t.users[item])
		}
		total += shares[term]
	}
	for term := range shares {
		shares[term] /= total
	}
	return total, shares
}
