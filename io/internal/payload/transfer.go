package payload

import "io"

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
