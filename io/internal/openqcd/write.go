package openqcd

import (
	"io"

	"latflow/io/internal/payload"
)

// Write stores the links of a block, and no others: in the block's own
// records and, link by link, in those just above its faces.
func Write(t *payload.Transfer, dst io.WriterAt) (payload.Tally, error) {
	origin, size := t.Block.Box()
	var reach [4]int // how many sites along each axis have records with our links
	for mu := range reach {
		reach[mu] = min(size[mu]+1, t.Size[mu])
	}
	tasks, width, workers := slabs(origin, reach[:], t.Workers())
	rows := size[yAxis] * size[zAxis]
	return t.Run(workers, len(tasks), func(worker *payload.Worker) func(int) error {
		w := writer{Transfer: t, worker: worker, dst: dst, origin: origin, size: size, reach: reach}
		w.stride = (width + 1) * siteReals
		w.now, w.before = make([]float64, rows*w.stride), make([]float64, rows*w.stride)
		w.run = make([]byte, 0, min(rows*width*recordBytes/2+recordBytes, payload.ChunkBytes))
		return func(task int) error { return w.write(tasks[task]) }
	})
}

// writer holds the links of two time slices of a slab, by rows along x. A row
// starts one site below the slab.
type writer struct {
	*payload.Transfer
	worker       *payload.Worker
	dst          io.WriterAt
	origin, size []int
	reach        [4]int

	now, before []float64
	stride      int // reals in a row

	run    []byte // links that are adjacent in the file
	offset int64  // of run
	err    error
}

// local returns how far a coordinate, taken periodically, lies above the
// block's origin, and whether that is inside the block.
func (w *writer) local(mu, coordinate int) (int, bool) {
	i := (coordinate - w.origin[mu] + w.Size[mu]) % w.Size[mu]
	return i, i < w.size[mu]
}

func (w *writer) write(s slab) error {
	for t := s.t - 1; t < s.t+s.nt && w.err == nil; t++ {
		w.now, w.before = w.before, w.now
		if err := w.fetch(s, t); err != nil {
			return err
		}
		for i := 0; t >= s.t && i < s.nx; i++ {
			w.plane(i+1, s.x+i, t)
		}
	}
	w.flush()
	return w.err
}

// fetch fills w.now with what the block has of the slab's rows at time t.
func (w *writer) fetch(s slab, t int) error {
	dt, inside := w.local(tAxis, t)
	if !inside {
		return nil
	}
	first, last := max(s.x-1, w.origin[xAxis]), min(s.x+s.nx, w.origin[xAxis]+w.size[xAxis])
	wraps := s.x == 0 && w.size[xAxis] == w.Size[xAxis]
	at := []int{0, 0, 0, w.origin[tAxis] + dt}
	for r := range w.size[yAxis] * w.size[zAxis] {
		at[xAxis], at[yAxis], at[zAxis] = first, w.origin[yAxis]+r/w.size[zAxis], w.origin[zAxis]+r%w.size[zAxis]
		row := w.now[r*w.stride:]
		err := w.worker.Fetch(at, row[(first-s.x+1)*siteReals:(last-s.x+1)*siteReals])
		if wraps && err == nil {
			at[xAxis] = w.Size[xAxis] - 1
			err = w.worker.Fetch(at, row[:siteReals])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// plane stores our links in the records at x and t. In the rows, x is site i.
func (w *writer) plane(i, x, t int) {
	_, inT := w.local(tAxis, t)
	_, belowT := w.local(tAxis, t-1)
	_, inX := w.local(xAxis, x)
	_, belowX := w.local(xAxis, x-1)
	for y := w.origin[yAxis]; y < w.origin[yAxis]+w.reach[yAxis]; y++ {
		j, inY := w.local(yAxis, y)
		jBelow, belowY := w.local(yAxis, y-1)
		line := record(w.Size, x%w.Size[xAxis], y%w.Size[yAxis], 0, t%w.Size[tAxis])
		firstOdd := w.origin[zAxis] + (x+y+w.origin[zAxis]+t+1)%2
		for z := firstOdd; z < w.origin[zAxis]+w.reach[zAxis]; z += 2 {
			k, inZ := w.local(zAxis, z)
			kBelow, belowZ := w.local(zAxis, z-1)
			offset := w.Offset + (line+int64(z%w.Size[zAxis]/2))*recordBytes
			put := func(ours bool, slice []float64, mu, i, j, k int) {
				if ours {
					w.put(offset, slice[(j*w.size[zAxis]+k)*w.stride+i*siteReals+mu*linkReals:][:linkReals])
				}
				offset += linkBytes
			}
			in := inT && inX && inY && inZ
			put(in, w.now, tAxis, i, j, k)
			put(belowT && inX && inY && inZ, w.before, tAxis, i, j, k)
			put(in, w.now, xAxis, i, j, k)
			put(inT && belowX && inY && inZ, w.now, xAxis, i-1, j, k)
			put(in, w.now, yAxis, i, j, k)
			put(inT && inX && belowY && inZ, w.now, yAxis, i, jBelow, k)
			put(in, w.now, zAxis, i, j, k)
			put(inT && inX && inY && belowZ, w.now, zAxis, i, j, kBelow)
		}
	}
}

func (w *writer) put(offset int64, link []float64) {
	if offset != w.offset+int64(len(w.run)) || len(w.run)+linkBytes > cap(w.run) {
		w.flush()
		w.offset = offset
	}
	n := len(w.run)
	w.run = w.run[:n+linkBytes]
	w.Put(w.run[n:], link)
}

func (w *writer) flush() {
	if len(w.run) > 0 && w.err == nil {
		_, w.err = w.dst.WriteAt(w.run, w.offset)
	}
	w.run = w.run[:0]
}
