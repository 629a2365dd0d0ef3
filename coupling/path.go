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
