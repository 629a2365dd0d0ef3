package openqcd

import (
	"cmp"
	"io"
	"slices"

	"latflow/io/internal/payload"
)

// Read fills a block from its own records and those just above its faces.
func Read(t *payload.Transfer, src payload.Source) (payload.Tally, error) {
	origin, size := t.Block.Box()
	tasks, width, workers := slabs(origin, size, t.Workers())
	if src.Sequential {
		// Whole time slices come in the file's order.
		tasks, width, workers = []slab{{origin[xAxis], size[xAxis], origin[tAxis], size[tAxis]}}, size[xAxis], 1
	}
	return t.Run(workers, len(tasks), func(w *payload.Worker) func(int) error {
		r := reader{Transfer: t, worker: w, file: src.NewReader(), origin: origin, size: size}
		r.ny = min(size[yAxis]+1, t.Size[yAxis])
		r.nz = min((origin[zAxis]+size[zAxis])/2-origin[zAxis]/2+1, t.Size[zAxis]/2)
		r.now = make([]byte, (width+1)*r.ny*r.nz*2*t.SiteBytes())
		r.next = make([]byte, len(r.now))
		r.row = make([]float64, width*t.SiteReals())
		return func(task int) error { return r.read(tasks[task]) }
	})
}

// reader holds the records of two time slices of a slab. Along each axis they
// reach one site further than the slab, unless that is its own first.
type reader struct {
	*payload.Transfer
	worker       *payload.Worker
	file         io.ReaderAt
	origin, size []int

	nx, ny, nz int // records held along each axis
	now, next  []byte
	row        []float64
}

// span is a run of records, by their numbers in a time slice and in memory.
type span struct {
	file          int64
	memory, count int
}

func (r *reader) spans(s slab) []span {
	var spans []span
	for i := range r.nx * r.ny * r.nz {
		x := (s.x + i/(r.ny*r.nz)) % r.Size[xAxis]
		y := (r.origin[yAxis] + i/r.nz%r.ny) % r.Size[yAxis]
		z := (r.origin[zAxis] + 2*(i%r.nz)) % r.Size[zAxis]
		n := record(r.Size, x, y, z, 0)
		if last := len(spans) - 1; last >= 0 && spans[last].file+int64(spans[last].count) == n {
			spans[last].count++
		} else {
			spans = append(spans, span{n, i, 1})
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.file, b.file) })
	return spans
}

func (r *reader) read(s slab) error {
	r.nx = min(s.nx+1, r.Size[xAxis])
	spans, recordBytes := r.spans(s), 2*r.SiteBytes()
	for t := s.t; t <= s.t+s.nt; t++ {
		r.now, r.next = r.next, r.now
		first := record(r.Size, 0, 0, 0, t%r.Size[tAxis])
		for _, p := range spans {
			data := r.next[p.memory*recordBytes:][:p.count*recordBytes]
			if err := payload.ReadFull(r.file, data, r.Offset+(first+p.file)*int64(recordBytes)); err != nil {
				return err
			}
		}
		if t > s.t {
			r.deliver(s, t-1)
		}
	}
	return nil
}

// deliver gives the block the slab's links at time t.
func (r *reader) deliver(s slab, t int) {
	reals := r.SiteReals() / 4 // of a link
	at, row := []int{s.x, 0, 0, t}, r.row[:s.nx*4*reals]
	plane, z0 := r.ny*r.nz, r.origin[zAxis]
	for j := range r.size[yAxis] {
		for z := z0; z < z0+r.size[zAxis]; z++ {
			at[yAxis], at[zAxis] = r.origin[yAxis]+j, z
			// The records of this row, and of the rows above it, within a plane.
			k := z/2 - z0/2
			here, upY, upZ := j*r.nz+k%r.nz, (j+1)%r.ny*r.nz+k%r.nz, j*r.nz+((z+1)/2-z0/2)%r.nz
			for i := range s.nx {
				get := func(mu int, slice []byte, n, slot int) {
					r.Get(row[(4*i+mu)*reals:][:reals], slice[(8*n+slot)*8*reals:])
				}
				if (s.x+i+at[yAxis]+z+t)%2 == 1 {
					for mu := range 4 {
						get(mu, r.now, i*plane+here, slot(mu))
					}
					continue
				}
				get(xAxis, r.now, (i+1)%r.nx*plane+here, slot(xAxis)+1)
				get(yAxis, r.now, i*plane+upY, slot(yAxis)+1)
				get(zAxis, r.now, i*plane+upZ, slot(zAxis)+1)
				get(tAxis, r.next, i*plane+here, slot(tAxis)+1)
			}
			r.worker.Deliver(at, row)
		}
	}
}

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
