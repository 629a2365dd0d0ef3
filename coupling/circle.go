package coupling

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// A circle applies one map f of the circle, a periodic spline and a rotation, to
// every eigen-angle. If special, it then turns them all back to keep the determinant,
// which multiplies the Jacobian Π f'(θ_i) by the mean of 1/f'(θ_i).
type circle struct {
	special bool
	spline
	points  []point
	spacing float64 // Σ 1/f'
	image   []float64
}

func newCircle(n int, special bool, knots int) *circle {
	return &circle{special: special, spline: newSpline(knots, true), points: make([]point, n), image: make([]float64, n)}
}

// rotation is the index of the value that rotates.
func (c *circle) rotation() int { return 3 * c.bins }

func (c *circle) reflect(m mirror, offset int) {
	c.spline.reflect(m, offset)
	m[offset+c.rotation()].sign = -1
}

// wind splits an angle into 2π (turns + fraction - 1/2).
func wind(theta float64) (turns, fraction float64) {
	u := theta/(2*math.Pi) + 0.5
	turns = math.Floor(u)
	return turns, u - turns
}

func (c *circle) forward(theta, p []float64) (logDet float64) {
	c.set(p)
	det, sum := 1.0, floats.Sum(theta)
	c.spacing = 0
	for i := range theta {
		at := &c.points[i]
		turns, x := wind(theta[i])
		c.spline.forward(at, x)
		theta[i] = 2*math.Pi*(turns+at.y-0.5) + p[c.rotation()]
		logDet, det = gather(logDet, det*at.slope)
		c.spacing += 1 / at.slope
	}
	if c.special {
		floats.AddConst((sum-floats.Sum(theta))/float64(len(theta)), theta)
		det *= c.spacing / float64(len(theta))
	}
	return logDet + math.Log(det)
}

func (c *circle) inverse(theta, p []float64) {
	c.set(p)
	copy(c.image, theta)
	undo := func(rotation float64) (sum float64) {
		for i, angle := range c.image {
			turns, y := wind(angle - rotation)
			theta[i] = 2 * math.Pi * (turns + c.spline.inverse(&c.points[i], y) - 0.5)
			sum += theta[i] - angle
		}
		return sum
	}
	if c.special {
		undo(root(undo, -2*math.Pi, 2*math.Pi, undo(-2*math.Pi), undo(2*math.Pi)))
	} else {
		undo(p[c.rotation()])
	}
}

func (c *circle) pull(bar, _, dp []float64) {
	mean := 0.0
	if c.special {
		mean = floats.Sum(bar) / float64(len(bar))
	}
	for i := range bar {
		c.gradient(dp, &c.points[i], 2*math.Pi*(bar[i]-mean), 0)
		dp[c.rotation()] += bar[i] - mean
		bar[i] = mean + (bar[i]-mean)*c.points[i].slope
	}
}

// logBar is the derivative of log det with respect to log f' at one angle.
func (c *circle) logBar(at *point) float64 {
	if c.special {
		return 1 - 1/(at.slope*c.spacing)
	}
	return 1
}

func (c *circle) push(bar, _, dp []float64) {
	for i := range bar {
		at := &c.points[i]
		bar[i] = (bar[i] - c.logBar(at)*at.bend/(2*math.Pi)) / at.slope
	}
	mean := 0.0 // of the result
	if c.special {
		mean = floats.Sum(bar) / c.spacing
	}
	for i := range bar {
		at := &c.points[i]
		bar[i] -= mean / at.slope
		if dp != nil {
			c.gradient(dp, at, 2*math.Pi*bar[i], c.logBar(at))
			dp[c.rotation()] += bar[i]
		}
		bar[i] += mean
	}
}

// root finds where f, whose values fa and fb at a and b differ in sign, is zero (the Illinois method).
func root(f func(float64) float64, a, b, fa, fb float64) float64 {
	const mostSteps, rounding = 200, 1e-15 // of an angle
	for step := 0; step < mostSteps && fb != 0 && math.Abs(b-a) > rounding; step++ {
		x := b - fb*(b-a)/(fb-fa)
		if x == b {
			break
		}
		fx := f(x)
		if (fx < 0) != (fb < 0) {
			a, fa = b, fb
		} else {
			fa /= 2
		}
		b, fb = x, fx
	}
	return b
}
