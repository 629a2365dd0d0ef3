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
	if src.Sequential() {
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
