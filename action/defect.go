package action

import (
	"slices"

	"latflow/action/loop"
	"latflow/decomp"
)

// A Defect is a cube of Side^(D-1) links that all lead from one time slice to the next, and that carry a weight c.
// So a loop with n of them takes the factor cⁿ. It lies in a Box: a small lattice that holds the links
// near it, and around those the rim of fixed links that they read. A box may go all the way around an axis.
type Defect struct {
	Side int
	Box  decomp.Lattice
	// Near is the sites between which links are updated: the defect's two slices, and one site around it.
	// A second layer takes four times the work, and lowers the variance of a switch's work by a tenth.
	Near  decomp.Box
	cube  decomp.Box
	reach int
}

// NewDefect lays out the box of a lattice, for loops that span up to reach sites.
func NewDefect(lattice decomp.Lattice, side, reach int) Defect {
	one := decomp.Box{Hi: decomp.Extents(nil)}
	d := Defect{Side: side, Box: lattice, Near: one, cube: one, reach: reach}
	for mu, extent := range lattice.Extents() {
		width, before, near := side, 1, side+2
		if mu == lattice.Dims-1 {
			width, before, near = 1, 0, 2
		}
		d.Box.Size[mu] = min(extent, near+2*reach)
		start := (d.Box.Size[mu] - near) / 2
		if near >= extent {
			start, near, before = 0, extent, 0
		}
		d.Near.Lo[mu], d.Near.Hi[mu] = start, start+near
		d.cube.Lo[mu], d.cube.Hi[mu] = start+before, start+before+width
	}
	return d
}

// step is the site that lies some steps along an axis of the box.
func (d Defect) step(site decomp.Coord, mu, steps int) decomp.Coord {
	_, site[mu] = decomp.Wrap(site[mu]+steps, d.Box.Size[mu])
	return site
}

// Sites lists those of the box whose links are read.
func (d Defect) Sites() []decomp.Coord {
	return slices.DeleteFunc(slices.Collect(decomp.Box{Hi: d.Box.Size}.Sites()), func(site decomp.Coord) bool {
		distance := 0
		for mu, x := range site {
			below, above := d.Near.Lo[mu]-x, x+1-d.Near.Hi[mu]
			distance += max(0, min(below, above+d.Box.Size[mu]), min(above, below+d.Box.Size[mu]))
		}
		return distance > d.reach
	})
}

// holds reports whether a link is one of the defect's.
func (d Defect) holds(site decomp.Coord, mu int) bool {
	return mu == d.Box.Dims-1 && d.cube.Contains(site)
}

// nearLinks lists the sites from which a link along mu joins two near sites.
func (d Defect) nearLinks(mu int) []decomp.Coord {
	return slices.DeleteFunc(slices.Collect(d.Near.Sites()), func(site decomp.Coord) bool { return !d.Near.Contains(d.step(site, mu, 1)) })
}

// crossings counts the defect's links in the plaquette of a link that lies a step aside.
func (d Defect) crossings(site decomp.Coord, mu int, aside loop.Step) (count int) {
	nu := aside.Axis()
	if aside < 0 {
		site = d.step(site, nu, -1)
	}
	for _, held := range []bool{d.holds(site, mu), d.holds(d.step(site, nu, 1), mu), d.holds(site, nu), d.holds(d.step(site, mu, 1), nu)} {
		if held {
			count++
		}
	}
	return count
}

// colours sorts some near links along mu into sets within which no two share a loop.
func (d Defect) colours(mu int, links []decomp.Coord) (colours []*decomp.Colour) {
	var labels [decomp.MaxDims][]int
	count := 1
	for nu, extent := range d.Box.Extents() {
		reach := d.reach
		if nu == mu {
			reach-- // only a rectangle holds two links of one line
		}
		if reach > 0 && d.Near.Size()[nu]+reach > extent {
			labels[nu] = decomp.RingLabels(extent, reach)
		}
		for x := len(labels[nu]); x < extent; x++ {
			labels[nu] = append(labels[nu], x%(reach+1))
		}
		if nu != mu {
			count = max(count, slices.Max(labels[nu])+1)
		}
	}
	sets := make([][]decomp.Coord, count*(slices.Max(labels[mu])+1))
	for _, site := range links {
		line := -labels[mu][site[mu]]
		for nu := range d.Box.Dims {
			line += labels[nu][site[nu]]
		}
		colour := line%count + count*labels[mu][site[mu]]
		sets[colour] = append(sets[colour], site)
	}
	for _, sites := range sets {
		if sites != nil {
			colours = append(colours, decomp.ListColour(d.Box, sites))
		}
	}
	return colours
}
