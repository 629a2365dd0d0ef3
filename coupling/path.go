package coupling

import (
	"slices"

	"latflow/action/loop"
)

// A step is twice a link's number, site·D + μ, plus 1 if it runs backwards.
type step int32

func (s step) link() int      { return int(s >> 1) }
func (s step) backward() bool { return s&1 == 1 }

// A path is a product of links.
type path []step

// walk lays a path on the lattice, from a site.
func (l lattice) walk(site int, steps loop.Path) path {
	p := make(path, len(steps))
	for i := range p {
		if mu := steps.At(i).Axis(); steps.At(i) > 0 {
			p[i], site = step(2*(site*len(l)+mu)), l.shift(site, mu, 1)
		} else {
			site = l.shift(site, mu, -1)
			p[i] = step(2*(site*len(l)+mu) + 1)
		}
	}
	return p
}

func (l lattice) plaquette(site, mu, nu int) path {
	x, y := loop.Forward(mu), loop.Forward(nu)
	return l.walk(site, loop.NewPath(x, y, -x, -y))
}

func (p path) reversed() path {
	r := make(path, len(p))
	for i, s := range p {
		r[len(p)-1-i] = s ^ 1
	}
	return r
}

// from returns the loop p, or its reverse, so that it starts forwards along one of its links.
func (p path) from(link int) path {
	i := slices.Index(p, step(2*link))
	if i < 0 {
		p = p.reversed()
		i = slices.Index(p, step(2*link))
	}
	return slices.Concat(p[i:], p[:i])
}

// reduced returns the loop p without the steps that it retraces.
func (p path) reduced() (r path) {
	for _, s := range p {
		if len(r) > 0 && r[len(r)-1] == s^1 {
			r = r[:len(r)-1]
		} else {
			r = append(r, s)
		}
	}
	for len(r) > 2 && r[0] == r[len(r)-1]^1 {
		r = r[1 : len(r)-1]
	}
	return r
}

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
		return dot(scratch, f.of(f.links, last.link()))
	}
	f.product(scratch, p)
	return f.trace(scratch)
}
