package coupling

import (
	"math"
	"math/cmplx"

	"latflow/internal/lie"
)

// A stage maps ordered eigen-angles in place, given its values p. Its log det
// is for the flat measure. Push and pull refer to the last forward, and add to
// dp, which in a push may be nil.
type stage interface {
	forward(theta, p []float64) (logDet float64)
	inverse(theta, p []float64)
	push(bar, p, dp []float64)
	pull(bar, p, dp []float64)
	reflect(m mirror, offset int)
}

type stageShape struct {
	circle       bool // or simplex
	special      bool // a circle of U(N) that keeps the determinant
	knots, basis int
}

func (s stageShape) values(n int) int {
	if s.circle {
		return splineValues(s.knots)
	}
	return splineValues(s.knots) * (1 + (n-2)*s.basis)
}

// A spectral kernel moves a matrix's eigenvalues and keeps its eigenvectors. Its
// log det is for the Haar measure, whose density is Π_{i<j} sin²((θ_i - θ_j)/2).
type spectral struct {
	mirror        mirror
	stages        []stage
	offsets       []int
	theta         []float64
	before, after []complex128 // exp(iθ/2)
}

func newSpectral(g lie.Group, b block) *spectral {
	k := &spectral{mirror: newMirror(b.values), theta: make([]float64, g.N), before: make([]complex128, g.N), after: make([]complex128, g.N)}
	offset := 0
	for _, shape := range b.stages {
		var s stage
		if shape.circle {
			s = newCircle(g.N, g.Special || shape.special, shape.knots)
		} else {
			s = newSimplex(g.N, shape)
		}
		s.reflect(k.mirror, offset)
		k.stages, k.offsets = append(k.stages, s), append(k.offsets, offset)
		offset += shape.values(g.N)
	}
	return k
}

// tiny stands in for a gap that has rounded to zero.
const tiny = 1e-18

// gather keeps a product in range, by moving it into a logarithm.
func gather(logarithm, product float64) (float64, float64) {
	if product < 1e-100 || product > 1e100 {
		return logarithm + math.Log(product), 1
	}
	return logarithm, product
}

// centre subtracts the mean.
func centre(x []float64) {
	sum := 0.0
	for _, v := range x {
		sum += v
	}
	for i := range x {
		x[i] -= sum / float64(len(x))
	}
}

func halfPhases(half []complex128, theta []float64) {
	for i, angle := range theta {
		sin, cos := math.Sincos(angle / 2)
		half[i] = complex(cos, sin)
	}
}

// apart returns exp(i(θ_j - θ_i)/2) for i < j, whose imaginary part is positive.
func apart(half []complex128, i, j int) complex128 {
	z := half[j] * cmplx.Conj(half[i])
	if imag(z) < tiny {
		return complex(real(z), tiny)
	}
	return z
}

// move leaves the image of theta in k.theta, and returns the stages' log det.
func (k *spectral) move(theta, p []float64) (logDet float64) {
	copy(k.theta, theta)
	for i, s := range k.stages {
		logDet += s.forward(k.theta, p[k.offsets[i]:])
	}
	halfPhases(k.before, theta)
	halfPhases(k.after, k.theta)
	return logDet
}

// forward is move with the log det for the Haar measure.
func (k *spectral) forward(theta, p []float64) float64 {
	logDet := k.move(theta, p)
	if len(theta) == 1 {
		return logDet
	}
	logHaar, haar := 0.0, 1.0
	for j := range theta {
		for i := range j {
			logHaar, haar = gather(logHaar, haar*imag(apart(k.after, i, j))/imag(apart(k.before, i, j)))
		}
	}
	return logDet + 2*(logHaar+math.Log(haar))
}

// inverse works in place, and returns the log det of forward, which it runs.
func (k *spectral) inverse(theta, p []float64) float64 {
	for i := len(k.stages) - 1; i >= 0; i-- {
		k.stages[i].inverse(theta, p[k.offsets[i]:])
	}
	return k.forward(theta, p)
}

// addHaarForce adds sign times the gradient of the Haar density's logarithm.
func addHaarForce(bar []float64, sign float64, half []complex128) {
	for j := range bar {
		for i := range j {
			z := apart(half, i, j)
			cot := sign * real(z) / imag(z)
			bar[i], bar[j] = bar[i]-cot, bar[j]+cot
		}
	}
}

func (k *spectral) push(bar, p, dp []float64) {
	addHaarForce(bar, 1, k.before)
	for i, s := range k.stages {
		if dp == nil {
			s.push(bar, p[k.offsets[i]:], nil)
		} else {
			s.push(bar, p[k.offsets[i]:], dp[k.offsets[i]:])
		}
	}
	addHaarForce(bar, -1, k.after)
}

func (k *spectral) pull(bar, p, dp []float64) {
	for i := len(k.stages) - 1; i >= 0; i-- {
		k.stages[i].pull(bar, p[k.offsets[i]:], dp[k.offsets[i]:])
	}
}
