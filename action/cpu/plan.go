package cpu

import (
	"slices"

	"latflow/action/program"
	"latflow/decomp"
	"latflow/halo"
)

// A plan is all that can be worked out about a program before its arguments are known.
type plan struct {
	*sweep
	ghostReads []ghostRead
	writes     []program.Place
	hasShell   bool
	// reach bounds the distance from a box at which anything is read.
	reach  int
	shares []share // by worker
}

// A ghostRead is the sides of one component of a field that a program reads.
type ghostRead struct {
	Index, Component int
	sides            []halo.Side
}

// A share is one worker's part of a plan.
type share struct {
	interior, shell []*boxPlan
	ringBytes       int
	phases          []*boundPhase // made by the worker
}

type boxPlan struct {
	decomp.Box
	rings
	closedT bool
	phases  []phasePlan
	field   frame
	temps   []frame
	// order lists the sheets that have sites, if all phases take each in turn.
	order []sheetAt
}

type sheetAt struct {
	box  *boxPlan
	z, t int
}

// visits are those of a phase to the sheet.
func (s sheetAt) visits(pl *plan, phase int) []*visit {
	pp := &s.box.phases[phase]
	return pp.sheets[(s.t-pp.region.Lo[pl.t])*(pp.region.Hi[pl.z]-pp.region.Lo[pl.z])+s.z-pp.region.Lo[pl.z]]
}

// A frame locates the sheets of a field or a temporary, by their distance along z and t from
// the corner of a box, plus the plan's reach.
type frame struct {
	start int // bytes
	z, t  []stop
}

// A stop is what one coordinate adds to the first tile of a sheet, and to the turn of its lanes.
type stop struct{ tile, turn int }

// stops lists those around a box. If the axis wraps, tile is given coordinates inside the cell.
func (pl *plan) stops(box decomp.Box, mu int, wraps bool, tile func(x int) int) (stops []stop) {
	for x := box.Lo[mu] - pl.reach; x < box.Hi[mu]+pl.reach; x++ {
		inside, turn := x, 0
		if mu < pl.sheetAxes {
			stops = append(stops, stop{})
			continue
		}
		if wraps {
			inside, turn = pl.layout.Fold(mu, x)
		}
		stops = append(stops, stop{tile(inside), turn})
	}
	return stops
}

// stride is the distance between neighbours along mu, among the sites within the given extents.
func stride(mu int, size decomp.Coord) int { return decomp.Volume(decomp.Extents(size[:mu])) }

func (pl *plan) locateSheets(bp *boxPlan) {
	l := pl.layout
	inField := func(mu int) []stop {
		return pl.stops(bp.Box, mu, !l.Open(mu), func(x int) int { return (x + l.Ghost[mu]) * stride(mu, l.Padded()) })
	}
	bp.field = frame{z: inField(pl.z), t: inField(pl.t)}
	plane := bp.plane.Size()
	z := pl.stops(bp.Box, pl.z, pl.closed(bp.Box, pl.z), func(z int) int { return (z - bp.plane.Lo[pl.z]) % plane[pl.z] * stride(pl.z, plane) })
	for i, ring := range bp.list {
		first := bp.phases[pl.Temps[i].Phase].region.Lo[pl.t]
		bp.temps = append(bp.temps, frame{ring.start, z, pl.stops(bp.Box, pl.t, bp.closedT, func(t int) int {
			slot := t - first
			if bp.closedT {
				_, slot = decomp.Wrap(slot, l.Cell[pl.t])
			}
			if slot >= ring.pinned {
				slot = ring.pinned + (slot-ring.pinned)%ring.depth
			}
			return slot * decomp.Volume(plane)
		})})
	}
}

// A phasePlan lists the sheets of a phase's region, with z fastest.
type phasePlan struct {
	region decomp.Box
	sheets [][]*visit
}

// A visit is a patch of a sheet, with a table for each of the phase's places.
type visit struct {
	*patch
	tables []*table
	rim    bool // its sites belong to another box, which counts them in the outputs
}

func (b *Backend) newPlan(s *sweep) *plan {
	pl := &plan{sweep: s, shares: make([]share, b.Threads)}
	for _, phase := range s.Phases {
		for _, in := range phase.Code {
			if in.Dst.Space == program.InField && !slices.Contains(pl.writes, in.Dst) {
				pl.writes = append(pl.writes, in.Dst)
			}
		}
		for _, arg := range phase.Places {
			for mu, x := range arg.Offset {
				pl.reach = max(pl.reach, phase.Lo[mu]-x, phase.Hi[mu]+x)
			}
			if sides := phase.Sides(arg, b.layout); len(sides) > 0 {
				i := slices.IndexFunc(pl.ghostReads, func(r ghostRead) bool { return r.Index == arg.Index && r.Component == arg.Component })
				if i < 0 {
					i, pl.ghostReads = len(pl.ghostReads), append(pl.ghostReads, ghostRead{Index: arg.Index, Component: arg.Component})
				}
				pl.ghostReads[i].sides = halo.Join(pl.ghostReads[i].sides, sides...)
			}
		}
	}
	planned := func(sh *share, box decomp.Box) (plans []*boxPlan) {
		for _, strip := range pl.strips(box) {
			bp := b.newBoxPlan(pl, strip)
			plans, sh.ringBytes = append(plans, bp), max(sh.ringBytes, int(bp.bytes))
		}
		return plans
	}
	interior, shell := pl.peel()
	pl.hasShell = len(shell) > 0
	for w, box := range pl.share(interior, b.Threads) {
		pl.shares[w].interior = planned(&pl.shares[w], box)
	}
	for _, face := range shell {
		for w, box := range pl.share(face, b.Threads) {
			pl.shares[w].shell = append(pl.shares[w].shell, planned(&pl.shares[w], box)...)
		}
	}
	return pl
}

func (b *Backend) newBoxPlan(pl *plan, box decomp.Box) *boxPlan {
	bp := &boxPlan{Box: box, rings: pl.rings(box), closedT: pl.closed(box, pl.t)}
	for i := range pl.Phases {
		phase := &pl.Phases[i]
		pp := phasePlan{region: pl.region(box, phase)}
		counts := phase.Uses(program.Accumulate) || phase.Uses(program.Pull)
		type variant struct {
			key patchKey
			rim bool
		}
		visits := map[variant]*visit{}
		add := func(list []*visit, key patchKey, rim bool) []*visit {
			v := visits[variant{key, rim}]
			if v == nil {
				v = &visit{patch: b.patch(key), rim: rim}
				for _, p := range phase.Places {
					v.tables = append(v.tables, v.table(pl.sweep, bp, p))
				}
				visits[variant{key, rim}] = v
			}
			if len(v.sites) == 0 {
				return list
			}
			return append(list, v)
		}
		for t := pp.region.Lo[pl.t]; t < pp.region.Hi[pl.t]; t++ {
			for z := pp.region.Lo[pl.z]; z < pp.region.Hi[pl.z]; z++ {
				if pl.sheetAxes > 2 && len(pp.sheets) > 0 {
					pp.sheets = append(pp.sheets, nil) // the first has all the sites
					continue
				}
				whole, own := pl.patchKey(pp.region, pl.colours[i], z, t), pl.patchKey(box, pl.colours[i], z, t)
				inside := z >= box.Lo[pl.z] && z < box.Hi[pl.z] && (bp.closedT || t >= box.Lo[pl.t] && t < box.Hi[pl.t])
				if inside && counts {
					whole.hole = own.box
					pp.sheets = append(pp.sheets, add(add(nil, own, false), whole, true))
				} else {
					pp.sheets = append(pp.sheets, add(nil, whole, true))
				}
			}
		}
		bp.phases = append(bp.phases, pp)
	}
	for t := box.Lo[pl.t]; pl.inSheets && t < box.Hi[pl.t]; t++ {
		for z := box.Lo[pl.z]; z < box.Hi[pl.z]; z++ {
			for i := range pl.Phases {
				if s := (sheetAt{bp, z, t}); len(s.visits(pl, i)) > 0 {
					bp.order = append(bp.order, s)
					break
				}
			}
		}
	}
	pl.locateSheets(bp)
	return bp
}
