package coupling

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// A simplex moves the eigen-angles of SU(N) within the canonical cell. Their N
// gaps, over 2π, are the pieces of a stick of length 1. Each break of the stick
// gives a fraction in [0, 1], which a spline moves. The breaks form a tree that
// reversing the first N-1 gaps maps onto itself, so the map can commute with
// complex conjugation.
type simplex struct {
	n      int
	breaks []fracture // parents first
	// By piece: the gaps, and then the stick of each break.
	length, moved, bar []float64
	dSpline            []float64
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
	x               float64
	first           int // of the three B-splines that are not zero
	weight, dWeight [3]float64
	blend           []float64
	yBar            float64
}

func newSimplex(n int, shape stageShape) *simplex {
	values := splineValues(shape.knots)
	s := &simplex{n: n, dSpline: make([]float64, values)}
	s.length, s.moved, s.bar = make([]float64, 2*n-1), make([]float64, 2*n-1), make([]float64, 2*n-1)
	// A break takes its number before those of its pieces do, so that parents come first.
	number := func() int {
		j := len(s.breaks)
		f := fracture{twin: j, basis: 1, spline: newSpline(shape.knots, false), blend: make([]float64, values)}
		if j > 0 { // the first stick is always whole
			f.offset, f.basis = values*(1+(j-1)*shape.basis), shape.basis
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
	values := len(s.dSpline)
	for _, f := range s.breaks {
		for i := range f.basis * values {
			m[offset+f.offset+i].from = offset + s.breaks[f.twin].offset + i
		}
		for b := 0; f.flipped && b < f.basis; b++ {
			f.reflect(m, offset+f.offset+b*values)
		}
	}
}

// row returns the values of the b-th B-spline that is not zero.
func (f *fracture) row(p []float64, b int) []float64 {
	return p[f.offset+(f.first+b)*len(f.blend):][:len(f.blend)]
}

// condition sets the spline for a stick's length.
func (f *fracture) condition(p []float64, length float64) {
	if f.basis == 1 {
		f.set(f.row(p, 0))
		return
	}
	spans := float64(f.basis - 2)
	f.first = min(f.basis-3, max(0, int(length*spans)))
	u := length*spans - float64(f.first)
	f.weight = [3]float64{(1 - u) * (1 - u) / 2, 0.5 + u*(1-u), u * u / 2}
	f.dWeight = [3]float64{(u - 1) * spans, (1 - 2*u) * spans, u * spans}
	a, b, c := f.row(p, 0), f.row(p, 1), f.row(p, 2)
	for i := range f.blend {
		f.blend[i] = f.weight[0]*a[i] + f.weight[1]*b[i] + f.weight[2]*c[i]
	}
	f.set(f.blend)
}

// differentiate adds to dp, unless nil, the derivative of yBar y + logBar log
// slope, and returns that with respect to the stick's length.
func (s *simplex) differentiate(f *fracture, p, dp []float64, logBar float64) (lengthBar float64) {
	if f.basis == 1 {
		if dp != nil {
			f.gradient(f.row(dp, 0), &f.point, f.yBar, logBar)
		}
		return 0
	}
	clear(s.dSpline)
	f.gradient(s.dSpline, &f.point, f.yBar, logBar)
	for b, weight := range f.weight {
		lengthBar += f.dWeight[b] * floats.Dot(s.dSpline, f.row(p, b))
		if dp != nil {
			floats.AddScaled(f.row(dp, b), weight, s.dSpline)
		}
	}
	return lengthBar
}

// measure sets the length of every piece.
func (s *simplex) measure(length, theta []float64) {
	for i := range s.n - 1 {
		length[i] = max(tiny, (theta[i+1]-theta[i])/(2*math.Pi))
	}
	length[s.n-1] = max(tiny, 1-(theta[s.n-1]-theta[0])/(2*math.Pi))
	for j := len(s.breaks) - 1; j >= 0; j-- {
		length[s.n+j] = length[s.breaks[j].left] + length[s.breaks[j].right]
	}
}

func (s *simplex) cut(length []float64, j int, fraction float64) {
	f := &s.breaks[j]
	length[f.left], length[f.right] = max(tiny, length[s.n+j]*fraction), max(tiny, length[s.n+j]*(1-fraction))
}

func (s *simplex) angles(theta, length []float64) {
	theta[0] = 0
	for i := range s.n - 1 {
		theta[i+1] = theta[i] + 2*math.Pi*length[i]
	}
	centre(theta)
}

func (s *simplex) forward(theta, p []float64) (logDet float64) {
	s.measure(s.length, theta)
	s.moved[s.n] = 1
	det := 1.0
	for j := range s.breaks {
		f, stick := &s.breaks[j], s.length[s.n+j]
		f.x = s.length[f.left] / stick
		f.condition(p, stick)
		f.forward(&f.point, f.x)
		s.cut(s.moved, j, f.y)
		logDet, det = gather(logDet, det*f.slope*s.moved[s.n+j]/stick)
	}
	s.angles(theta, s.moved)
	return logDet + math.Log(det)
}

func (s *simplex) inverse(theta, p []float64) {
	s.measure(s.moved, theta)
	s.length[s.n] = 1
	for j := range s.breaks {
		f := &s.breaks[j]
		f.condition(p, s.length[s.n+j])
		s.cut(s.length, j, f.inverse(&f.point, s.moved[f.left]/s.moved[s.n+j]))
	}
	s.angles(theta, s.length)
}

// toGaps turns a cotangent of the angles into one of the gaps, up to a constant.
func (s *simplex) toGaps(thetaBar []float64) {
	centre(thetaBar)
	sum := 0.0
	for i, bar := range thetaBar {
		sum -= 2 * math.Pi * bar
		s.bar[i] = sum
	}
}

func (s *simplex) fromGaps(thetaBar []float64) {
	before := s.bar[s.n-1]
	for i := range thetaBar {
		thetaBar[i], before = (before-s.bar[i])/(2*math.Pi), s.bar[i]
	}
}

// spread hands the cotangents of a stick and its fraction down to its pieces.
func (s *simplex) spread(f *fracture, stickBar, fractionBar, stick, fraction float64) {
	s.bar[f.left], s.bar[f.right] = stickBar+fractionBar*(1-fraction)/stick, stickBar-fractionBar*fraction/stick
}

func (s *simplex) pull(bar, p, dp []float64) {
	s.toGaps(bar)
	for j := len(s.breaks) - 1; j >= 0; j-- {
		f := &s.breaks[j]
		f.yBar = s.moved[s.n+j] * (s.bar[f.left] - s.bar[f.right])
		s.bar[s.n+j] = f.y*s.bar[f.left] + (1-f.y)*s.bar[f.right]
	}
	s.bar[s.n] = 0
	for j := range s.breaks {
		f := &s.breaks[j]
		s.spread(f, s.bar[s.n+j]+s.differentiate(f, p, dp, 0), f.yBar*f.slope, s.length[s.n+j], f.x)
	}
	s.fromGaps(bar)
}

func (s *simplex) push(bar, p, dp []float64) {
	s.toGaps(bar)
	for j := len(s.breaks) - 1; j >= 0; j-- {
		f, stick := &s.breaks[j], s.length[s.n+j]
		f.yBar = (stick*(s.bar[f.left]-s.bar[f.right]) - f.bend) / f.slope
		s.bar[s.n+j] = f.x*s.bar[f.left] + (1-f.x)*s.bar[f.right] + 1/stick - s.differentiate(f, p, dp, 1)
	}
	s.bar[s.n] = 0
	for j := range s.breaks {
		f, stick := &s.breaks[j], s.moved[s.n+j]
		s.spread(f, s.bar[s.n+j]-1/stick, f.yBar, stick, f.y)
	}
	s.fromGaps(bar)
}
