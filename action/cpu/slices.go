package cpu

import (
	"latflow/action"
	"latflow/decomp"
	"latflow/fields"
	"latflow/internal/kernel"
)

// SliceSums returns the sum of a real field over each time slice. The next call overwrites it.
func (b *Backend) SliceSums(scalar action.Field) []float64 {
	f, l, time := b.use(scalar), b.layout, b.layout.Dims-1
	w, extent := b.workers[0], l.Size[time]
	if b.slices == nil {
		w.reserve(extent)
		b.slices = w.accumulator(0, &w.from)
	}
	w.mask.Offsets = nil
	rows, limbs := l.Cell, w.pending[:fields.Limbs*l.Lanes]
	rows[0], rows[time] = 1, 1
	for t := range l.Cell[time] {
		for row := range decomp.Volume(rows) {
			site := decomp.Site(row, rows)
			for site[time] = t; site[0] < l.Cell[0]; site[0] += kernel.MaxRun {
				w.from = kernel.Operand{Base: start(f.Data[0][l.Tile(site)*l.Lanes:]), Offsets: w.dense[fields.Real]}
				b.slices.kernel(&b.slices.op, min(kernel.MaxRun, l.Cell[0]-site[0]))
				// The lanes lie at different times, so they part here.
				for lane := range l.Samples * l.NumCells() {
					sum := &w.sums[(w.corners[lane][time]+t)*l.Samples+lane/l.NumCells()]
					for limb := range fields.Limbs {
						sum.AddLimb(limb, limbs[limb*l.Lanes+lane])
					}
				}
				clear(limbs)
			}
		}
	}
	return b.reduce(b.workers[:1], extent)
}
