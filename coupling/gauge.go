package coupling

import (
	"math"
	"math/cmplx"
	"slices"

	"latflow/action"
	"latflow/internal/lie"
)

// A gaugeLayer applies a kernel to loops in turn. Each loop starts with its
// active link, which absorbs the change: U' = L' L† U. A network sees the traces
// of probes, which hold no active link.
type gaugeLayer struct {
	*conditioner
	kernel *spectral
	loops  []path
	probes []probe

	// Fresh means that each loop is Haar-distributed, whatever came before. A pull
	// then holds the loop fixed instead of its link. The gradient keeps its mean,
	// and loses the noise that a long chain of passive changes would amplify.
	fresh bool

	// A learner keeps each loop's link and eigensystem before the move, and the probes' products.
	links, rows, probed []complex128
	theta               []float64
}

// A probe fills loopInputs inputs of a network, from the given one on.
type probe struct {
	loop  path
	input int
}

// actionLoops add weight·Re tr to the action, each.
type actionLoops struct {
	weight float64
	loops  []path
}

// A gaugeFlow is a chain of layers on a Haar base.
type gaugeFlow struct {
	field
	layers []*gaugeLayer
	terms  []actionLoops

	loop, rows, inner, staple matrix
	theta, bar                []float64
	phases                    []complex128
}

func newGaugeFlow(m *Model, l lattice, b *builder) *gaugeFlow {
	t, n := m.Theory, m.Theory.Group.N
	g := &gaugeFlow{field: field{algebra: newAlgebra(t.Group)}}
	if n == 3 {
		g.products = b.products
	}
	g.links = make([]complex128, l.volume()*len(l)*n*n)
	g.loop, g.rows, g.inner, g.staple = g.matrix(), g.matrix(), g.matrix(), g.matrix()
	g.ahead, g.behind = g.matrix(), g.matrix()
	g.theta, g.bar, g.phases = make([]float64, n), make([]float64, n), make([]complex128, n)

	for _, loops := range action.GaugeOf(t).Loops(len(l)) {
		term := actionLoops{weight: -t.Beta * loops.Weight / float64(n)}
		for site := range l.volume() {
			for _, p := range loops.Paths {
				term.loops = append(term.loops, l.walk(site, p))
			}
		}
		g.terms = append(g.terms, term)
	}
	if m.Architecture.Name == Sweep {
		g.layers = sweepLayers(m, l, b)
	} else {
		g.layers = stripeLayers(m, l, b, g.terms[0].loops)
	}
	if b.learner {
		g.forces = make([]complex128, len(g.links))
		for _, layer := range g.layers {
			count := len(layer.loops) * n
			layer.links, layer.rows, layer.theta = make([]complex128, count*n), make([]complex128, count*n), make([]float64, count)
			layer.probed = make([]complex128, len(layer.probes)*n*n)
		}
	}
	return g
}

func (g *gaugeFlow) reals() int                       { return 2 * len(g.links) }
func (g *gaugeFlow) angles() []float64                { return nil }
func (g *gaugeFlow) store(config []float64, _ stream) { copy(lie.Complexes(config), g.links) }
func (g *gaugeFlow) load(config []float64)            { copy(g.links, lie.Complexes(config)) }

func (g *gaugeFlow) draw(random stream) {
	for link := range len(g.links) / len(g.work) {
		g.haar(g.of(g.links, link), random)
	}
}

func (g *gaugeFlow) base() float64 {
	clear(g.forces)
	return 0
}

func (g *gaugeFlow) action(strength float64) (S float64) {
	for _, term := range g.terms {
		for _, p := range term.loops {
			if g.forces == nil {
				S += strength * term.weight * real(g.loopTrace(p, g.loop))
				continue
			}
			g.product(g.loop, p)
			S += strength * term.weight * real(g.trace(g.loop))
			g.addTraceForce(p, g.loop, complex(strength*term.weight, 0))
		}
	}
	return S
}

// condition runs a layer's network. With t = tr L / √N, a probe gives Re t and
// Im t, or (Im t)² to a network that takes only even inputs.
func (g *gaugeFlow) condition(layer *gaugeLayer) {
	if layer.network == nil {
		return
	}
	clear(layer.in)
	norm := 1 / math.Sqrt(float64(g.N))
	for i, p := range layer.probes {
		var t complex128
		if layer.probed == nil {
			t = g.loopTrace(p.loop, g.loop)
		} else {
			g.product(g.of(layer.probed, i), p.loop)
			t = g.trace(g.of(layer.probed, i))
		}
		t = scale(norm, t)
		layer.in[p.input], layer.in[p.input+1] = real(t), imag(t)
		if layer.signs == nil {
			layer.in[p.input+1] *= imag(t)
		}
	}
	layer.forward()
}

// probeForces adds the forces that pass through a layer's network: those of a
// pull, or minus those of a push.
func (g *gaugeFlow) probeForces(layer *gaugeLayer, pull bool) {
	if layer.network == nil {
		return
	}
	layer.backward(pull)
	norm, sign := 1/math.Sqrt(float64(g.N)), -1.0
	if pull {
		sign = 1
	}
	for i, p := range layer.probes {
		loop := g.of(layer.probed, i)
		re, im := layer.dIn[p.input], layer.dIn[p.input+1]
		if layer.signs == nil {
			im *= 2 * norm * imag(g.trace(loop))
		}
		g.addTraceForce(p.loop, loop, scale(sign*norm, complex(re, -im)))
	}
}

// turn takes a link along as its loop's half phases change.
func (g *gaugeFlow) turn(link matrix, from, to []complex128) {
	for i := range g.phases {
		z := to[i] * cmplx.Conj(from[i])
		g.phases[i] = z * z
	}
	if g.N == 1 {
		link[0] *= g.phases[0]
		return
	}
	g.compose(g.inner, g.rows, g.phases)
	copy(g.loop, link)
	g.mul(link, g.inner, g.loop)
}

func (g *gaugeFlow) forward() (logDet float64) {
	for _, layer := range g.layers {
		g.condition(layer)
		k := layer.kernel
		for i, p := range layer.loops {
			link := g.of(g.links, p[0].link())
			g.product(g.loop, p)
			g.eigen(g.theta, g.rows, g.loop)
			logDet += k.forward(g.theta, layer.at(i))
			if g.forces != nil {
				copy(g.of(layer.links, i), link)
				copy(g.of(layer.rows, i), g.rows)
				copy(layer.theta[i*g.N:], g.theta)
				g.transport(layer, i, false)
			}
			g.turn(link, k.before, k.after)
		}
		if g.forces != nil {
			g.probeForces(layer, false)
		}
	}
	return logDet
}

func (g *gaugeFlow) inverse() (logDet float64) {
	for _, layer := range slices.Backward(g.layers) {
		g.condition(layer)
		for i, p := range slices.Backward(layer.loops) {
			g.product(g.loop, p)
			g.eigen(g.theta, g.rows, g.loop)
			logDet += layer.kernel.inverse(g.theta, layer.at(i))
			g.turn(g.of(g.links, p[0].link()), layer.kernel.after, layer.kernel.before)
		}
	}
	return logDet
}

func (g *gaugeFlow) pull() {
	for _, layer := range slices.Backward(g.layers) {
		for i, p := range slices.Backward(layer.loops) {
			copy(g.of(g.links, p[0].link()), g.of(layer.links, i))
			layer.kernel.move(layer.theta[i*g.N:][:g.N], layer.at(i))
			g.transport(layer, i, true)
		}
		g.probeForces(layer, true)
	}
}

// transport pulls or pushes the forces through the i-th move of a layer, whose
// kernel has just run. In the loop's eigenbasis, L → exp(X) L gives
// δθ_i = Im X_ii and X'_ij = X_ij (λ'_i/λ'_j - 1)/(λ_i/λ_j - 1). The rest of the
// loop feels the force L†FL - L'†F'L'.
func (g *gaugeFlow) transport(layer *gaugeLayer, move int, pull bool) {
	n, k, p := g.N, layer.kernel, layer.loops[move]
	force, rows, staple := g.of(g.forces, p[0].link()), g.of(layer.rows, move), g.staple
	g.rotate(force, rows)
	for i := range n {
		g.bar[i] = imag(force[i*(n+1)])
	}
	known, sought := k.before, k.after
	if pull {
		known, sought = sought, known
		k.pull(g.bar, layer.at(move), layer.pulled(move))
	} else {
		k.push(g.bar, layer.at(move), layer.pushed(move))
	}
	keep := 1.0
	if pull && layer.fresh {
		keep = 0
	}
	for j := range n {
		diagonal := complex(0, keep*g.bar[j])
		staple[j*(n+1)], force[j*(n+1)] = diagonal-complex(0, imag(force[j*(n+1)])), diagonal
		for i := range j {
			a, b, old := apart(known, i, j), apart(sought, i, j), force[i*n+j]
			now := scale(keep*imag(a)/imag(b), old*a*cmplx.Conj(b))
			y := now*b*b - old*a*a
			force[i*n+j], force[j*n+i] = now, -cmplx.Conj(now)
			staple[i*n+j], staple[j*n+i] = y, -cmplx.Conj(y)
		}
	}
	g.rotateBack(force, rows)
	g.rotateBack(staple, rows)
	g.scatter(p[1:], staple)
}
