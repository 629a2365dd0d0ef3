package payload

import (
	"cmp"
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"sync"
	"sync/atomic"

	"latflow/internal/lie"
)

// Worker is one goroutine's share of a transfer.
type Worker struct {
	t     *Transfer
	m     matrices
	tally Tally
}

// Run does tasks 0 to tasks-1 on at most the given number of goroutines, and
// stops at the first error. Each goroutine calls start once, to make its
// buffers and the function that does a task. A single one keeps the order.
func (t *Transfer) Run(workers, tasks int, start func(*Worker) func(task int) error) (Tally, error) {
	var (
		group sync.WaitGroup
		next  atomic.Int64
		mu    sync.Mutex
		total Tally
		first error
	)
	take := func() int { return int(next.Add(1)) - 1 }
	for range min(workers, tasks) {
		group.Go(func() {
			w := &Worker{t: t, m: newMatrices(t.N)}
			do := start(w)
			var err error
			for task := take(); task < tasks && err == nil; task = take() {
				err = do(task)
			}
			next.Store(int64(tasks))
			mu.Lock()
			defer mu.Unlock()
			total.merge(w.tally, t.Checksum)
			first = cmp.Or(first, err)
		})
	}
	group.Wait()
	return total, first
}

// Sum adds whole stored sites, from number `site` of the file, to the checksum.
func (w *Worker) Sum(data []byte, site int64) {
	if c := w.t.Checksum; c.Of != nil {
		w.tally.Sum = c.Combine(w.tally.Sum, c.Of(&w.t.Layout, data, site))
	}
}

// Fetch fills row from the block, and refuses numbers that no reader would accept.
func (w *Worker) Fetch(at []int, row []float64) error {
	w.t.Block.ReadRow(at, row)
	if !w.t.storable(row) {
		return NotFinite(w.firstNotFinite(at, row), w.t.Size)
	}
	return nil
}

// Deliver inspects a row and gives it to the block.
func (w *Worker) Deliver(at []int, row []float64) {
	var seen Tally
	if !w.t.storable(row) {
		seen.NotFinite = 1 + w.firstNotFinite(at, row)
	} else if w.t.N > 0 {
		seen.Zero, seen.Negated = w.undoBoundary(at, row)
		links := lie.Complexes(row)
		if w.t.Open && seen.Zero > 0 {
			links = withoutTimeLinks(links, w.t.Shape)
		}
		unitarity, det := w.m.deviations(links, w.t.Special)
		seen.Unitarity, seen.Determinant = math.Sqrt(unitarity), math.Sqrt(det)
	}
	w.tally.merge(seen, w.t.Checksum)
	w.t.Block.WriteRow(at, row)
}

func (w *Worker) firstNotFinite(at []int, row []float64) int64 {
	site := Index(at, w.t.Size)
	for n := w.t.SiteReals(); w.t.storable(row[:n]); row = row[n:] {
		site++
	}
	return site
}

// encode stores whole sites. It refuses to drop a row that a reader could not
// rebuild to single precision.
func (w *Worker) encode(dst []byte, row []float64) error {
	t := w.t
	if t.Storage == Full {
		t.Put(dst, row)
		return nil
	}
	const rebuilt = 1e-5 // how far an entry may lie from the one that a reader will compute
	n, kept := t.N, t.linkReals(t.N)
	for ; len(row) > 0; row, dst = row[2*n*n:], dst[kept*t.Precision/8:] {
		t.Put(dst, row[:kept])
		u := lie.Complexes(row[:2*n*n])
		for j, z := range w.m.lastRow(u) {
			if lie.Abs2(z-u[n*(n-1)+j]) > rebuilt*rebuilt {
				return fmt.Errorf("a link is not in SU(%d), so its last row would be lost: write full matrices", n)
			}
		}
	}
	return nil
}

// Decode fills row with the sites or links stored in src.
func (w *Worker) Decode(row []float64, src []byte) {
	t := w.t
	if t.Storage == Full {
		if t.Get(row, src); t.Axes.Transposed && t.N > 1 {
			w.m.transpose(lie.Complexes(row))
		}
		return
	}
	n, kept := t.N, t.linkReals(t.N)
	for ; len(row) > 0; row, src = row[2*n*n:], src[kept*t.Precision/8:] {
		u := lie.Complexes(row[:2*n*n])
		if t.Storage == DropRow {
			t.Get(row[:kept], src)
			copy(u[n*(n-1):], w.m.lastRow(u))
			continue
		}
		var p [8]float64
		switch t.Get(p[:kept], src); t.Storage {
		case Angle:
			u[0] = cmplx.Rect(1, p[0])
		case Quaternion:
			u[0], u[1] = complex(p[0], p[3]), complex(-p[2], p[1])
			copy(u[2:], w.m.lastRow(u))
		default:
			w.m.expand(u, p[:])
		}
	}
}

// undoBoundary looks at the links in a row that close the lattice in time. It counts those that are zero, and takes
// the fermions' minus sign off those of determinant -1. For even N, -1 lies in the group, and is no fault of a link.
func (w *Worker) undoBoundary(at []int, row []float64) (zero, negated int64) {
	t, time := w.t, len(at)-1
	if time < 1 || at[time] != t.Size[time]-1 {
		return 0, 0
	}
	for site := range slices.Chunk(lie.Complexes(row), t.SiteReals()/2) {
		u := site[time*t.N*t.N:]
		switch {
		case LacksTimeLink(site, t.N):
			zero++
		case t.Special && t.N%2 == 1 && cmplx.Abs(w.m.det(u)+1) < roughly:
			negated++
			for i := range u {
				u[i] = -u[i]
			}
		}
	}
	return zero, negated
}

// withoutTimeLinks copies the other links of some sites.
func withoutTimeLinks(sites []complex128, s Shape) (links []complex128) {
	for site := range slices.Chunk(sites, s.SiteReals()/2) {
		links = append(links, site[:len(site)-s.N*s.N]...)
	}
	return links
}

// LacksTimeLink reports whether the last of a site's N×N links is zero, as at an open end. A damaged file has lost the others too.
func LacksTimeLink(site []complex128, n int) bool {
	return isZero(site[len(site)-n*n:]) && !isZero(site)
}

func isZero(us []complex128) bool {
	return !slices.ContainsFunc(us, func(z complex128) bool { return z != 0 })
}
