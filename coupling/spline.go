package coupling

import (
	"math"
	"slices"
)

// positive returns (1 + |x| + x²/2)^(sign x) and its logarithmic derivative. It
// stands in for exp: it is cheaper, and overflows for no float32.
func positive(x float64) (value, logSlope float64) {
	size := 1 + math.Abs(x)
	q := 0.5 + 0.5*size*size
	both := [2]float64{q, 1 / q} // a branch would be mispredicted
	return both[math.Float64bits(x)>>63], size * both[1]
}

// A spline is a rational-quadratic map of [0, 1] onto itself (arXiv:1906.04032).
// Its values set the bins' widths, their heights, and each knot's slope relative
// to the geometric mean of the bins beside it. Zeros give the identity. A
// periodic one has equal slopes at the ends, and leaves its last value unused.
type spline struct {
	bins     int
	periodic bool
	p        []float64
	size     []float64 // widths and then heights, each summing to 1
	logSlope []float64 // of positive, for each of size
	from     []float64 // the values that gave size
}

func splineValues(knots int) int { return 3*knots - 2 }

func newSpline(knots int, periodic bool) spline {
	bins := knots - 1
	return spline{bins: bins, periodic: periodic, size: make([]float64, 2*bins), logSlope: make([]float64, 2*bins)}
}

func (s *spline) set(p []float64) {
	// A sweep gives every plaquette the same table.
	if s.p = p; slices.Equal(s.from, p[:len(s.size)]) {
		return
	}
	s.from = append(s.from[:0], p[:len(s.size)]...)
	for start := 0; start < len(s.size); start += s.bins {
		size, logSlope, sum := s.size[start:][:s.bins], s.logSlope[start:][:s.bins], 0.0
		for i, x := range p[start:][:s.bins] {
			size[i], logSlope[i] = positive(x)
			sum += size[i]
		}
		sum = 1 / sum
		for i := range size {
			size[i] *= sum
		}
	}
}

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

// knot returns the bins beside a knot, and the index of its value.
func (s *spline) knot(k int) (left, right, value int) {
	if s.periodic && (k == 0 || k == s.bins) {
		return s.bins - 1, 0, 2 * s.bins
	}
	return max(k-1, 0), min(k, s.bins-1), 2*s.bins + k
}

// A point is a spline at one argument.
type point struct {
	y, slope float64
	bend     float64 // d log slope / dx

	bin          int
	x0, y0, w, h float64
	xi           float64    // (x - x0) / w
	d, dLog      [2]float64 // the slopes at the bin's ends, and d log d / d value
}

// locate finds the bin that holds u, along x if axis is 0 and y if 1.
func (s *spline) locate(at *point, axis int, u float64) {
	w, h, along := s.size[:s.bins], s.size[s.bins:], s.size[axis*s.bins:]
	k, x0, y0 := 0, 0.0, 0.0
	for ; k < s.bins-1 && u >= along[k]; k++ {
		u, x0, y0 = u-along[k], x0+w[k], y0+h[k]
	}
	at.bin, at.x0, at.y0, at.w, at.h = k, x0, y0, w[k], h[k]
	at.xi = min(1, max(0, u/along[k]))
	for end := range at.d {
		left, right, value := s.knot(k + end)
		at.d[end], at.dLog[end] = positive(s.p[value])
		at.d[end] *= math.Sqrt(h[left] * h[right] / (w[left] * w[right]))
	}
}

// terms gives y = y0 + h ratio and slope = (mean/below)² above.
func (at *point) terms() (mean, ratio, above, below float64) {
	xi, d0, d1 := at.xi, at.d[0], at.d[1]
	mean, m := at.h/at.w, xi*(1-xi)
	below = mean + (d0+d1-2*mean)*m
	return mean, (mean*xi*xi + d0*m) / below, d1*xi*xi + 2*mean*m + d0*(1-xi)*(1-xi), below
}

func (s *spline) forward(at *point, x float64) {
	s.locate(at, 0, x)
	mean, ratio, above, below := at.terms()
	xi, d0, d1 := at.xi, at.d[0], at.d[1]
	at.y, at.slope = min(1, at.y0+at.h*ratio), mean*mean*above/(below*below)
	at.bend = 2 * ((d1*xi+mean*(1-2*xi)-d0*(1-xi))/above - (d0+d1-2*mean)*(1-2*xi)/below) / at.w
}

func (s *spline) inverse(at *point, y float64) float64 {
	s.locate(at, 1, y)
	mean, ratio := at.h/at.w, at.xi
	b := at.d[0] - ratio*(at.d[0]+at.d[1]-2*mean)
	xi := 2 * mean * ratio / (b + math.Sqrt(max(0, b*b+4*(mean-b)*mean*ratio)))
	return at.x0 + at.w*min(1, xi)
}

// gradient adds to dp the derivative of yBar y + logBar log slope.
func (s *spline) gradient(dp []float64, at *point, yBar, logBar float64) {
	mean, ratio, above, below := at.terms()
	xi, n := at.xi, s.bins
	m, ratioBar := xi*(1-xi), yBar*at.h/below
	xBar := yBar*at.slope + logBar*at.bend
	// First with respect to the logarithms of the sizes, which total sums.
	var total [2]float64
	add := func(bin int, width, height float64) {
		dp[bin] += width * s.logSlope[bin]
		dp[n+bin] += height * s.logSlope[n+bin]
		total[0] += width
		total[1] += height
	}
	logMeanBar := mean*ratioBar*(xi*xi-ratio*(1-2*m)) + 2*logBar*(1+mean*(m/above-(1-2*m)/below))
	add(at.bin, -logMeanBar-xBar*xi*at.w, logMeanBar+yBar*at.h*ratio)
	for end, dBar := range [2]float64{
		ratioBar*m*(1-ratio) + logBar*((1-xi)*(1-xi)/above-2*m/below),
		-ratioBar*m*ratio + logBar*(xi*xi/above-2*m/below),
	} {
		left, right, value := s.knot(at.bin + end)
		dBar *= at.d[end]
		dp[value] += dBar * at.dLog[end]
		add(left, -dBar/2, dBar/2)
		add(right, -dBar/2, dBar/2)
	}
	// The bins before this one move its corner, and all share one normalisation.
	for axis, cornerBar := range [2]float64{-xBar, yBar} {
		size, logSlope, out := s.size[axis*n:][:n], s.logSlope[axis*n:][:n], dp[axis*n:][:n]
		common := total[axis] + cornerBar*[2]float64{at.x0, at.y0}[axis]
		for i := range size {
			if i == at.bin {
				cornerBar = 0
			}
			out[i] += (cornerBar - common) * size[i] * logSlope[i]
		}
	}
}
