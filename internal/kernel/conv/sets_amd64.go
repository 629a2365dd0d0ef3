package conv

func kernelsNamed(name string) Kernels[float32] {
	switch name {
	case "avx512":
		return assembly{[]block{{Width, multiplyAVX512, outerAVX512}, {2 * Width, multiplyWideAVX512, outerWideAVX512}},
			combine2AVX512, combine4AVX512, activateAVX512, slopeAVX512}.kernels()
	case "avx2":
		return assembly{[]block{{Width, multiplyAVX2, outerAVX2}}, combine2AVX2, combine4AVX2, activateAVX2, slopeAVX2}.kernels()
	}
	return Go[float32]()
}

// A block is the generated products that work on so many columns.
type block struct {
	columns  int
	multiply func(c, a, b *float32, cRows, aRows *int32, blocks, depth, cBytes, aBytes, bBytes int)
	outer    func(c, a, b *float32, aRows *int32, rows, cBytes, aBytes, bBytes int)
}

type assembly struct {
	blocks             []block // one Width, two, ...
	combine2, combine4 func(c, a *float32, terms *int32, rows, aBytes int)
	activate           func(x *float32, groups int)
	slope              func(d, y *float32, groups int)
}

// widest returns the block to take when so many columns are left.
func (s *assembly) widest(columns int) *block { return &s.blocks[min(columns/Width, len(s.blocks))-1] }

func (s assembly) kernels() Kernels[float32] {
	return Kernels[float32]{
		Multiply: func(c, a, b Matrix[float32], cRows, aRows []int32, depth int) {
			for j := 0; j < c.Stride; j += s.widest(c.Stride - j).columns {
				s.widest(c.Stride-j).multiply(&c.Data[j], &a.Data[0], &b.Data[j], &cRows[0], &aRows[0],
					len(cRows)/Block, depth, 4*c.Stride, 4*a.Stride, 4*b.Stride)
			}
		},
		Outer: func(c, a, b Matrix[float32], aRows []int32, depth int) {
			for j := 0; j < c.Stride; j += s.widest(c.Stride - j).columns {
				for k := 0; k < depth; k += outerRows {
					s.widest(c.Stride-j).outer(&c.Data[k*c.Stride+j], &a.Data[k], &b.Data[j], &aRows[0],
						len(aRows), 4*c.Stride, 4*a.Stride, 4*b.Stride)
				}
			}
		},
		Combine: func(c, a Matrix[float32], terms []Term, count int) {
			combine := s.combine2
			if count == 4 {
				combine = s.combine4
			}
			combine(&c.Data[0], &a.Data[0], &terms[0].Row, len(terms)/count, 4*a.Stride)
		},
		Activate: func(x []float32) { s.activate(&x[0], len(x)/Width) },
		Slope:    func(d, y []float32) { s.slope(&d[0], &y[0], len(y)/Width) },
		Products: &Products{productAVX2, adjointProductAVX2, productAdjointAVX2},
	}
}
