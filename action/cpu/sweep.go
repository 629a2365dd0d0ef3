package cpu

import (
	"slices"

	"latflow/action/program"
	"latflow/decomp"
	"latflow/fields"
	"latflow/internal/kernel"
)

// Cache sizes that the sweeps aim at, in bytes.
const (
	// runTarget bounds one operand of a kernel, unless that makes a run shorter than shortestRun tiles.
	runTarget   = 9 << 10
	shortestRun = 8
	// planeTarget bounds the links of one plane of a box, so that the next planes find them in cache.
	planeTarget = 2 << 20
	// ringTarget is the size of ring buffers above which a box is cut, if its rim stays thin.
	ringTarget = 3 << 20
	// ringLimit is the size above which it is cut in any case.
	ringLimit = 256 << 20
	// thinnestStrip is the least width of a cut box, in sites or in rims. A thinner one would be mostly surface.
	thinnestStrip = 4
	// thinnestInDepths is that width without temporaries, in distances at which the program reads.
	thinnestInDepths = 3
	// The colours of a sheet of fewer than runsInASheet runs would be too short. The sheet
	// then spans the whole cell, unless its tables would cover more than largestSheet tiles.
	runsInASheet, largestSheet = 4, 4096
)

// A sweep is the order in which a program visits the tiles of a box. Kernels run along a sheet,
// which spans the first one or two axes, or all of a small cell. Sheets along axis z make a plane. The phases advance
// together along axis t, each some planes behind the last, so a temporary is a ring of a few planes.
// A lattice that lacks these axes uses those of extent 1.
type sweep struct {
	*program.Program
	layout    *decomp.Layout
	cells     []cell
	group     fields.Group
	sheetAxes int
	z, t      int
	colours   []*program.Colour // by phase
	// inSheets says that temporaries, if any, are read only within their sheet, or in 2D their row. All phases then take each sheet in turn, and a ring is one sheet.
	inSheets bool
	// fused says that the phases are passes of an update, so that sheets are never cut. If sheets is not nil, only those of that colour take part.
	fused  bool
	sheets *program.Colour
}

// wholeAxes counts the first axes, along which boxes are not cut.
func (s *sweep) wholeAxes() int {
	if !s.fused {
		return 0
	}
	return s.sheetAxes
}

func (b *Backend) newSweep(p *program.Program) *sweep {
	s := &sweep{Program: p, layout: b.layout, cells: b.cells, group: b.Group(), sheetAxes: 2, z: 2, t: 3,
		colours: slices.Repeat([]*program.Colour{p.Colour}, len(p.Phases))}
	across := 1 // the first axis that leads out of a sheet
	if b.layout.Dims > 2 {
		across = 2
	}
	s.inSheets = !slices.ContainsFunc(p.Phases, func(phase program.Phase) bool {
		return max(slices.Max(phase.Lo[across:]), slices.Max(phase.Hi[across:])) > 0
	})
	switch l := b.layout; {
	case l.Dims == 3:
		s.z, s.t = 3, 2
	case l.Dims == 2 && (!s.inSheets || l.Cell[0] >= kernel.MaxRun):
		s.sheetAxes, s.t = 1, 1
	}
	if l := b.layout; p.Colour != nil && len(p.Phases) == 1 && l.Dims > 2 &&
		(p.Colour.Listed || l.Cell[0]*l.Cell[1] < runsInASheet*s.runLength(&p.Phases[0]) && decomp.Volume(l.Cell) <= largestSheet) {
		s.sheetAxes = l.Dims
	}
	return s
}

// corner is the site at which a sheet begins. A sheet that spans the cell has only its first.
func (s *sweep) corner(z, t int) (site decomp.Coord) {
	site[s.z], site[s.t] = z, t
	clear(site[:s.sheetAxes])
	return site
}

func (s *sweep) tileBytes(kind fields.Kind) int { return 8 * kind.Reals(s.group) * s.layout.Lanes }

// runLength is the number of tiles that a phase takes at a time. Longer runs
// spread the cost of a call, and shorter ones keep the scratch in cache.
func (s *sweep) runLength(phase *program.Phase) int {
	largest := s.tileBytes(fields.Real)
	for _, in := range phase.Code {
		largest = max(largest, s.tileBytes(in.Dst.Kind))
	}
	return min(max(runTarget/largest, shortestRun), kernel.MaxRun)
}

// scratchBytes bounds a worker's scratch: a phase's own, and permuted copies of its inputs.
func (s *sweep) scratchBytes() (most int) {
	for i := range s.Phases {
		phase, bytes := &s.Phases[i], 0
		for _, kind := range phase.Scratch {
			bytes += s.tileBytes(kind)
		}
		if s.layout.NumCells() > 1 {
			for _, p := range phase.Places {
				bytes += s.tileBytes(p.Kind)
			}
		}
		most = max(most, bytes*s.runLength(phase))
	}
	return most
}

// closed reports whether a box goes all the way around an axis. Temporaries then wrap
// around too. Along the other axes, earlier phases also compute a rim outside the box.
func (s *sweep) closed(box decomp.Box, mu int) bool {
	return !s.layout.Open(mu) && box.Size()[mu] == s.layout.Cell[mu]
}

// region is where a phase runs for a box. Along t it starts early even if the box is closed.
func (s *sweep) region(box decomp.Box, phase *program.Phase) decomp.Box {
	region := box
	for mu := range s.layout.Dims {
		switch {
		case !s.closed(box, mu):
			region.Lo[mu] -= phase.Lo[mu]
			region.Hi[mu] += phase.Hi[mu]
		case mu == s.t:
			region.Lo[mu] -= phase.Lo[mu]
			region.Hi[mu] -= phase.Lo[mu]
		}
	}
	return region
}

// A ring holds the planes of a temporary that are still needed. If the box is closed
// along t, the first few stay to the end, when the sweep comes round to them again.
type ring struct {
	start         int // bytes
	pinned, depth int // planes
}

// rings are the temporaries of a box.
type rings struct {
	list  []ring
	plane decomp.Box
	bytes float64
}

func (s *sweep) rings(box decomp.Box) rings {
	r := rings{list: make([]ring, len(s.Temps)), plane: box}
	for i := range s.Phases {
		reader := &s.Phases[i]
		region := s.region(box, reader)
		for mu := range region.Lo {
			r.plane.Lo[mu], r.plane.Hi[mu] = min(r.plane.Lo[mu], region.Lo[mu]), max(r.plane.Hi[mu], region.Hi[mu])
		}
		for _, p := range reader.Places {
			if p.Space == program.InTemp {
				writer, ring := &s.Phases[s.Temps[p.Index].Phase], &r.list[p.Index]
				ring.depth = max(ring.depth, writer.Hi[s.t]-reader.Hi[s.t]-p.Offset[s.t]+1)
				if s.closed(box, s.t) {
					ring.pinned = max(ring.pinned, writer.Lo[s.t]-reader.Lo[s.t]+p.Offset[s.t])
				}
			}
		}
	}
	r.plane.Lo[s.t], r.plane.Hi[s.t] = 0, 1
	if s.inSheets {
		r.plane.Lo[s.z], r.plane.Hi[s.z] = 0, 1
	}
	for i := range r.list {
		ring := &r.list[i]
		if extent := box.Size()[s.t]; s.closed(box, s.t) && ring.pinned+ring.depth >= extent {
			ring.pinned, ring.depth = extent, 0
		}
		ring.start = int(r.bytes)
		r.bytes += float64(ring.pinned+ring.depth) * float64(decomp.Volume(r.plane.Size())) * float64(s.tileBytes(s.Temps[i].Kind))
	}
	return r
}

// firstStrip halves a box across t until what a sweep keeps of it fits the cache.
func (s *sweep) firstStrip(box decomp.Box) decomp.Box {
	for {
		size, longest := box.Size(), -1
		for mu := range s.layout.Dims {
			// Rows along x stay whole unless they are all that there is.
			if mu != s.t && mu >= s.wholeAxes() && (mu > 0 || s.sheetAxes == 1) && (longest < 0 || size[mu] >= size[longest]) {
				longest = mu
			}
		}
		if longest < 0 {
			return box
		}
		half := (size[longest] + 1) / 2
		if s.inSheets {
			plane := decomp.Volume(size) / max(1, size[s.t]) * s.layout.Dims * s.tileBytes(fields.Matrix)
			// Sheets that take all passes at once would lose more at the edges of strips than they gain.
			if plane <= planeTarget || half < max(thinnestStrip, thinnestInDepths*s.Depth) || s.sheets != nil {
				return box
			}
		} else {
			bytes, thin := s.rings(box).bytes, half >= thinnestStrip*s.Depth
			if half < 2 || bytes <= ringTarget || bytes <= ringLimit && !thin {
				return box
			}
		}
		box.Hi[longest] = box.Lo[longest] + half
	}
}

// share cuts a box into one part for each worker.
func (s *sweep) share(box decomp.Box, workers int) []decomp.Box {
	thin := box
	for mu := range s.wholeAxes() {
		thin.Lo[mu], thin.Hi[mu] = 0, min(1, box.Size()[mu])
	}
	parts := thin.Share(workers)
	for i, part := range parts {
		for mu := range s.wholeAxes() {
			if part.Size()[mu] > 0 {
				parts[i].Lo[mu], parts[i].Hi[mu] = box.Lo[mu], box.Hi[mu]
			}
		}
	}
	return parts
}

// strips cuts a box into those that one worker sweeps in turn.
func (s *sweep) strips(box decomp.Box) (strips []decomp.Box) {
	if decomp.Volume(box.Size()) == 0 {
		return nil
	}
	size, count := s.firstStrip(box).Size(), box.Size()
	for mu := range count {
		count[mu] = (count[mu] + size[mu] - 1) / size[mu]
	}
	for index := range (decomp.Box{Hi: count}).Sites() {
		var strip decomp.Box
		for mu, i := range index {
			strip.Lo[mu] = box.Lo[mu] + i*size[mu]
			strip.Hi[mu] = min(strip.Lo[mu]+size[mu], box.Hi[mu])
		}
		strips = append(strips, strip)
	}
	return strips
}

// peel splits the cell into the interior, which needs no ghosts from other ranks, and a shell. A program
// with temporaries pays for every cut with a rim, so it has an interior only in a large cell.
func (s *sweep) peel() (interior decomp.Box, shell []decomp.Box) {
	const largeCell = 32 // rims across
	cell := decomp.Box{Hi: s.layout.Cell}
	least := 2*s.Depth + 1
	if !s.inSheets {
		least = largeCell * s.Depth
	}
	interior = cell
	for mu := s.layout.Dims - 1; mu >= 0 && s.Depth > 0; mu-- {
		if s.layout.Grid[mu] == 1 {
			continue
		}
		shortest := s.layout.Block[mu] / s.layout.Cells[mu]
		if shortest < least {
			return decomp.Box{}, []decomp.Box{cell}
		}
		var below, above decomp.Box
		below, interior = interior.Cut(mu, s.Depth)
		interior, above = interior.Cut(mu, shortest-s.Depth)
		shell = append(shell, below, above)
	}
	return interior, shell
}
