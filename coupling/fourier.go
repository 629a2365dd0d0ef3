package coupling

import "math"

const (
	spectrumNodes  = 16 // in |p̂|
	spectra        = 3  // one that always counts, and those that set in as the zero mode grows
	spectrumValues = spectra * spectrumNodes
	zeroModeKnots  = 12
)

// A fourierLayer multiplies each momentum mode by a factor whose logarithm is
// piecewise linear in |p̂|, and depends on the size of the zero mode: long waves
// are stronger in a field with no magnetisation. The zero mode passes through a
// siteMap, which can split it in two peaks.
type fourierLayer struct {
	*conditioner
	lattice lattice
	hartley [][]float64 // by direction: (cos + sin)(2πj/L)/√L
	node    []float64   // by mode: |p̂| in units of the nodes' spacing
	zero    *siteMap

	blend, dBlend [spectra]float64 // of the tabulated spectra, and its derivative by the zero mode
	modes, line   []float64        // modes is the last forward's image
}

func newFourierLayer(l lattice, bl block, b *builder) *fourierLayer {
	f := &fourierLayer{lattice: l, node: make([]float64, l.volume()), zero: newSiteMap(zeroModeKnots)}
	f.modes, f.line = make([]float64, l.volume()), make([]float64, l.volume())
	m := newMirror(bl.values)
	f.zero.reflect(m, spectrumValues)
	f.conditioner = b.table(bl, m)
	for mu, extent := range l {
		cas := make([]float64, extent)
		for j := range cas {
			sin, cos := math.Sincos(2 * math.Pi * float64(j) / float64(extent))
			cas[j] = (cos + sin) / math.Sqrt(float64(extent))
		}
		f.hartley = append(f.hartley, cas)
		for mode := range f.node {
			sin := math.Sin(math.Pi * float64(l.coordinate(mode, mu)) / float64(extent))
			f.node[mode] += sin * sin / float64(len(l))
		}
	}
	for mode, square := range f.node {
		f.node[mode] = math.Sqrt(square) * (spectrumNodes - 1)
	}
	return f
}

// transform is its own inverse. It diagonalises whatever is even in each p_μ.
func (f *fourierLayer) transform(x []float64) {
	for mu, cas := range f.hartley {
		extent, stride := len(cas), f.lattice.stride(mu)
		for start := 0; start < len(x); start += extent * stride {
			for first := start; first < start+stride; first++ {
				line := f.line[:extent]
				for j := range line {
					line[j] = x[first+j*stride]
				}
				for k := range line {
					sum, jk := 0.0, 0
					for _, value := range line {
						sum += cas[jk] * value
						if jk += k; jk >= extent {
							jk -= extent
						}
					}
					x[first+k*stride] = sum
				}
			}
		}
	}
}

// between returns the node below a mode, and the weight of the next.
func (f *fourierLayer) between(mode int) (int, float64) {
	below := min(spectrumNodes-2, int(f.node[mode]))
	return below, f.node[mode] - float64(below)
}

// condition sets the blend from the base's zero mode.
func (f *fourierLayer) condition(x float64) {
	f.blend[0] = 1
	onsets := [spectra - 1]float64{0.25, 4} // the x² at which each is half on; the base has ⟨x²⟩ = 1
	for k, width := range onsets {
		f.blend[k+1], f.dBlend[k+1] = x*x/(x*x+width)-0.5/(0.5+width), 2*x*width/((x*x+width)*(x*x+width))
	}
}

func (f *fourierLayer) logFactor(mode int, blend *[spectra]float64) (sum float64) {
	i, w := f.between(mode)
	for k, b := range blend {
		sum += b * ((1-w)*f.values[k*spectrumNodes+i] + w*f.values[k*spectrumNodes+i+1])
	}
	return sum
}

// apply maps phi and pushes the force, if there is one.
func (f *fourierLayer) apply(phi, force []float64) float64 {
	f.transform(phi)
	if force != nil {
		f.transform(force)
	}
	f.condition(phi[0])
	phi[0] = f.zero.forward(phi[0], f.values[spectrumValues:])
	logDet := math.Log(f.zero.slope)
	for mode := 1; mode < len(phi); mode++ {
		logFactor := f.logFactor(mode, &f.blend)
		factor := math.Exp(logFactor)
		logDet += logFactor
		if force != nil {
			force[0] -= (force[mode]*phi[mode] + 1) * f.logFactor(mode, &f.dBlend)
			force[mode] /= factor
		}
		phi[mode] *= factor
	}
	copy(f.modes, phi)
	f.transform(phi)
	if force != nil {
		force[0] = f.zero.push(force[0], nil)
		f.transform(force)
	}
	return logDet
}

func (f *fourierLayer) undo(phi []float64) float64 {
	f.transform(phi)
	phi[0] = f.zero.inverse(phi[0], f.values[spectrumValues:])
	f.condition(phi[0])
	logDet := math.Log(f.zero.slope)
	for mode := 1; mode < len(phi); mode++ {
		logFactor := f.logFactor(mode, &f.blend)
		logDet += logFactor
		phi[mode] *= math.Exp(-logFactor)
	}
	f.transform(phi)
	return logDet
}

// pull finds only the values' gradient, since no layer comes before this one.
func (f *fourierLayer) pull(force []float64) {
	f.transform(force)
	f.zero.pull(force[0], f.dValues[spectrumValues:])
	for mode := 1; mode < len(force); mode++ {
		i, w := f.between(mode)
		for k, b := range f.blend {
			f.dValues[k*spectrumNodes+i] += (1 - w) * b * force[mode] * f.modes[mode]
			f.dValues[k*spectrumNodes+i+1] += w * b * force[mode] * f.modes[mode]
		}
	}
}
