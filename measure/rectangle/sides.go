package rectangle

import (
	"cmp"
	"slices"

	"latflow/action/program"
)

const (
	// passCost is that of a pass over the lattice, in products: of reading a stored matrix and of storing another.
	passCost = 4
	// shortLine is the longest that is faster link by link than from its halves.
	shortLine = 8
)

// sidesCost estimates the time per site of loops that are made of their sides. If all planes have them, dims/2 share each line.
func sidesCost(loops []Loop, dims int) (cost int) {
	for _, l := range loops {
		cost += 2*(lineCost(l.Width)+lineCost(l.Height))/dims + 2 + passCost
	}
	return cost
}

func lineCost(length int) int {
	switch {
	case length == 1:
		return 0
	case length <= shortLine:
		return length - 1 + passCost
	}
	return lineCost(length/2) + (1+length%2)*(1+passCost)
}

// A side is a straight line of links.
type side struct{ axis, length int }

func (l Loop) sides() []side { return []side{{l.Mu, l.Width}, {l.Nu, l.Height}} }

// bySides measures each loop from the lines of its width and its height. Loops of one shape share those.
func (pl *planner) bySides(loops []Loop) {
	byShape := func(a, b Loop) int { return cmp.Or(a.Width-b.Width, a.Height-b.Height) }
	slices.SortStableFunc(loops, byShape)
	lines := map[side]slot{}
	for i, l := range loops {
		for _, s := range l.sides() {
			if _, stored := lines[s]; !stored {
				lines[s] = pl.line(s.axis, s.length)
			}
		}
		d, base, left := pl.draft(), lines[l.sides()[0]], lines[l.sides()[1]]
		top, topCopy := pl.far(d, base, l.Nu, l.Height)
		right, rightCopy := pl.far(d, left, l.Mu, l.Width)
		d.close(l, d.Mul(d.read(base, 0, 0), right), d.Mul(d.read(left, 0, 0), top))
		pl.add(d)
		pl.free(append(topCopy, rightCopy...)...)
		for _, s := range l.sides() {
			if !slices.ContainsFunc(loops[i+1:], func(next Loop) bool { return byShape(l, next) == 0 && slices.Contains(next.sides(), s) }) {
				pl.free(lines[s])
				delete(lines, s)
			}
		}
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
	if length <= shortLine {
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
