package coupling

import (
	"latflow/internal/kernel"
	"latflow/internal/kernel/conv"
	"latflow/internal/lie"
)

// Width is the number of samples that a flow moves at once.
const Width = conv.Width

// A row is one quantity, such as a link, of all Width samples. Kernels take a bundle of up to so many rows,
// which pays for their calls and stays in the first cache.
const bundleRows = 4

// A column has one number for each row of a bundle and each sample.
type column = [bundleRows * Width]float64

// Tiles are some rows, in the layout of package kernel.
type tiles struct {
	numbers      []float64
	offsets      *int64
	reals, lanes int
}

// from leaves out the first reals of each tile.
func (t tiles) from(first int) tiles {
	if t.numbers != nil {
		t.numbers = t.numbers[first*t.lanes:]
	}
	return t
}

// rows are count rows, from the first on.
func (t tiles) rows(first, count int) tiles {
	t.numbers = t.numbers[first*t.reals*Width:][:count*t.reals*Width]
	return t
}

// picked are the rows of a table that vector.pick made.
func (t tiles) picked(offsets *int64) tiles {
	t.offsets = offsets
	return t
}

// each calls visit with the numbers of one sample in order, by row and then real.
func (t tiles) each(sample int, visit func(i int, x *float64)) {
	i := 0
	for start := sample/t.lanes*t.reals*t.lanes + sample%t.lanes; start < len(t.numbers); start += t.reals * Width {
		for r := range t.reals {
			visit(i, &t.numbers[start+r*t.lanes])
			i++
		}
	}
}

func (t tiles) read(sample int, to []float64) {
	t.each(sample, func(i int, x *float64) { to[i] = *x })
}

func (t tiles) write(sample int, from []float64) {
	t.each(sample, func(i int, x *float64) { *x = from[i] })
}

// fill gives every sample the same numbers.
func (t tiles) fill(from []float64) {
	for sample := range Width {
		t.write(sample, from)
	}
}

// weigh multiplies each sample by its weight.
func (t tiles) weigh(weights [Width]float64) {
	for sample, weight := range weights {
		if weight != 1 {
			t.each(sample, func(_ int, x *float64) { *x *= weight })
		}
	}
}

// A vector runs the kernels of one goroutine on a bundle. Its matrices are those of U(N), with all their rows.
type vector struct {
	*kernel.Unit
	count int // numbers in a column of the bundle

	op          kernel.Op
	args        [len(kernel.Op{}.Arg)]kernel.Operand
	tables      map[int]*int64 // of consecutive rows, by their reals
	inLine      *int64         // that of a column
	addLog      kernel.Kernel
	assign, add kernel.Kernel // of one real

	logDet    tiles // a sum for each sample
	zero, one column
}

func newVector(set *kernel.Set, n int) *vector {
	v := &vector{Unit: kernel.NewUnit(set, lie.Group{N: max(1, n)}), count: Width, tables: map[int]*int64{}, inLine: kernel.Strided(8 * set.Lanes)}
	v.addLog, v.assign, v.add, v.logDet = v.AddLog(), v.Copy(1), v.Combine(1, 1, true), v.newShared(1)
	for i := range v.one {
		v.one[i] = 1
	}
	return v
}

// take sets the number of rows in the bundle.
func (v *vector) take(rows int) { v.count = rows * Width }

// run applies a kernel. The columns of a slice lie a stride apart.
func (v *vector) run(k kernel.Kernel, args ...tiles) {
	for i := range args {
		v.args[i] = kernel.Over(args[i].numbers, args[i].offsets)
		v.op.Arg[i], v.op.Stride[i] = &v.args[i], 8*len(v.one)
	}
	k(&v.op, v.count/v.Lanes)
}

// runTimes is run with the constant K0.
func (v *vector) runTimes(factor float64, k kernel.Kernel, args ...tiles) {
	v.op.K[0] = factor
	v.run(k, args...)
}

// of makes an argument of a column.
func (v *vector) of(c *column) tiles { return tiles{c[:], v.inLine, 1, v.Lanes} }

func (v *vector) newTiles(reals, rows int) tiles {
	if v.tables[reals] == nil {
		v.tables[reals] = kernel.Strided(8 * reals * v.Lanes)
	}
	return tiles{kernel.Aligned(rows * reals * Width), v.tables[reals], reals, v.Lanes}
}

// newShared is one row, which stands for every row of a bundle.
func (v *vector) newShared(reals int) tiles {
	return v.newTiles(reals, 1).picked(v.pick(reals, make([]int, bundleRows), 0))
}

// pick makes a table for some rows of tiles with so many reals, from a real on.
func (v *vector) pick(reals int, rows []int, first int) *int64 {
	offsets := make([]int64, 0, len(rows)*Width/v.Lanes)
	for _, row := range rows {
		for sample := 0; sample < Width; sample += v.Lanes {
			offsets = append(offsets, int64(8*((row*Width+sample)*reals+first*v.Lanes)))
		}
	}
	return &offsets[0]
}

// gain adds the logarithm of a column to the log det.
func (v *vector) gain(det *column) { v.run(v.addLog, v.logDet, v.of(det)) }

// mean sets to the mean of some columns.
func (v *vector) mean(to *column, of []column) {
	*to = of[0]
	for i := range of[1:] {
		for s, x := range of[i+1][:v.count] {
			to[s] += x
		}
	}
	for s := range to[:v.count] {
		to[s] *= 1 / float64(len(of))
	}
}

// shift adds a multiple of one column to each of some others.
func (v *vector) shift(all []column, factor float64, by *column) {
	for i := range all {
		v.runTimes(factor, v.add, v.of(&all[i]), v.of(by))
	}
}
