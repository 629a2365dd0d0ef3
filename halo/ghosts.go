package halo

import (
	"slices"

	"latflow/decomp"
)

// A Side is the ghosts beyond one face, edge or corner of a cell. Along each axis it has the
// number of layers, which is negative below the cell, and 0 where the side runs along it.
type Side = decomp.Coord

// A part is the ghosts of a side that have some colours, or all of them.
type part struct {
	side    Side
	all     bool
	colours [4]*decomp.Colour // and then nils; with more, a side is exchanged in full
}

func (p *part) contains(site decomp.Coord) bool {
	return p.all || slices.ContainsFunc(p.colours[:], func(c *decomp.Colour) bool { return c != nil && c.Contains(site) })
}

// Ghosts records which sides of an array are up to date, but for the colours that have changed since. The zero value has none.
type Ghosts struct{ filled []part }

// Changed notes that the sites of a colour have been written, or with nil, all.
func (g *Ghosts) Changed(colour *decomp.Colour) {
	kept := g.filled[:0]
	for _, p := range g.filled {
		if at := slices.IndexFunc(p.colours[:], func(c *decomp.Colour) bool { return c == nil || c == colour }); colour != nil && at >= 0 {
			p.colours[at] = colour
			kept = append(kept, p)
		}
	}
	g.filled = kept
}

// Has reports whether a side is up to date.
func (g *Ghosts) Has(side Side) bool {
	for i := range g.filled {
		if p := &g.filled[i]; p.colours[0] == nil && covers(p.side, side) {
			return true
		}
	}
	return false
}

// covers reports whether side a includes side b.
func covers(a, b Side) bool {
	for mu := range a {
		if a[mu] != b[mu] && (a[mu]*b[mu] <= 0 || a[mu]*a[mu] < b[mu]*b[mu]) {
			return false
		}
	}
	return true
}

// Join adds sides to a list, and keeps only those that no other covers.
func Join(list []Side, sides ...Side) []Side {
	for _, side := range sides {
		if !slices.ContainsFunc(list, func(old Side) bool { return covers(old, side) }) {
			list = append(slices.DeleteFunc(list, func(old Side) bool { return covers(side, old) }), side)
		}
	}
	return list
}

// renew returns what has to be filled to bring a side up to date, and counts that as done.
func (g *Ghosts) renew(side Side) part {
	for i, p := range g.filled {
		if p.side == side {
			g.filled[i] = part{side: side}
			return p
		}
	}
	g.filled = append(g.filled, part{side: side})
	return part{side: side, all: true}
}
