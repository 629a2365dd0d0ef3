package coupling

import "math"

// positive returns (1 + |x| + x²/2)^(sign x) and its logarithmic derivative. It
// stands in for exp: it is cheaper, and overflows for no float32.
func positive(x float64) (value, logSlope float64) {
	size := 1 + math.Abs(x)
	q := 0.5 + 0.5*size*size
	both := [2]float64{q, 1 / q} // a branch would be mispredicted
	return both[math.Float64bits(x)>>63], size * both[1]
}

// A siteMap is y = e^s g(x) + t on the real line. Its values are s, t and those
// of g: a spline within ±reach that continues as straight lines, or without
// knots the identity.
type siteMap struct {
	spline
	reach                    float64
	at                       point
	scale, dLogScale, offset column
	g, slope, overhang       column // overhang is how far x lies beyond the spline
	u, logBar                column
}

// siteRange is the reach in a chain of layers, in units of the amplitude of φ. A wider spline reaches further into the tails, with coarser knots.
const siteRange = 2.5

func siteValues(knots int) int {
	if knots == 0 {
		return 2
	}
	return 2 + splineValues(knots)
}

func newSiteMap(v *vector, knots int, reach float64) *siteMap {
	if knots == 0 {
		return &siteMap{reach: reach, spline: spline{vector: v}, at: point{slope: &v.one, bend: &v.zero}}
	}
	return &siteMap{reach: reach, spline: newSpline(v, knots, false), at: newPoint(v)}
}

func (m *siteMap) reflect(image mirror, offset int) {
	image[offset+1].sign = -1
	if m.bins > 0 {
		m.spline.reflect(image, offset+2)
	}
}

func (m *siteMap) set(p tiles) {
	m.run(m.assign, m.of(&m.scale), p)
	m.run(m.assign, m.of(&m.offset), p.from(1))
	for s, x := range m.scale[:m.count] {
		m.scale[s], m.dLogScale[s] = positive(x)
	}
	if m.bins > 0 {
		m.spline.set(p.from(2))
	}
}

// split sets the spline's argument u and the overhang.
func (m *siteMap) split(x *column) {
	for s, x := range x[:m.count] {
		m.u[s], m.overhang[s] = 0.5+x*(1/(2*m.reach)), 0
		if math.Abs(x) > m.reach {
			m.overhang[s] = x - math.Copysign(m.reach, x)
		}
	}
}

// forward works in place, and leaves dy/dx in m.slope.
func (m *siteMap) forward(x *column) {
	if m.g = *x; m.bins > 0 {
		m.split(x)
		m.spline.forward(&m.at, &m.u)
		for s, y := range m.at.y[:m.count] {
			m.g[s] = m.reach*(2*y-1) + m.overhang[s]*m.at.slope[s]
		}
	}
	for s, scale := range m.scale[:m.count] {
		x[s], m.slope[s] = scale*m.g[s]+m.offset[s], scale*m.at.slope[s]
	}
}

// inverse works in place, and ends with the forward pass.
func (m *siteMap) inverse(y *column) {
	for s, scale := range m.scale[:m.count] {
		y[s] = (y[s] - m.offset[s]) / scale
	}
	if m.bins > 0 {
		m.split(y)
		m.spline.inverse(&m.at, &m.u, &m.u)
		m.spline.forward(&m.at, &m.u)
		for s, u := range m.u[:m.count] {
			y[s] = m.reach*(2*u-1) + m.overhang[s]/m.at.slope[s]
		}
	}
	m.logBar = *y
	m.forward(&m.logBar)
}

// differentiate adds to dp the derivative of yBar y + logBar log slope.
func (m *siteMap) differentiate(dp tiles, yBar *column, logBar float64) {
	m.runTimes(1, m.add, dp.from(1), m.of(yBar))
	for s, bar := range yBar[:m.count] {
		m.u[s] = (bar*m.scale[s]*m.g[s] + logBar) * m.dLogScale[s]
	}
	m.runTimes(1, m.add, dp, m.of(&m.u))
	if m.bins > 0 {
		for s, bar := range yBar[:m.count] {
			m.u[s], m.logBar[s] = 2*m.reach*m.scale[s]*bar, logBar+bar*m.slope[s]*m.overhang[s]
		}
		m.gradient(dp.from(2), &m.at, &m.u, &m.logBar)
	}
}

func (m *siteMap) push(bar *column, dp tiles) {
	for s := range bar[:m.count] {
		if m.overhang[s] == 0 {
			bar[s] -= m.at.bend[s] * (1 / (2 * m.reach))
		}
		bar[s] /= m.slope[s]
	}
	if dp.numbers != nil {
		m.differentiate(dp, bar, 1)
	}
}

func (m *siteMap) pull(bar *column, dp tiles) {
	m.differentiate(dp, bar, 0)
	for s, slope := range m.slope[:m.count] {
		bar[s] *= slope
	}
}
