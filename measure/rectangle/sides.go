package rectangle

import (
	"cmp"
	"slices"

	"latflow/action/program"
)

// passCost is that of a pass over the lattice, in products: of reading a stored matrix and of storing another.
const passCost = 4

// sidesCost estimates the time per site of loops that are made of their sides.
func sidesCost(loops []Loop) (cost int) {
	for _, l := range loops {
		cost += lineCost(l.Width) + lineCost(l.Height) + 2 + passCost
	}
	return cost
}

func lineCost(length int) int {
	switch {
	case length == 1:
		return 0
	case length <= longestStride:
		return length - 1 + passCost
	}
	return lineCost(length/2) + (1+length%2)*(1+passCost)
}

// bySides measures each loop from the straight lines of its width and its height.
func (pl *planner) bySides(loops []Loop) {
	byBase := func(a, b Loop) int { return cmp.Or(a.Mu-b.Mu, a.Width-b.Width) }
	slices.SortStableFunc(loops, byBase)
	var base slot
	for i, l := range loops {
		if i == 0 || byBase(l, loops[i-1]) != 0 {
			pl.free(base)
			base = pl.line(l.Mu, l.Width)
		}
		d, left := pl.draft(), pl.line(l.Nu, l.Height)
		top, topCopy := pl.far(d, base, l.Nu, l.Height)
		right, rightCopy := pl.far(d, left, l.Mu, l.Width)
		d.close(l, d.Mul(d.read(base, 0, 0), right), d.Mul(d.read(left, 0, 0), top))
		pl.add(d)
		pl.free(slices.Concat(topCopy, rightCopy, []slot{left})...)
	}
}

// line stores the product of that many links along an axis, from each site on. A long one is made of its halves.
func (pl *planner) line(axis, length int) slot {
	lengthen := func(from slot, steps int) slot {
		if steps == 0 {
			return from
		}
		defer pl.free(from)
		return pl.walk(walk{from: []slot{from}, axis: axis, steps: steps,
			step: func(d *draft, _, at int, line program.Value) program.Value {
				return d.Mul(d.read(link(axis), axis, at), line)
			}})[0]
	}
	if length <= longestStride {
		return lengthen(link(axis), length-1)
	}
	d, half := pl.draft(), pl.line(axis, length/2)
	second, copied := pl.far(d, half, axis, length/2)
	both := pl.add(d, d.Mul(d.read(half, 0, 0), second))
	pl.free(append(copied, half)...)
	return lengthen(both[0], length%2)
}

// far lets a draft read at any distance. Across ghosts that takes passes before it, and a copy that the caller frees.
func (pl *planner) far(d *draft, s slot, axis, steps int) (v program.Value, copied []slot) {
	if pl.closed[axis] || steps == 1 {
		return d.read(s, axis, steps), nil
	}
	copied = pl.walk(walk{from: []slot{s}, axis: axis, steps: steps - 1,
		step: func(_ *draft, _, _ int, m program.Value) program.Value { return m }})
	return d.read(copied[0], axis, 1), copied
}
