package coupling

import "latflow/internal/lie"

// A field is the links U and, for a learner, a force F on each: the algebra
// element by which U → exp(X) U changes some function by Re tr F†X.
type field struct {
	algebra
	links, forces []complex128
	ahead, behind matrix
}

// product sets c to the product along p, which has two steps or more.
func (f *field) product(c matrix, p path) {
	if f.N == 1 {
		z := complex(1, 0)
		for _, s := range p {
			u := f.links[s.link()]
			z *= complex(real(u), float64(1-2*(s&1))*imag(u))
		}
		c[0] = z
		return
	}
	// Results alternate between two matrices, and the last lands in c.
	to, other := c, f.work
	if len(p)%2 == 0 {
		to, other = other, to
	}
	from := f.of(f.links, p[0].link())
	if p[0].backward() {
		f.adjoint(to, from)
		from = to
	}
	for _, s := range p[1:] {
		to, other = other, to
		if u := f.of(f.links, s.link()); s.backward() {
			f.mulAdjoint(to, from, u)
		} else {
			f.mul(to, from, u)
		}
		from = to
	}
}

// scatter adds to the forces on the links of p, given the force y for a change
// M → M exp(Y) of their product. It overwrites y.
func (f *field) scatter(p path, y matrix) {
	if f.N == 1 {
		for _, s := range p {
			f.forces[s.link()] += scale(float64(1-2*(s&1)), y[0])
		}
		return
	}
	for k := len(p) - 1; k >= 0; k-- {
		s := p[k]
		u, force := f.of(f.links, s.link()), f.of(f.forces, s.link())[:len(y)]
		if s.backward() {
			for i, z := range y {
				force[i] -= z
			}
			if k > 0 {
				f.rotateBack(y, u)
			}
		} else {
			f.rotate(y, u)
			for i, z := range y {
				force[i] += z
			}
		}
	}
}

// addTraceForce adds the force of Re c tr L, given the product L along p. That
// force commutes with L, so it can set out both ways.
func (f *field) addTraceForce(p path, product matrix, c complex128) {
	y, half := f.ahead, len(p)/2
	f.traceForce(y, product, c)
	if f.N == 1 {
		f.scatter(p, y)
		return
	}
	copy(f.behind, y)
	f.scatter(p[half:], f.behind)
	for k, s := range p[:half] {
		u, force := f.of(f.links, s.link()), f.of(f.forces, s.link())
		if s.backward() {
			f.rotate(y, u)
			for i, z := range y {
				force[i] -= z
			}
		} else {
			for i, z := range y {
				force[i] += z
			}
			if k+1 < half {
				f.rotateBack(y, u)
			}
		}
	}
}

// loopTrace returns the trace of the product along p, using scratch.
func (f *field) loopTrace(p path, scratch matrix) complex128 {
	last := p[len(p)-1]
	if last.backward() && len(p) > 2 {
		f.product(scratch, p[:len(p)-1])
		return lie.Dot(scratch, f.of(f.links, last.link()))
	}
	f.product(scratch, p)
	return f.trace(scratch)
}
