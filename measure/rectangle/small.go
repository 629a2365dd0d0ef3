package rectangle

import (
	"latflow/action/loop"
	"latflow/action/program"
)

// isSmall reports whether a loop fits the square of 2×2 around a site.
func (l Loop) isSmall() bool { return max(l.Width, l.Height) <= 2 }

// small measures such loops in one pass, which needs no work field and one layer of ghosts.
func (pl *planner) small(loops []Loop) {
	if len(loops) == 0 {
		return
	}
	// A CPU keeps a temporary in its cache if only the next site along x reads it. A GPU, which has one lane, would store it whole.
	d, cachesRows := pl.draft(), pl.space.Layout().Lanes > 1
	for _, l := range loops {
		if l.Mu == 0 && cachesRows {
			d.byStaples(l)
		} else {
			d.byCorners(l)
		}
	}
	pl.add(d)
}

// byStaples makes a loop of the staples above and below a link, and those of the link before it. The four loops of a plane take six products.
func (d *draft) byStaples(l Loop) {
	var here loop.Offset
	x, y := loop.Forward(l.Mu), loop.Forward(l.Nu)
	top, bottom := d.Path(here, loop.NewPath(y, x, -y)), d.Link(here, x)
	if l.Height == 2 {
		bottom = d.Path(here, loop.NewPath(-y, x, y))
	}
	if before := here.Move(-x); l.Width == 2 {
		top, bottom = d.Mul(top.Shift(before), top), d.Mul(bottom.Shift(before), bottom)
	}
	d.close(l, top, bottom)
}

// byCorners makes a loop of the corners of the square. The four loops of a plane take eight products, and no temporaries.
func (d *draft) byCorners(l Loop) {
	// These paths lead from one neighbour of the site to another.
	corner := func(from, to loop.Step) program.Value {
		return d.Path(loop.Offset{}.Move(from), loop.NewPath(to, -from))
	}
	through := func(from, to loop.Step) program.Value {
		return d.Path(loop.Offset{}.Move(from), loop.NewPath(-from, to))
	}
	half := func(from, over loop.Step) program.Value { return d.Mul(corner(from, over), corner(over, -from)) }
	switch x, y := loop.Forward(l.Mu), loop.Forward(l.Nu); {
	case l.Width == 1 && l.Height == 1:
		d.close(l, corner(x, y), through(x, y))
	case l.Height == 1:
		d.close(l, half(x, y), through(x, -x))
	case l.Width == 1:
		d.close(l, half(y, x), through(y, -y))
	default:
		d.close(l, half(x, y), half(x, -y))
	}
}
