package rectangle

import (
	"latflow/action/loop"
	"latflow/action/program"
)

// isSmall reports whether a loop fits the square of 2×2 around a site.
func (l Loop) isSmall() bool { return max(l.Width, l.Height) <= 2 }

// byCorners measures small loops in one pass, which stores nothing. They are made of the four corners of
// the square around each site, and so all four of a plane take eight products, and the straight lines through the site.
func (pl *planner) byCorners(loops []Loop) {
	if len(loops) == 0 {
		return
	}
	d := pl.draft()
	// These paths lead from one neighbour of the site to another.
	corner := func(from, to loop.Step) program.Value {
		return d.Path(loop.Offset{}.Move(from), loop.NewPath(to, -from))
	}
	through := func(from, to loop.Step) program.Value {
		return d.Path(loop.Offset{}.Move(from), loop.NewPath(-from, to))
	}
	half := func(from, over loop.Step) program.Value { return d.Mul(corner(from, over), corner(over, -from)) }
	for _, l := range loops {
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
	pl.add(d)
}
