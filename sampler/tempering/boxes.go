package tempering

import (
	"slices"
	"unsafe"

	"gonum.org/v1/gonum/floats"

	"latflow/action"
	"latflow/decomp"
	"latflow/fields"
	"latflow/params"
	"latflow/sampler"
)

// boxes are the surroundings of the walkers' defects, each copied into a small lattice of its own. They fill
// the lanes, stay in the cache and need no halo. The ranks that share a lattice all do the same work on its box.
type boxes struct {
	action.Defect
	team, aside *action.Team
	batches     []*action.DefectBox // by member of aside
	// Each walker has as many boxes as defects, which lie evenly along its diagonal.
	walkers, defects int
	// This rank has count of all the boxes, from the first.
	first, count int
	read, near   []decomp.Coord
	siteReals    int
	buffer       []float64
}

func newBoxes(job *params.Job, team *action.Team, side, walkers, defects int) *boxes {
	b := &boxes{Defect: action.NewDefect(team.Members[0].Lattice(), side, action.LocalReach(job.Theory)), team: team, walkers: walkers, defects: defects}
	b.first, b.count = defects*team.First(0), defects*max(0, min(walkers-team.First(0), len(team.Members)*team.Batch()))
	shape := job.Shape()
	shape.Size = b.Box.Extents()
	b.aside, b.siteReals, b.read, b.near = team.Aside(shape, b.count), shape.SiteReals(), b.Sites(), slices.Collect(b.Near.Sites())
	for _, space := range b.aside.Members {
		b.batches = append(b.batches, action.GaugeOf(job.Theory).BindDefect(space, b.Defect))
	}
	return b
}

// each works on all batches at once. It passes the number of the first box in the batch.
func (b *boxes) each(work func(box *action.DefectBox, first int)) {
	b.aside.Each(b.count, func(m int) { work(b.batches[m], b.first+b.aside.First(m)) })
}

// collect is each, with a row for each box to fill. It returns their sum for each of all the walkers. Collective.
func (b *boxes) collect(width int, fill func(box *action.DefectBox, first int, rows [][]float64)) [][]float64 {
	local := b.aside.Collect(b.count, width, func(m int, rows [][]float64) { fill(b.batches[m], b.first+b.aside.First(m), rows) })
	return b.team.Collect(b.walkers, width, func(m int, rows [][]float64) {
		first := m * len(rows) * b.defects
		for i, row := range local[first:min(first+len(rows)*b.defects, b.count)] {
			floats.Add(rows[i/b.defects], row)
		}
	})
}

// ofBatch lists its walker's value for each box of a batch. Idle lanes repeat that of the last box.
func ofBatch[T any](b *boxes, first int, value func(walker int) T) []T {
	list := make([]T, b.aside.Batch())
	for i := range list {
		list[i] = value(min(first+i, b.first+b.count-1) / b.defects)
	}
	return list
}

// values is the part of the buffer for one of some sites, in one of this rank's boxes.
func (b *boxes) values(sites []decomp.Coord, box, site int) []float64 {
	return b.buffer[(box*len(sites)+site)*b.siteReals:][:b.siteReals]
}

// load copies the boxes out of the lattices, from the corner of each one's first box. Collective.
func (b *boxes) load(walkers sampler.Batches, corners []decomp.Coord) {
	if b.buffer == nil {
		b.buffer = make([]float64, b.count*len(b.read)*b.siteReals)
		for m, box := range b.batches {
			b.aside.Members[m].Cold(box.U)
		}
	}
	shared := b.team.Within.Size() > 1
	if shared {
		clear(b.buffer)
	}
	b.inLattices(walkers, corners, b.read, fields.Block.ReadRow)
	if shared { // each number comes from one rank, so a sum of the bits gathers them
		b.team.Within.SumInt64(unsafe.Slice((*int64)(unsafe.Pointer(unsafe.SliceData(b.buffer))), len(b.buffer)))
	}
	b.inBoxes(b.read, fields.Block.WriteRow)
}

// store copies back what may have changed.
func (b *boxes) store(walkers sampler.Batches, corners []decomp.Coord) {
	b.inBoxes(b.near, fields.Block.ReadRow)
	b.inLattices(walkers, corners, b.near, fields.Block.WriteRow)
}

// A transfer copies between a site of a block and the buffer.
type transfer func(block fields.Block, site []int, values []float64)

func (b *boxes) inBoxes(sites []decomp.Coord, transfer transfer) {
	b.aside.Each(b.count, func(m int) {
		for first, i := b.aside.First(m), 0; i < min(b.aside.Batch(), b.count-first); i++ {
			block := b.aside.Members[m].Host(b.batches[m].U, i)
			for k := range sites {
				transfer(block, sites[k][:b.Box.Dims], b.values(sites, first+i, k))
			}
		}
	})
}

// inLattices takes the sites that lie in this rank's block.
func (b *boxes) inLattices(walkers sampler.Batches, corners, sites []decomp.Coord, transfer transfer) {
	b.team.Each(b.walkers, func(m int) {
		space, global := b.team.Members[m], make([]int, b.Box.Dims)
		l := space.Layout()
		first := b.team.First(m)
		for box := first * b.defects; box < min(first+b.team.Batch(), b.walkers)*b.defects; box++ {
			walker, defect := box/b.defects, box%b.defects
			block := space.Host(walkers.U[m], walker-first)
			for k, site := range sites {
				here := true
				for mu := range global {
					_, global[mu] = decomp.Wrap(corners[walker][mu]+defect*l.Size[mu]/b.defects+site[mu], l.Size[mu])
					here = here && uint(global[mu]-l.Origin[mu]) < uint(l.Block[mu])
				}
				if here {
					transfer(block, global, b.values(sites, box-b.first, k))
				}
			}
		}
	})
}
