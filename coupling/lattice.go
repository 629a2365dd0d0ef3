package coupling

import (
	"slices"

	"latflow/action/loop"
	"latflow/internal/kernel/nn"
)

// A lattice is its extents. Sites are numbered with x fastest.
type lattice []int

func (l lattice) volume() int { return l.stride(len(l)) }

func (l lattice) stride(mu int) int {
	stride := 1
	for _, extent := range l[:mu] {
		stride *= extent
	}
	return stride
}

func (l lattice) coordinate(site, mu int) int { return site / l.stride(mu) % l[mu] }

// points lists the coordinates of all sites.
func (l lattice) points() [][]int {
	all := make([][]int, l.volume())
	for site := range all {
		for mu := range l {
			all[site] = append(all[site], l.coordinate(site, mu))
		}
	}
	return all
}

// parity is that of the sum of a site's coordinates.
func (l lattice) parity(site int) (parity int) {
	for mu := range l {
		parity ^= l.coordinate(site, mu) % 2
	}
	return parity
}

// moved shifts a site along each axis.
func (l lattice) moved(site int, offset []int) int {
	for mu, by := range offset {
		site = l.shift(site, mu, by)
	}
	return site
}

// shift moves a site along mu, by at most the extent.
func (l lattice) shift(site, mu, by int) int {
	x := l.coordinate(site, mu)
	return site + ((x+by+l[mu])%l[mu]-x)*l.stride(mu)
}

// plan lays out a network that starts on the given sites, and is read at the wanted ones. If doubled, it runs
// on two copies of the lattice.
func (l lattice) plan(shape nn.Shape, stencil [][]int, given, wanted []int, doubled bool) *nn.Plan {
	sites := l.volume()
	twice := func(first []int) []int {
		both := slices.Clone(first)
		for _, site := range first {
			both = append(both, site+l.volume())
		}
		return both
	}
	if doubled {
		sites, given, wanted = 2*sites, twice(given), twice(wanted)
	}
	neighbour := func(site, tap int) int { return l.moved(site, stencil[tap]) }
	return nn.NewPlan(shape, nn.Geometry{Sites: sites, Stencil: stencil, Neighbour: neighbour}, given, wanted)
}

// A step is twice a link's number, site·D + μ, plus 1 if it runs backwards.
type step int32

func (s step) link() int      { return int(s >> 1) }
func (s step) backward() bool { return s&1 == 1 }

// A path is a product of links.
type path []step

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
	return l.walk(site, loop.Rectangle(mu, nu, 1, 1))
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
