package coupling

import "math"

// A circle applies one map f of the circle, a periodic spline and a rotation, to
// every eigen-angle. If special, it then turns them all back to keep the determinant,
// which multiplies the Jacobian Π f'(θ_i) by the mean of 1/f'(θ_i).
type circle struct {
	special bool
	spline
	points  []point
	spacing column // the mean of 1/f'

	image                                     []column
	turns, x, rotation, before, after, logBar column
}

func newCircle(v *vector, special bool, knots int) *circle {
	c := &circle{special: special, spline: newSpline(v, knots, true), image: make([]column, v.N)}
	for range v.N {
		c.points = append(c.points, newPoint(v))
	}
	return c
}

// rotating is the index of the value that rotates.
func (c *circle) rotating() int { return 3 * c.bins }

func (c *circle) reflect(m mirror, offset int) {
	c.spline.reflect(m, offset)
	m[offset+c.rotating()].sign = -1
}

func (c *circle) set(p tiles) {
	c.spline.set(p)
	c.run(c.assign, c.of(&c.rotation), p.from(c.rotating()))
}

// wind splits theta - less into 2π (turns + x - 1/2).
func (c *circle) wind(theta, less *column) {
	for s, angle := range theta[:c.count] {
		u := (angle-less[s])*(1/(2*math.Pi)) + 0.5
		c.turns[s] = math.Floor(u)
		c.x[s] = u - c.turns[s]
	}
}

// unwind sets theta = 2π (turns + y - 1/2) + more.
func (c *circle) unwind(theta, y, more *column) {
	for s := range theta[:c.count] {
		theta[s] = 2*math.Pi*(c.turns[s]+y[s]-0.5) + more[s]
	}
}

func (c *circle) forward(theta []column, p tiles) {
	c.set(p)
	c.mean(&c.before, theta)
	c.spacing = c.zero
	for i := range theta {
		at := &c.points[i]
		c.wind(&theta[i], &c.zero)
		c.spline.forward(at, &c.x)
		c.unwind(&theta[i], at.y, &c.rotation)
		c.gain(at.slope)
		for s := 0; c.special && s < c.count; s++ {
			c.spacing[s] += 1 / (float64(len(theta)) * at.slope[s])
		}
	}
	if c.special {
		c.mean(&c.after, theta)
		c.runTimes(-1, c.add, c.of(&c.before), c.of(&c.after))
		c.shift(theta, 1, &c.before)
		c.gain(&c.spacing)
	}
}

func (c *circle) inverse(theta []column, p tiles) {
	c.set(p)
	copy(c.image, theta)
	undo := func() {
		for i := range theta {
			c.wind(&c.image[i], &c.rotation)
			c.spline.inverse(&c.points[i], &c.x, &c.x)
			c.unwind(&theta[i], &c.x, &c.zero)
		}
	}
	if !c.special {
		undo()
		return
	}
	// Bisection finds the rotation that keeps the mean angle, which falls as that grows.
	const rounding = 1e-16
	c.mean(&c.after, theta)
	c.rotation = c.zero
	for step := math.Pi; step > rounding; step /= 2 {
		undo()
		c.mean(&c.before, theta)
		for s := range c.count {
			c.rotation[s] += math.Copysign(step, c.before[s]-c.after[s])
		}
	}
}

// differentiate adds to dp what the cotangents of an angle's image and of log f' give.
func (c *circle) differentiate(dp tiles, at *point, bar, logBar *column) {
	for s, b := range bar[:c.count] {
		c.x[s] = 2 * math.Pi * b
	}
	c.gradient(dp, at, &c.x, logBar)
	c.runTimes(1, c.add, dp.from(c.rotating()), c.of(bar))
}

func (c *circle) pull(bar []column, _, dp tiles) {
	mean := &c.before
	if *mean = c.zero; c.special {
		c.mean(mean, bar)
		c.shift(bar, -1, mean)
	}
	for i := range bar {
		at := &c.points[i]
		c.differentiate(dp, at, &bar[i], &c.zero)
		for s, slope := range at.slope[:c.count] {
			bar[i][s] = mean[s] + bar[i][s]*slope
		}
	}
}

// logBarAt is the derivative of log det with respect to log f' at one angle.
func (c *circle) logBarAt(at *point) *column {
	if !c.special {
		return &c.one
	}
	for s, slope := range at.slope[:c.count] {
		c.logBar[s] = 1 - 1/(float64(c.N)*slope*c.spacing[s])
	}
	return &c.logBar
}

func (c *circle) push(bar []column, _, dp tiles) {
	for i := range bar {
		at := &c.points[i]
		for s, logBar := range c.logBarAt(at)[:c.count] {
			bar[i][s] = (bar[i][s] - logBar*at.bend[s]*(1/(2*math.Pi))) / at.slope[s]
		}
	}
	mean := &c.before // of the result
	if c.special {
		c.mean(mean, bar)
		for s, spacing := range c.spacing[:c.count] {
			mean[s] /= spacing
		}
	}
	for i := range bar {
		at := &c.points[i]
		for s := 0; c.special && s < c.count; s++ {
			bar[i][s] -= mean[s] / at.slope[s]
		}
		if dp.numbers != nil {
			c.differentiate(dp, at, &bar[i], c.logBarAt(at))
		}
	}
	if c.special {
		c.shift(bar, 1, mean)
	}
}
