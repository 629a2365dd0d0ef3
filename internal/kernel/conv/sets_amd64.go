package conv

import (
	"unsafe"

	"latflow/internal/kernel"
)

func kernelsFor(set *kernel.Set) Kernels[float32] {
	switch set.Name {
	case "avx512":
		return assembly{[]convolver{{8, convolve8AVX512}, {2, convolve2AVX512}},
			outerAVX512, combine2AVX512, combine4AVX512, activateAVX512, slopeAVX512, widenAVX512, narrowAVX512}.kernels(set)
	case "avx2":
		return assembly{[]convolver{{6, convolve6AVX2}, {2, convolve2AVX2}},
			outerAVX2, combine2AVX2, combine4AVX2, activateAVX2, slopeAVX2, widenAVX2, narrowAVX2}.kernels(set)
	}
	return Go[float32](set)
}

// A convolver makes groups of so many channels.
type convolver struct {
	channels int
	run      func(c, a, weights, bias *float32, to, from, slots *int32, rows, groups, taps, depth, cBytes, aBytes, weightBytes, slotBytes int, apart bool)
}

type assembly struct {
	convolvers         []convolver // the widest first
	outer              func(c, a, b *float32, pairs *int32, count, groups, cBytes, aBytes, bBytes int)
	combine2, combine4 func(c, a *float32, terms *int32, rows, aBytes int)
	activate           func(x *float32, groups int)
	slope              func(d, y *float32, groups int)
	widen              func(to *float64, from *float32, terms *int32, count, tileBytes int)
	narrow             func(to *float32, from *float64, terms *int32, count, tileBytes int)
}

func (s assembly) kernels(set *kernel.Set) Kernels[float32] {
	return Kernels[float32]{
		Tiles: set,
		Convolve: func(c, a Matrix[float32], w Weights[float32], bias []float32, p *Product) {
			j, weightBytes := 0, 4*Pad(w.Out)
			for _, v := range s.convolvers {
				if groups := (w.Out + w.Out%2 - j) / v.channels; groups > 0 {
					v.run(&c.Data[j*Width], &a.Data[0], &w.Data[j], &bias[j], &p.To[0], unsafe.SliceData(p.From), unsafe.SliceData(p.Slots),
						len(p.To), groups, len(p.Slots), w.In, 4*c.Stride, 4*a.Stride, weightBytes, Pad(w.In)*weightBytes, p.Apart)
					j += groups * v.channels
				}
			}
		},
		Outer: func(w Weights[float32], slot int, a, b Matrix[float32], pairs []Pair) {
			for c, k := w.Slot(slot), 0; k < w.In; k += outerBlock {
				s.outer(&c.From(k)[0], &a.Data[k*Width], &b.Data[0], &pairs[0].To, len(pairs), c.Stride/outerBlock, 4*c.Stride, 4*a.Stride, 4*b.Stride)
			}
		},
		Combine: func(c, a Matrix[float32], terms []Term, count int) {
			combine := s.combine2
			if count == 4 {
				combine = s.combine4
			}
			combine(&c.Data[0], &a.Data[0], &terms[0].Index, len(terms)/count, 4*a.Stride)
		},
		Activate: func(x []float32) { s.activate(&x[0], len(x)/Width) },
		Slope:    func(d, y []float32) { s.slope(&d[0], &y[0], len(y)/Width) },
		Widen: func(to []float64, from []float32, terms []Term) {
			s.widen(&to[0], &from[0], &terms[0].Index, len(terms)/2, 8*set.Lanes*len(to)/Width)
		},
		Narrow: func(to []float32, from []float64, terms []Term) {
			s.narrow(&to[0], &from[0], &terms[0].Index, len(terms)/2, 8*set.Lanes*len(from)/Width)
		},
	}
}
