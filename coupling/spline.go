package coupling

import "latflow/internal/kernel"

// A spline maps [0, 1] onto itself. kernel.Spline says what its values mean.
type spline struct {
	*vector
	kernels  kernel.Spline
	bins     int
	periodic bool
	knots    tiles
}

func splineValues(knots int) int { return 3*knots - 2 }

func newSpline(v *vector, knots int, periodic bool) spline {
	k := v.Spline(knots-1, periodic)
	return spline{v, k, knots - 1, periodic, v.newTiles(k.TableReals, bundleRows)}
}

func (s *spline) set(p tiles) { s.run(s.kernels.Tabulate, s.knots, p) }

// reflect makes the values from offset on those of 1 - y(1 - x).
func (s *spline) reflect(m mirror, offset int) {
	m.reverse(offset, s.bins)
	m.reverse(offset+s.bins, s.bins)
	if s.periodic {
		m.reverse(offset+2*s.bins+1, s.bins-1)
	} else {
		m.reverse(offset+2*s.bins, s.bins+1)
	}
}

// A point is a spline at one argument.
type point struct {
	y, slope *column
	bend     *column // d log slope / dx
	bin      tiles
}

func newPoint(v *vector) point {
	results := make([]column, 3)
	return point{&results[0], &results[1], &results[2], v.newTiles(kernel.SplinePoint, bundleRows)}
}

func (s *spline) forward(at *point, x *column) {
	s.run(s.kernels.Forward, s.of(at.y), s.knots, s.of(x), at.bin)
}

// inverse may work in place.
func (s *spline) inverse(at *point, x, y *column) {
	s.run(s.kernels.Inverse, s.of(x), s.knots, s.of(y), at.bin)
}

// gradient adds to dp the derivative of yBar y + logBar log slope.
func (s *spline) gradient(dp tiles, at *point, yBar, logBar *column) {
	s.run(s.kernels.Gradient, dp, s.knots, s.knots, at.bin, s.of(yBar), s.of(logBar))
}
