package loop

import "slices"

// The Fierz identity Σ_a T^a_ij T^a_kl = -(δ_il δ_jk - δ_ij δ_kl / N)/2 gives
//
//	Σ_a tr(T^a A) tr(T^a B) = -(tr AB - tr A tr B / N)/2,
//	Σ_a tr(T^a A T^a B)     = -(tr A tr B - tr AB / N)/2.
//
// The first part joins two traces or cuts one. The second, the singlet, leaves
// the product as it was, and is absent for U(N).

// A coefficient is -(one + n N - singlet/N)/2. Its integers do not depend on
// the group, so neither does the list of terms that they do not cancel in.
type coefficient struct{ one, n, singlet int }

func (c coefficient) plus(d coefficient) coefficient {
	return coefficient{c.one + d.one, c.n + d.n, c.singlet + d.singlet}
}

func (c coefficient) value(a Algebra) float64 {
	n := float64(a.N)
	v := float64(c.one) + float64(c.n)*n
	if a.Special {
		v -= float64(c.singlet) / n
	}
	return -v / 2
}

// A summand is a coefficient times a product of traces.
type summand struct {
	coefficient
	product product
}

// A link is U_axis(site).
type link struct {
	site Offset
	axis int
}

// An occurrence is one passage of a link. The derivative with respect to the
// link inserts sign × T^a before step `at` of the loop: U → T U, U† → -U† T.
type occurrence struct {
	link
	loop, at, sign int
}

func occurrences(p product) []occurrence {
	list := make([]occurrence, 0, p.links())
	for k, l := range p {
		site := l.Start
		for i := range len(l.Path) {
			s := l.Path.At(i)
			next := site.Move(s)
			if s > 0 {
				list = append(list, occurrence{link{site, s.Axis()}, k, i, +1})
			} else {
				list = append(list, occurrence{link{next, s.Axis()}, k, i + 1, -1})
			}
			site = next
		}
	}
	return list
}

// reconnect returns times × the join or cut of p at two occurrences of one
// link, u before v.
func reconnect(p product, u, v occurrence, times int) summand {
	loops := slices.Clone(p)
	if path := p[u.loop].Path; u.loop == v.loop {
		loops[u.loop] = Loop{u.site, path[u.at:v.at]}
		loops = append(loops, Loop{u.site, path[v.at:] + path[:u.at]})
	} else {
		loops[u.loop] = Loop{u.site, path.rotate(u.at) + p[v.loop].Path.rotate(v.at)}
		loops = slices.Delete(loops, v.loop, v.loop+1)
	}
	// Both halves of a cut cannot be tr 1, for then the whole would be.
	q, trivial := newProduct(loops)
	if trivial > 0 {
		return summand{coefficient{n: times}, q}
	}
	return summand{coefficient{one: times}, q}
}

// laplacian returns Δp. Both derivatives on one occurrence give the casimir
// -(N - 1/N)/2, and each pair of occurrences of a link counts in both orders.
func laplacian(p product) []summand {
	list := occurrences(p)
	same := coefficient{n: len(list), singlet: len(list)}
	var sum []summand
	for i, u := range list {
		for _, v := range list[i+1:] {
			if u.link == v.link {
				times := 2 * u.sign * v.sign
				same.singlet += times
				sum = append(sum, reconnect(p, u, v, times))
			}
		}
	}
	return append(sum, summand{same, slices.Clone(p)})
}

// plaquetteDot returns ∂W0·∂p, where W0 is the sum of tr over the plaquettes
// in both senses.
func plaquetteDot(p product, dims int) []summand {
	var sum []summand
	for _, u := range occurrences(p) {
		along := Forward(u.axis)
		for nu := range dims {
			if nu == u.axis {
				continue
			}
			for _, across := range []Step{Forward(nu), -Forward(nu)} {
				path := NewPath(along, across, -along, -across)
				for _, sign := range []int{+1, -1} {
					both := append(slices.Clip(p), Loop{u.site, path})
					apart, _ := newProduct(both)
					sum = append(sum,
						reconnect(both, u, occurrence{u.link, len(p), 0, sign}, u.sign*sign),
						summand{coefficient{singlet: u.sign * sign}, apart})
					path = path.Reverse()
				}
			}
		}
	}
	return sum
}
