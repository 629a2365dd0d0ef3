package coupling

// A siteMap is y = e^s g(x) + t on the real line. Its values are s, t and those
// of g: a spline within ±siteRange that continues as straight lines, or without
// knots the identity.
type siteMap struct {
	spline
	at                 point
	scale, dLogScale   float64
	g, slope, overhang float64 // overhang is how far x lies beyond the spline
}

// siteRange is in units of the amplitude of φ. A wider spline reaches further into the tails, with coarser knots.
const siteRange = 2.5

func siteValues(knots int) int {
	if knots == 0 {
		return 2
	}
	return 2 + splineValues(knots)
}

func newSiteMap(knots int) *siteMap {
	if knots == 0 {
		return new(siteMap)
	}
	return &siteMap{spline: newSpline(knots, false)}
}

func (s *siteMap) reflect(m mirror, offset int) {
	m[offset+1].sign = -1
	if s.bins > 0 {
		s.spline.reflect(m, offset+2)
	}
}

// forward leaves dy/dx in s.slope.
func (s *siteMap) forward(x float64, p []float64) float64 {
	s.scale, s.dLogScale = positive(p[0])
	s.g, s.slope = x, s.scale
	if s.bins > 0 {
		inside := min(siteRange, max(-siteRange, x))
		s.set(p[2:])
		s.spline.forward(&s.at, 0.5+inside/(2*siteRange))
		s.overhang = x - inside
		s.g, s.slope = siteRange*(2*s.at.y-1)+s.overhang*s.at.slope, s.scale*s.at.slope
	}
	return s.scale*s.g + p[1]
}

// inverse ends with the forward pass.
func (s *siteMap) inverse(y float64, p []float64) float64 {
	scale, _ := positive(p[0])
	x := (y - p[1]) / scale
	if s.bins > 0 {
		inside := min(siteRange, max(-siteRange, x))
		s.set(p[2:])
		u := s.spline.inverse(&s.at, 0.5+inside/(2*siteRange))
		s.spline.forward(&s.at, u)
		x = siteRange*(2*u-1) + (x-inside)/s.at.slope
	}
	s.forward(x, p)
	return x
}

func (s *siteMap) differentiate(dp []float64, yBar, logBar float64) {
	dp[0] += (yBar*s.scale*s.g + logBar) * s.dLogScale
	dp[1] += yBar
	if s.bins > 0 {
		s.gradient(dp[2:], &s.at, 2*siteRange*s.scale*yBar, logBar+yBar*s.slope*s.overhang)
	}
}

func (s *siteMap) push(xBar float64, dp []float64) (yBar float64) {
	if s.overhang == 0 {
		xBar -= s.at.bend / (2 * siteRange)
	}
	yBar = xBar / s.slope
	if dp != nil {
		s.differentiate(dp, yBar, 1)
	}
	return yBar
}

func (s *siteMap) pull(yBar float64, dp []float64) (xBar float64) {
	s.differentiate(dp, yBar, 0)
	return yBar * s.slope
}
