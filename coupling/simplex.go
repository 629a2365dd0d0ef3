package coupling

import (
	"math"

	"latflow/internal/kernel"
)

// A simplex moves the eigen-angles of SU(N) within the canonical cell. Their N
// gaps, over 2π, are the pieces of a stick of length 1. Each break of the stick
// gives a fraction in [0, 1], which a spline moves. The breaks form a tree that
// reversing the first N-1 gaps maps onto itself, so the map can commute with
// complex conjugation.
type simplex struct {
	*vector
	n, values int        // angles, and the values of a spline
	breaks    []fracture // parents first
	// By piece: the gaps, and then the stick of each break.
	length, moved, bar []column

	centre, work, lengthBar column
	blend                   tiles
	addScaled, dot          kernel.Kernel
}

// A fracture breaks a stick in two. If basis > 1 its spline's values are a
// quadratic B-spline in the stick's length.
type fracture struct {
	left, right   int // pieces
	twin          int // the break that conjugation turns it into
	flipped       bool
	offset, basis int

	spline
	point
	x, yBar         column
	weight, dWeight []column // by B-spline
}

func newSimplex(v *vector, shape stageShape) *simplex {
	n, values := v.N, splineValues(shape.knots)
	s := &simplex{vector: v, n: n, values: values, blend: v.newTiles(values, bundleRows), addScaled: v.AddScaled(values), dot: v.Dot(values, false)}
	s.length, s.moved, s.bar = make([]column, 2*n-1), make([]column, 2*n-1), make([]column, 2*n-1)
	// A break takes its number before those of its pieces do, so that parents come first.
	number := func() int {
		j := len(s.breaks)
		f := fracture{twin: j, basis: 1, spline: newSpline(v, shape.knots, false), point: newPoint(v)}
		if j > 0 { // the first stick is always whole
			f.offset, f.basis = values*(1+(j-1)*shape.basis), shape.basis
			f.weight, f.dWeight = make([]column, f.basis), make([]column, f.basis)
		}
		s.breaks = append(s.breaks, f)
		return j
	}
	split := func(j, left, right int) (piece int) {
		s.breaks[j].left, s.breaks[j].right = left, right
		return n + j
	}
	var run func(first, step, count int) (piece int)
	run = func(first, step, count int) int {
		if count == 1 {
			return first
		}
		j := number()
		left := run(first, step, count/2)
		return split(j, left, run(first+step*(count/2), step, count-count/2))
	}
	half := (n - 1) / 2
	halves := func() int {
		j := number()
		left := run(0, 1, half)
		piece := split(j, left, run(n-2, -1, half))
		s.breaks[j].flipped = true
		for k := j + 1; k < j+half; k++ {
			s.breaks[k].twin, s.breaks[k+half-1].twin = k+half-1, k
		}
		return piece
	}
	switch root, last, middle := number(), n-1, half; {
	case n == 2:
		split(root, last, middle)
	case n%2 == 0:
		j := number()
		split(root, last, split(j, middle, halves()))
	default:
		split(root, last, halves())
	}
	return s
}

func (s *simplex) reflect(m mirror, offset int) {
	values := s.values
	for _, f := range s.breaks {
		for i := range f.basis * values {
			m[offset+f.offset+i].from = offset + s.breaks[f.twin].offset + i
		}
		for b := 0; f.flipped && b < f.basis; b++ {
			f.reflect(m, offset+f.offset+b*values)
		}
	}
}

// condition sets a break's spline for the length of its stick.
func (s *simplex) condition(f *fracture, p tiles, stick *column) {
	if f.basis == 1 {
		f.set(p.from(f.offset))
		return
	}
	clear(f.weight)
	clear(f.dWeight)
	spans := float64(f.basis - 2)
	for i, length := range stick[:s.count] {
		b := min(f.basis-3, max(0, int(length*spans))) // the first of the three that are not zero
		u := length*spans - float64(b)
		f.weight[b][i], f.weight[b+1][i], f.weight[b+2][i] = (1-u)*(1-u)/2, 0.5+u*(1-u), u*u/2
		f.dWeight[b][i], f.dWeight[b+1][i], f.dWeight[b+2][i] = (u-1)*spans, (1-2*u)*spans, u*spans
	}
	clear(s.blend.numbers[:s.count*s.values])
	for b := range f.weight {
		s.run(s.addScaled, s.blend, s.of(&f.weight[b]), p.from(f.offset+b*s.values))
	}
	f.set(s.blend)
}

// differentiate adds to dp, if there is one, the derivative of yBar y + logBar log
// slope, and returns that with respect to the stick's length.
func (s *simplex) differentiate(f *fracture, p, dp tiles, logBar *column) (lengthBar *column) {
	if f.basis == 1 {
		if dp.numbers != nil {
			f.gradient(dp.from(f.offset), &f.point, &f.yBar, logBar)
		}
		return &s.zero
	}
	clear(s.blend.numbers[:s.count*s.values])
	f.gradient(s.blend, &f.point, &f.yBar, logBar)
	s.lengthBar = s.zero
	for b := range f.weight {
		s.runTimes(1, s.dot, s.of(&s.work), s.blend, p.from(f.offset+b*s.values))
		for i, slope := range f.dWeight[b][:s.count] {
			s.lengthBar[i] += slope * s.work[i]
		}
		if dp.numbers != nil {
			s.run(s.addScaled, dp.from(f.offset+b*s.values), s.of(&f.weight[b]), s.blend)
		}
	}
	return &s.lengthBar
}

// tiny stands in for a gap that has rounded to zero.
const tiny = 1e-18

// atLeastTiny keeps a NaN, and is faster than max.
func atLeastTiny(x float64) float64 {
	if x < tiny {
		return tiny
	}
	return x
}

// pieces gives the columns of a break's stick and of its two pieces.
func (s *simplex) pieces(all []column, j int) (stick, left, right *column) {
	return &all[s.n+j], &all[s.breaks[j].left], &all[s.breaks[j].right]
}

// measure sets the length of every piece.
func (s *simplex) measure(length, theta []column) {
	for k := range theta {
		gap, from, to, closing := &length[k], &theta[k], &theta[(k+1)%s.n], float64((k+1)/s.n)
		for i := range gap[:s.count] {
			gap[i] = atLeastTiny(closing + (to[i]-from[i])*(1/(2*math.Pi)))
		}
	}
	for j := len(s.breaks) - 1; j >= 0; j-- {
		stick, left, right := s.pieces(length, j)
		for i := range stick[:s.count] {
			stick[i] = left[i] + right[i]
		}
	}
}

// fraction sets x to the share that a break gives to the left.
func (s *simplex) fraction(x *column, length []column, j int) {
	stick, left, _ := s.pieces(length, j)
	for i := range x[:s.count] {
		x[i] = left[i] / stick[i]
	}
}

func (s *simplex) cut(length []column, j int, fraction *column) {
	stick, left, right := s.pieces(length, j)
	for i, x := range fraction[:s.count] {
		left[i], right[i] = atLeastTiny(stick[i]*x), atLeastTiny(stick[i]*(1-x))
	}
}

func (s *simplex) angles(theta, length []column) {
	theta[0] = s.zero
	for k := range s.n - 1 {
		theta[k+1] = theta[k]
		s.shift(theta[k+1:k+2], 2*math.Pi, &length[k])
	}
	s.mean(&s.work, theta)
	s.shift(theta, -1, &s.work)
}

func (s *simplex) forward(theta []column, p tiles) {
	s.measure(s.length, theta)
	s.moved[s.n] = s.one
	for j := range s.breaks {
		f, stick, moved := &s.breaks[j], &s.length[s.n+j], &s.moved[s.n+j]
		s.fraction(&f.x, s.length, j)
		s.condition(f, p, stick)
		f.forward(&f.point, &f.x)
		s.cut(s.moved, j, f.y)
		for i, slope := range f.slope[:s.count] {
			s.work[i] = slope * moved[i] / stick[i]
		}
		s.gain(&s.work)
	}
	s.angles(theta, s.moved)
}

func (s *simplex) inverse(theta []column, p tiles) {
	s.measure(s.moved, theta)
	s.length[s.n] = s.one
	for j := range s.breaks {
		f := &s.breaks[j]
		s.condition(f, p, &s.length[s.n+j])
		s.fraction(&f.x, s.moved, j)
		f.inverse(&f.point, &f.x, &f.x)
		s.cut(s.length, j, &f.x)
	}
	s.angles(theta, s.length)
}

// toGaps turns a cotangent of the angles into one of the gaps, up to a constant. Its mean has no meaning for SU(N), and is set aside.
func (s *simplex) toGaps(thetaBar []column) {
	s.mean(&s.centre, thetaBar)
	sum := &s.zero
	for k := range thetaBar {
		for i, bar := range thetaBar[k][:s.count] {
			s.bar[k][i] = sum[i] - 2*math.Pi*(bar-s.centre[i])
		}
		sum = &s.bar[k]
	}
}

func (s *simplex) fromGaps(thetaBar []column) {
	for k := range thetaBar {
		before, after := &s.bar[(k+s.n-1)%s.n], &s.bar[k]
		for i := range thetaBar[k][:s.count] {
			thetaBar[k][i] = s.centre[i] + (before[i]-after[i])*(1/(2*math.Pi))
		}
	}
}

func (s *simplex) pull(bar []column, p, dp tiles) {
	s.toGaps(bar)
	for j := len(s.breaks) - 1; j >= 0; j-- {
		f := &s.breaks[j]
		stickBar, left, right := s.pieces(s.bar, j)
		for i, stick := range s.moved[s.n+j][:s.count] {
			f.yBar[i], stickBar[i] = stick*(left[i]-right[i]), right[i]+f.y[i]*(left[i]-right[i])
		}
	}
	s.bar[s.n] = s.zero
	for j := range s.breaks {
		f := &s.breaks[j]
		stickBar, left, right := s.pieces(s.bar, j)
		lengthBar := s.differentiate(f, p, dp, &s.zero)
		for i, stick := range s.length[s.n+j][:s.count] {
			step := f.yBar[i] * f.slope[i] / stick
			right[i] = stickBar[i] + lengthBar[i] - step*f.x[i]
			left[i] = right[i] + step
		}
	}
	s.fromGaps(bar)
}

func (s *simplex) push(bar []column, p, dp tiles) {
	s.toGaps(bar)
	for j := len(s.breaks) - 1; j >= 0; j-- {
		f, stick := &s.breaks[j], &s.length[s.n+j]
		stickBar, left, right := s.pieces(s.bar, j)
		for i := range stick[:s.count] {
			f.yBar[i] = (stick[i]*(left[i]-right[i]) - f.bend[i]) / f.slope[i]
		}
		for i, lengthBar := range s.differentiate(f, p, dp, &s.one)[:s.count] {
			stickBar[i] = right[i] + f.x[i]*(left[i]-right[i]) + 1/stick[i] - lengthBar
		}
	}
	s.bar[s.n] = s.zero
	for j := range s.breaks {
		f := &s.breaks[j]
		stickBar, left, right := s.pieces(s.bar, j)
		for i, stick := range s.moved[s.n+j][:s.count] {
			over := 1 / stick
			right[i] = stickBar[i] - over*(1+f.yBar[i]*f.y[i])
			left[i] = right[i] + over*f.yBar[i]
		}
	}
	s.fromGaps(bar)
}
