package coupling

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"latflow/action"
	"latflow/internal/kernel/nn"
)

// A scalarLayer moves one colour of the checkerboard, given the other.
type scalarLayer struct {
	*conditioner
	active, frozen []int
	before         []float64 // a learner's active sites before the move
}

// A scalarFlow is a chain of layers on a Gaussian base. It holds φ in units of amplitude.
type scalarFlow struct {
	// The terms of the action, and room for the potential at some strength and in units of amplitude.
	hop               float64
	potential, scaled []float64

	amplitude  float64
	ahead      []int // by site and direction
	fourier    *fourierLayer
	layers     []scalarLayer
	site       *siteMap
	phi, force []float64 // force is nil but for a learner
}

func newScalarFlow(m *Model, l lattice, b *builder) *scalarFlow {
	target := action.Phi4Of(m.Theory)
	f := &scalarFlow{amplitude: target.Amplitude(len(l)), site: newSiteMap(m.Architecture.Knots), phi: make([]float64, l.volume())}
	f.hop, f.potential = target.Terms(len(l))
	f.scaled = make([]float64, len(f.potential))
	var colours [2][]int
	for site := range f.phi {
		sum := 0
		for mu := range l {
			sum += l.coordinate(site, mu)
			f.ahead = append(f.ahead, l.shift(site, mu, 1))
		}
		colours[sum%2] = append(colours[sum%2], site)
	}
	blocks := m.blocks()
	if m.Architecture.Name == Fourier {
		f.fourier, blocks = newFourierLayer(l, blocks[0], b), blocks[1:]
	}
	reflection := newMirror(blocks[0].values)
	f.site.reflect(reflection, 0)
	plans := [2]*nn.Plan{l.plan(blocks[0].Shape, colours[0], true), l.plan(blocks[0].Shape, colours[1], true)}
	for i, bl := range blocks {
		layer := scalarLayer{active: colours[i%2], frozen: colours[1-i%2]}
		layer.conditioner = b.network(bl, reflection, plans[i%2], len(f.phi), len(layer.active), []float64{-1})
		if b.learner {
			layer.before = make([]float64, len(layer.active))
		}
		f.layers = append(f.layers, layer)
	}
	if b.learner {
		f.force = make([]float64, len(f.phi))
	}
	return f
}

func (f *scalarFlow) reals() int                       { return len(f.phi) }
func (f *scalarFlow) angles() []float64                { return nil }
func (f *scalarFlow) check([]float64) error            { return nil }
func (f *scalarFlow) store(config []float64, _ stream) { floats.ScaleTo(config, f.amplitude, f.phi) }
func (f *scalarFlow) load(config []float64)            { floats.ScaleTo(f.phi, 1/f.amplitude, config) }

func (f *scalarFlow) draw(random stream) {
	for site := range f.phi {
		f.phi[site] = random.NormFloat64()
	}
}

func (f *scalarFlow) base() float64 {
	logQ := -float64(len(f.phi)) * math.Log(f.amplitude*math.Sqrt(2*math.Pi))
	for site, x := range f.phi {
		logQ -= x * x / 2
		if f.force != nil {
			f.force[site] = -x
		}
	}
	return logQ
}

func (f *scalarFlow) action(strength float64) (S float64) {
	square, dims := f.amplitude*f.amplitude, len(f.ahead)/len(f.phi)
	hop, unit := f.hop*strength*square, strength
	for k, c := range f.potential {
		unit *= square
		f.scaled[k] = unit * c
	}
	for site, x := range f.phi {
		var value, slope float64 // the potential over x², and its derivative over x
		for k, c := range slices.Backward(f.scaled) {
			value, slope = c+value*x*x, float64(2*k+2)*c+slope*x*x
		}
		S += x * x * value
		if f.force != nil {
			f.force[site] += x * slope
		}
		for _, next := range f.ahead[site*dims:][:dims] {
			S += hop * x * f.phi[next]
			if f.force != nil {
				f.force[site] += hop * f.phi[next]
				f.force[next] += hop * x
			}
		}
	}
	return S
}

func (f *scalarFlow) condition(layer scalarLayer) {
	copy(layer.in, f.phi)
	for _, site := range layer.active {
		layer.in[site] = 0
	}
	layer.forward()
}

func (f *scalarFlow) forward() (logDet float64) {
	if f.fourier != nil {
		logDet = f.fourier.apply(f.phi, f.force)
	}
	det := 1.0
	for _, layer := range f.layers {
		f.condition(layer)
		for i, site := range layer.active {
			x := f.phi[site]
			f.phi[site] = f.site.forward(x, layer.at(i))
			logDet, det = gather(logDet, det*f.site.slope)
			if f.force != nil {
				layer.before[i], f.force[site] = x, f.site.push(f.force[site], layer.pushed(i))
			}
		}
		if f.force != nil {
			layer.backward(false)
			for _, site := range layer.frozen {
				f.force[site] -= layer.dIn[site]
			}
		}
	}
	return logDet + math.Log(det)
}

func (f *scalarFlow) inverse() (logDet float64) {
	det := 1.0
	for _, layer := range slices.Backward(f.layers) {
		f.condition(layer)
		for i, site := range layer.active {
			f.phi[site] = f.site.inverse(f.phi[site], layer.at(i))
			logDet, det = gather(logDet, det*f.site.slope)
		}
	}
	if f.fourier != nil {
		logDet += f.fourier.undo(f.phi)
	}
	return logDet + math.Log(det)
}

func (f *scalarFlow) pull() {
	for _, layer := range slices.Backward(f.layers) {
		for i, site := range layer.active {
			f.site.forward(layer.before[i], layer.at(i))
			f.force[site] = f.site.pull(f.force[site], layer.pulled(i))
		}
		layer.backward(true)
		for _, site := range layer.frozen {
			f.force[site] += layer.dIn[site]
		}
	}
	if f.fourier != nil {
		f.fourier.pull(f.force)
	}
}
