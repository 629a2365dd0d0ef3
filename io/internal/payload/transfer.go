package payload

import (
	"io"
	"slices"

	"latflow/fields"
)

// Transfer moves one rank's block to or from a file, without communication.
type Transfer struct {
	Layout
	Checksum Checksum
	Block    fields.Block // must pass BoxVolume
	Threads  int
}

// Workers is the number of goroutines to use: one more than the threads, so
// that links are converted while a system call waits.
func (t *Transfer) Workers() int { return max(t.Threads, 1) + 1 }

// readers is Workers, or one where several would repeat each other's work.
func (t *Transfer) readers(src Source) int {
	if src.Sequential {
		return 1
	}
	return t.Workers()
}

// ChunkBytes is the most that one read or write moves, unless a row is longer:
// enough to hide the system call, and little enough to stay in cache.
const ChunkBytes = 1 << 20

// leastChunkBytes keeps a small block from paying a system call for each row.
const leastChunkBytes = 1 << 16

// rows cuts a block into its rows along x, and those into chunks.
type rows struct {
	*Transfer
	origin, size    []int
	length          int // sites in a row
	count, perChunk int // rows
}

func (t *Transfer) rows() rows {
	r := rows{Transfer: t, length: 1}
	r.origin, r.size = t.Block.Box()
	if len(r.size) > 0 {
		r.length = r.size[0]
	}
	r.count = int(Shape{Size: r.size}.Volume()) / r.length
	// The buffers of all workers hold at most 1/16 of a large block.
	bytes := min(max(r.count*r.rowBytes()/(16*t.Workers()), leastChunkBytes), ChunkBytes)
	r.perChunk = min(max(bytes/r.rowBytes(), 1), r.count)
	return r
}

func (r rows) rowBytes() int { return r.length * r.SiteBytes() }

func (r rows) chunks() int { return (r.count + r.perChunk - 1) / r.perChunk }

// locate sets at to the start of a row, and returns that site's index.
func (r rows) locate(at []int, row int) int64 {
	copy(at, r.origin)
	for i := 1; i < len(at); i++ {
		at[i] += row % r.size[i]
		row /= r.size[i]
	}
	return Index(at, r.Size)
}

// runs calls do for each stretch of a chunk's rows that is contiguous in the file.
func (r rows) runs(chunk int, at []int, do func(first, count int, site int64) error) error {
	end := min((chunk+1)*r.perChunk, r.count)
	for first := chunk * r.perChunk; first < end; {
		site, count := r.locate(at, first), 1
		for first+count < end && r.locate(at, first+count) == site+int64(count*r.length) {
			count++
		}
		if err := do(first, count, site); err != nil {
			return err
		}
		first += count
	}
	return nil
}

// Write stores the block in the common order.
func (t *Transfer) Write(dst io.WriterAt) (Tally, error) {
	r := t.rows()
	return t.Run(t.Workers(), r.chunks(), func(w *Worker) func(int) error {
		at, row := make([]int, len(t.Size)), make([]float64, r.length*t.SiteReals())
		buf := make([]byte, r.perChunk*r.rowBytes())
		write := func(first, count int, site int64) error {
			data := buf[:count*r.rowBytes()]
			for i := range count {
				r.locate(at, first+i)
				if err := w.Fetch(at, row); err != nil {
					return err
				}
				if err := w.encode(data[i*r.rowBytes():], row); err != nil {
					return err
				}
			}
			w.Sum(data, site)
			_, err := dst.WriteAt(data, t.Offset+site*int64(t.SiteBytes()))
			return err
		}
		return func(chunk int) error { return r.runs(chunk, at, write) }
	})
}

// Read fills the block from sites in the common order.
func (t *Transfer) Read(src Source) (Tally, error) {
	r := t.rows()
	return t.Run(t.readers(src), r.chunks(), func(w *Worker) func(int) error {
		at, row := make([]int, len(t.Size)), make([]float64, r.length*t.SiteReals())
		buf, file := make([]byte, r.perChunk*r.rowBytes()), src.NewReader()
		read := func(first, count int, site int64) error {
			data := buf[:count*r.rowBytes()]
			if err := ReadFull(file, data, t.Offset+site*int64(t.SiteBytes())); err != nil {
				return err
			}
			w.Sum(data, site)
			for i := range count {
				r.locate(at, first+i)
				w.Decode(row, data[i*r.rowBytes():])
				w.Deliver(at, row)
			}
			return nil
		}
		return func(chunk int) error { return r.runs(chunk, at, read) }
	})
}

func (l Layout) directions() int {
	if l.N == 0 {
		return 1
	}
	return l.Links()
}

// A Box is a part of an array as it is stored. Its origin and size are given for x to t, and then for the direction.
type Box struct {
	Origin, Size []int
	Stored       []byte // the elements, in the file's order
	order        []int
	element      int // bytes
}

// Gather fills a box from an array with the layout's Axes. It only reads forwards.
func (l Layout) Gather(r io.ReaderAt, b *Box) error {
	b.order, b.element = l.Axes.Order, l.SiteBytes()/l.directions()
	bytes := int(Shape{Size: b.Size}.Volume()) * b.element
	b.Stored = slices.Grow(b.Stored[:0], bytes)[:bytes]
	whole := append(slices.Clone(l.Size), l.directions())
	// A run reaches over the fastest axes that the box holds whole, and along the next.
	run := 1
	for _, axis := range slices.Backward(b.order) {
		if run *= b.Size[axis]; b.Size[axis] < whole[axis] {
			break
		}
	}
	for first := 0; first*b.element < bytes; first += run {
		index, stride, rest := int64(0), int64(1), first
		for _, axis := range slices.Backward(b.order) {
			index += stride * int64(b.Origin[axis]+rest%b.Size[axis])
			stride, rest = stride*int64(whole[axis]), rest/b.Size[axis]
		}
		if err := ReadFull(r, b.Stored[first*b.element:][:run*b.element], l.Offset+index*int64(b.element)); err != nil {
			return err
		}
	}
	return nil
}

// at returns the bytes of one element.
func (b *Box) at(coordinates []int) []byte {
	index := 0
	for _, axis := range b.order {
		index = index*b.Size[axis] + coordinates[axis] - b.Origin[axis]
	}
	return b.Stored[index*b.element:][:b.element]
}

// ReadArray fills the block from an array with any Axes. A task is one slice along the lattice's slowest axis.
func (t *Transfer) ReadArray(src Source) (Tally, error) {
	if t.Axes.Order == nil {
		return t.Read(src)
	}
	origin, size := t.Block.Box()
	dims, slowest, parts := len(size), t.Axes.Order[0], 1
	if slowest == dims { // each direction has a reader, so that none goes back
		slowest, parts = t.Axes.Order[1], t.directions()
	}
	workers := max(min(t.readers(src), size[slowest]/8), 1) // their slices hold an eighth of a large block
	return t.Run(workers, size[slowest], func(w *Worker) func(int) error {
		boxes, files := make([]Box, parts), make([]io.ReaderAt, parts)
		for p := range boxes {
			boxes[p] = Box{Origin: append(slices.Clone(origin), p), Size: append(slices.Clone(size), t.directions()/parts)}
			boxes[p].Size[slowest], files[p] = 1, src.NewReader()
		}
		return func(slice int) error {
			for p := range boxes {
				boxes[p].Origin[slowest] = origin[slowest] + slice
				if err := t.Gather(files[p], &boxes[p]); err != nil {
					return err
				}
			}
			w.deliverBoxes(boxes)
			return nil
		}
	})
}

// deliverBoxes takes one box with all directions, or one for each.
func (w *Worker) deliverBoxes(boxes []Box) {
	t, dims := w.t, len(w.t.Size)
	origin, size, directions := boxes[0].Origin, boxes[0].Size, t.directions()
	at, row, reals := make([]int, dims+1), make([]float64, size[0]*t.SiteReals()), t.SiteReals()/directions
	for r := range int(Shape{Size: size[1:dims]}.Volume()) {
		for axis := 1; axis < dims; axis++ {
			at[axis], r = origin[axis]+r%size[axis], r/size[axis]
		}
		for i := range size[0] * directions {
			if at[0], at[dims] = origin[0]+i/directions, i%directions; t.TimeFirst {
				at[dims] = (at[dims] + 1) % directions
			}
			w.Decode(row[i*reals:][:reals], boxes[at[dims]%len(boxes)].at(at))
		}
		at[0] = origin[0]
		w.Deliver(at[:dims], row)
	}
}
