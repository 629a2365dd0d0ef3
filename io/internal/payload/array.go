package payload

import (
	"io"
	"slices"
)

// directions is the length of the axis of directions.
func (l Layout) directions() int {
	if l.N == 0 {
		return 1
	}
	return l.Links()
}

// A Box is a part of an array as it is stored. Its origin and size are given for x to t, and then for the direction.
type Box struct {
	Origin, Size []int
	order        []int
	element      int // bytes
	data         []byte
}

// Gather fills a box from an array with the layout's Axes. It only reads forwards.
func (l Layout) Gather(r io.ReaderAt, b *Box) error {
	b.order, b.element = l.Axes.Order, l.SiteBytes()/l.directions()
	bytes := int(Shape{Size: b.Size}.Volume()) * b.element
	b.data = slices.Grow(b.data[:0], bytes)[:bytes]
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
		if err := ReadFull(r, b.data[first*b.element:][:run*b.element], l.Offset+index*int64(b.element)); err != nil {
			return err
		}
	}
	return nil
}

// Stored returns the elements of the box in the file's order.
func (b *Box) Stored() []byte { return b.data }

// at returns the bytes of one element.
func (b *Box) at(coordinates []int) []byte {
	index := 0
	for _, axis := range b.order {
		index = index*b.Size[axis] + coordinates[axis] - b.Origin[axis]
	}
	return b.data[index*b.element:][:b.element]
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
