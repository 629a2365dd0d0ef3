package coupling

import "math"

const (
	spectrumNodes  = 16 // in |p̂|
	spectra        = 3  // one that always counts, and those that set in as the zero mode grows
	spectrumValues = spectra * spectrumNodes
	zeroModeKnots  = 12
)

// A node places a momentum between two of the spectrumNodes.
type node struct {
	below int
	next  float64 // the weight of the one above
}

func (n node) of(spectrum []float64) float64 {
	return (1-n.next)*spectrum[n.below] + n.next*spectrum[n.below+1]
}

// nodes are those of all modes, by |p̂|.
func (l lattice) nodes() []node {
	nodes := make([]node, l.volume())
	for mode := range nodes {
		square := 0.0
		for mu, extent := range l {
			sin := math.Sin(math.Pi * float64(l.coordinate(mode, mu)) / float64(extent))
			square += sin * sin / float64(len(l))
		}
		place := math.Sqrt(square) * (spectrumNodes - 1)
		below := min(spectrumNodes-2, int(place))
		nodes[mode] = node{below, place - float64(below)}
	}
	return nodes
}

// A fourierLayer multiplies each momentum mode by a factor whose logarithm is
// piecewise linear in |p̂|, and depends on the size of the zero mode: long waves
// are stronger in a field with no magnetisation. The zero mode passes through a
// siteMap, which can split it in two peaks. It is the first layer.
type fourierLayer struct {
	*conditioner
	*scalarField
	nodes []node
	zero  *siteMap

	x             column
	blend, dBlend [spectra][Width]float64 // of the tabulated spectra, and its derivative by the zero mode
	modes         scalars                 // a learner's image in the last forward
}

func newFourierLayer(field *scalarField, l lattice, bl block, b *builder) *fourierLayer {
	f := &fourierLayer{scalarField: field, nodes: l.nodes(), zero: newSiteMap(b.vector, zeroModeKnots, siteRange), modes: make(scalars, len(field.force))}
	m := newMirror(bl.values)
	f.zero.reflect(m, spectrumValues)
	f.conditioner = b.tabulated(bl, m)
	return f
}

// condition sets the blend from the base's zero mode.
func (f *fourierLayer) condition() {
	onsets := [spectra - 1]float64{0.25, 4} // the x² at which each is half on; the base has ⟨x²⟩ = 1
	for s, x := range f.phi.at(0) {
		f.blend[0][s] = 1
		for k, width := range onsets {
			f.blend[k+1][s], f.dBlend[k+1][s] = x*x/(x*x+width)-0.5/(0.5+width), 2*x*width/((x*x+width)*(x*x+width))
		}
	}
}

func (f *fourierLayer) logFactors(mode int, blend *[spectra][Width]float64) (sums [Width]float64) {
	for k := range blend {
		spectrum := f.nodes[mode].of(f.table[k*spectrumNodes:])
		for s, b := range &blend[k] {
			sums[s] += b * spectrum
		}
	}
	return sums
}

// stretch multiplies the other modes by their factors to the power ±1, and pushes the force.
func (f *fourierLayer) stretch(power float64) {
	for mode := 1; mode < len(f.nodes); mode++ {
		phi, factors := f.phi.at(mode), f.logFactors(mode, &f.blend)
		for s, logFactor := range &factors {
			f.logDet.numbers[s] += logFactor
			factors[s] = math.Exp(power * logFactor)
		}
		if f.force != nil {
			force := f.force.at(mode)
			for s, slope := range f.logFactors(mode, &f.dBlend) {
				f.force[s] -= (force[s]*phi[s] + 1) * slope
				force[s] /= factors[s]
			}
		}
		for s, factor := range &factors {
			phi[s] *= factor
		}
	}
}

// onZeroMode applies a pass of the site map to the zero mode of x.
func (f *fourierLayer) onZeroMode(x scalars, pass func(*column)) {
	copy(f.x[:Width], x)
	pass(&f.x)
	copy(x, f.x[:Width])
}

func (f *fourierLayer) forward() {
	f.transformAll()
	f.condition()
	f.stretch(1)
	f.zero.set(f.values.from(spectrumValues))
	f.onZeroMode(f.phi, f.zero.forward)
	if f.gain(&f.zero.slope); f.force != nil {
		f.onZeroMode(f.force, func(bar *column) { f.zero.push(bar, tiles{}) })
		copy(f.modes, f.phi)
	}
	f.transformAll()
}

func (f *fourierLayer) inverse() {
	f.transformAll()
	f.zero.set(f.values.from(spectrumValues))
	f.onZeroMode(f.phi, f.zero.inverse)
	f.gain(&f.zero.slope)
	f.condition()
	f.stretch(-1)
	f.transformAll()
}

// pull finds only the values' gradient, since no layer comes before this one.
func (f *fourierLayer) pull() {
	f.transform(&f.force)
	f.onZeroMode(f.force, func(bar *column) { f.zero.pull(bar, f.dValues.from(spectrumValues)) })
	for mode := 1; mode < len(f.nodes); mode++ {
		n, force, image := f.nodes[mode], f.force.at(mode), f.modes.at(mode)
		for k := range f.blend {
			sum := 0.0
			for s, b := range &f.blend[k] {
				sum += b * force[s] * image[s]
			}
			n.spread(f.dTable[k*spectrumNodes:], sum)
		}
	}
}

// spread adds the cotangent of a value to those of its nodes.
func (n node) spread(dSpectrum []float64, bar float64) {
	dSpectrum[n.below] += (1 - n.next) * bar
	dSpectrum[n.below+1] += n.next * bar
}
