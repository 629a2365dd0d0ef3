package coupling

import (
	"math"
	"slices"

	"latflow/action"
	"latflow/internal/kernel"
	"latflow/internal/kernel/nn"
)

// Scalars are a row for each site.
type scalars []float64

func newScalars(sites int) scalars { return kernel.Aligned(sites * Width) }

func (x scalars) at(site int) *[Width]float64 { return (*[Width]float64)(x[site*Width:]) }

// gather copies the rows of some sites, and scatter copies them back.
func (x scalars) gather(to scalars, sites []int) {
	for i, site := range sites {
		*to.at(i) = *x.at(site)
	}
}

func (x scalars) scatter(from scalars, sites []int) {
	for i, site := range sites {
		*x.at(site) = *from.at(i)
	}
}

// A scalarField is φ, in units of its amplitude.
type scalarField struct {
	*hartley
	phi, force scalars // force is nil but for a learner
}

func (f *scalarField) transformAll() {
	if f.transform(&f.phi); f.force != nil {
		f.transform(&f.force)
	}
}

// A scalarLayer is one step of a scalarFlow, with the passes of a flow.
type scalarLayer interface {
	forward()
	inverse()
	pull()
}

// A scalarFlow is a chain of layers on a Gaussian base.
type scalarFlow struct {
	scalarField
	layers []scalarLayer

	// The terms of the action, and room for the potential at some strength and in units of amplitude.
	hop               float64
	potential, scaled []float64
	amplitude         float64
	ahead             []int // by site and direction
}

func newScalarFlow(m *Model, l lattice, b *builder) *scalarFlow {
	target := action.Phi4Of(m.Theory)
	f := &scalarFlow{scalarField: scalarField{hartley: newHartley(b.vector, l), phi: newScalars(l.volume())}, amplitude: target.Amplitude(len(l))}
	if b.learner {
		f.force = newScalars(l.volume())
	}
	f.hop, f.potential = target.Terms(len(l))
	f.scaled = make([]float64, len(f.potential))
	for site := range l.volume() {
		for mu := range l {
			f.ahead = append(f.ahead, l.shift(site, mu, 1))
		}
	}
	if m.Architecture.Name == Levels {
		f.layers = f.levelLayers(m, l, b)
	} else {
		f.layers = f.checkerLayers(m, l, b)
	}
	return f
}

// checkerLayers moves the even and the odd sites in turn.
func (f *scalarFlow) checkerLayers(m *Model, l lattice, b *builder) (layers []scalarLayer) {
	var halves [2][]int
	for site := range l.volume() {
		halves[l.parity(site)] = append(halves[l.parity(site)], site)
	}
	blocks := m.blocks()
	if m.Architecture.Name != Affine {
		layers, blocks = []scalarLayer{newFourierLayer(&f.scalarField, l, blocks[0], b)}, blocks[1:]
	}
	site, reflection := newSiteMap(b.vector, m.Architecture.Knots, siteRange), newMirror(blocks[0].values)
	site.reflect(reflection, 0)
	var plans [2]*nn.Plan
	for i, bl := range blocks {
		active, frozen := halves[i%2], halves[1-i%2]
		if i < len(plans) {
			plans[i] = l.plan(bl.Shape, nn.Stencil(len(l)), frozen, active, true)
		}
		layers = append(layers, newSiteLayer(&f.scalarField, b.network(bl, reflection, plans[i%2], len(frozen), oddWiring), site, active, frozen))
	}
	return layers
}

func (f *scalarFlow) reals() int            { return len(f.phi) / Width }
func (f *scalarFlow) angles(int) []float64  { return nil }
func (f *scalarFlow) check([]float64) error { return nil }

func (f *scalarFlow) store(config []float64, sample int, _ stream) {
	for site := range config {
		config[site] = f.amplitude * f.phi.at(site)[sample]
	}
}

func (f *scalarFlow) load(configs [Width][]float64) {
	for i := range f.phi {
		f.phi[i] = configs[i%Width][i/Width] / f.amplitude
	}
}

func (f *scalarFlow) draw(random *[Width]stream) {
	for i := range f.phi {
		f.phi[i] = random[i%Width].NormFloat64()
	}
}

func (f *scalarFlow) base() (logQ [Width]float64) {
	norm := math.Log(f.amplitude * math.Sqrt(2*math.Pi))
	for i, x := range f.phi {
		if logQ[i%Width] -= norm + x*x/2; f.force != nil {
			f.force[i] = -x
		}
	}
	return logQ
}

func (f *scalarFlow) action(strength float64) (S [Width]float64) {
	square, dims := f.amplitude*f.amplitude, len(f.ahead)/f.reals()
	hop, unit := f.hop*strength*square, strength
	for k, c := range f.potential {
		unit *= square
		f.scaled[k] = unit * c
	}
	for i, x := range f.phi {
		var value, slope float64 // the potential over x², and its derivative over x
		for k, c := range slices.Backward(f.scaled) {
			value, slope = c+value*x*x, float64(2*k+2)*c+slope*x*x
		}
		if S[i%Width] += x * x * value; f.force != nil {
			f.force[i] += x * slope
		}
		for _, site := range f.ahead[i/Width*dims:][:dims] {
			next := site*Width + i%Width
			if S[i%Width] += hop * x * f.phi[next]; f.force != nil {
				f.force[i] += hop * f.phi[next]
				f.force[next] += hop * x
			}
		}
	}
	return S
}

func (f *scalarFlow) forward() {
	for _, layer := range f.layers {
		layer.forward()
	}
}

func (f *scalarFlow) inverse() {
	for _, layer := range slices.Backward(f.layers) {
		layer.inverse()
	}
}

func (f *scalarFlow) pull(weights [Width]float64) {
	for i := range f.force {
		f.force[i] *= weights[i%Width]
	}
	for _, layer := range slices.Backward(f.layers) {
		layer.pull()
	}
}
