package coupling

import (
	"slices"
)

// A stage maps ordered eigen-angles in place, given its values p. Forward adds to the log det, for the flat
// measure. Push and pull refer to the last forward, and add to dp, which in a push may be empty.
type stage interface {
	forward(theta []column, p tiles)
	inverse(theta []column, p tiles)
	push(bar []column, p, dp tiles)
	pull(bar []column, p, dp tiles)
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
	*eigensystem
	mirror        mirror
	stages        []stage
	offsets       []int
	before, after tiles // exp(iθ/2)
}

func newSpectral(e *eigensystem, b block) *spectral {
	k := &spectral{eigensystem: e, mirror: newMirror(b.values), before: e.newTiles(2*e.N, bundleRows), after: e.newTiles(2*e.N, bundleRows)}
	offset := 0
	for _, shape := range b.stages {
		if shape.circle {
			c := newCircle(e.vector, e.special || shape.special, shape.knots)
			c.reflect(k.mirror, offset)
			k.stages = append(k.stages, c)
		} else {
			s := newSimplex(e.vector, shape)
			s.reflect(k.mirror, offset)
			k.stages = append(k.stages, s)
		}
		k.offsets = append(k.offsets, offset)
		offset += shape.values(e.N)
	}
	return k
}

// move replaces theta by its image, and adds the stages' log det.
func (k *spectral) move(p tiles) {
	k.run(k.HalfPhases, k.before, k.of(&k.theta[0]))
	for i, s := range k.stages {
		s.forward(k.theta, p.from(k.offsets[i]))
	}
	k.run(k.HalfPhases, k.after, k.of(&k.theta[0]))
}

// forward is move with the log det for the Haar measure.
func (k *spectral) forward(p tiles) {
	k.move(p)
	k.run(k.HaarRatio, k.logDet, k.before, k.after)
}

// inverse replaces theta by its preimage.
func (k *spectral) inverse(p tiles) {
	for i, s := range slices.Backward(k.stages) {
		s.inverse(k.theta, p.from(k.offsets[i]))
	}
}

func (k *spectral) push(p, dp tiles) {
	k.runTimes(1, k.HaarForce, k.of(&k.bar[0]), k.before)
	for i, s := range k.stages {
		s.push(k.bar, p.from(k.offsets[i]), dp.from(k.offsets[i]))
	}
	k.runTimes(-1, k.HaarForce, k.of(&k.bar[0]), k.after)
}

func (k *spectral) pull(p, dp tiles) {
	for i, s := range slices.Backward(k.stages) {
		s.pull(k.bar, p.from(k.offsets[i]), dp.from(k.offsets[i]))
	}
}
