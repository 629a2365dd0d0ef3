package cpu

import (
	"cmp"
	"slices"

	"latflow/action"
	"latflow/action/program"
	"latflow/decomp"
)

// RunSheets takes each sheet through all the passes at once, if a worker can have whole sheets to itself.
func (b *Backend) RunSheets(s *action.SheetPasses, call action.Call) bool {
	l := b.layout
	leastColours := 1 << (l.Dims - 2) // each axis across the sheets has two or more
	const sheetsPerThread = 2         // with fewer, the shares of the threads are too uneven
	if sheets := l.Cell[2] * l.Cell[3] / leastColours; l.Open(0) || l.Open(1) || b.Threads > 1 && sheets < sheetsPerThread*b.Threads {
		return false
	}
	if b.sheetPlans[s] == nil {
		b.start()
		b.sheetPlans[s] = b.planSheets(s)
	}
	for _, pl := range b.sheetPlans[s] {
		b.run(pl, call)
	}
	return true
}

// planSheets returns a plan for each colour of sheets.
func (b *Backend) planSheets(s *action.SheetPasses) (plans []*plan) {
	for _, sheets := range s.Sheets {
		merged := &program.Program{Colour: cmp.Or(sheets, s.Lines)}
		var colours []*program.Colour
		for _, p := range s.Passes {
			merged.Phases, merged.Depth = append(merged.Phases, p.Phases[0]), max(merged.Depth, p.Depth)
			colours = append(colours, p.Colour)
		}
		sweep := b.newSweep(merged)
		sweep.fused, sweep.sheets, sweep.colours = true, sheets, colours
		plans = append(plans, b.newPlan(sweep))
	}
	for w, share := range plans[0].shares {
		for i := range share.interior {
			var byColour []*boxPlan
			for _, pl := range plans {
				byColour = append(byColour, pl.shares[w].interior[i])
			}
			plans[0].hasten(byColour)
		}
	}
	return plans
}

// A position is that of a sheet, along z and t.
type position [2]int

// neighbourhood counts a position and its neighbours.
const neighbourhood = 9

// around lists a position and those of its neighbours that lie in the box, in every lane.
func (pl *plan) around(box decomp.Box, at position) (list []position) {
	l := pl.layout
	var along [2][]int
	for i, mu := range []int{pl.z, pl.t} {
		for x := at[i] - 1; x <= at[i]+1; x++ {
			if pl.closed(box, mu) {
				inside, _ := l.Fold(mu, x)
				along[i] = append(along[i], inside)
			} else if x >= box.Lo[mu] && x < min(box.Hi[mu], l.Block[mu]/l.Cells[mu]) {
				along[i] = append(along[i], x)
			}
		}
	}
	for _, t := range along[1] {
		for _, z := range along[0] {
			list = append(list, position{z, t})
		}
	}
	return list
}

// hasten moves sheets of one box forward into the turn of an earlier colour, to just after the last neighbour
// that must come before them. The result is the same, and they find those neighbours in the cache.
// A sheet at the edge keeps its turn, since other workers and ghosts rely on that.
func (pl *plan) hasten(byColour []*boxPlan) {
	box := byColour[0].Box
	waiting := map[position][]int{} // the colours that a sheet has yet to take, in order
	for colour, bp := range byColour {
		for _, s := range bp.order {
			at := position{s.z, s.t}
			waiting[at] = append(waiting[at], colour)
		}
	}
	next := func(at position) int {
		if len(waiting[at]) == 0 {
			return len(byColour)
		}
		return waiting[at][0]
	}
	ready := func(at position) bool {
		list := pl.around(box, at)
		return len(waiting[at]) > 0 && len(list) == neighbourhood &&
			!slices.ContainsFunc(list, func(other position) bool { return next(other) < next(at) })
	}
	for turn, bp := range byColour {
		own := bp.order
		bp.order = nil
		var take func(at position)
		take = func(at position) {
			bp.order, waiting[at] = append(bp.order, sheetAt{byColour[next(at)], at[0], at[1]}), waiting[at][1:]
			for _, other := range pl.around(box, at) {
				if next(other) != turn && ready(other) {
					take(other)
				}
			}
		}
		for _, s := range own {
			if at := (position{s.z, s.t}); next(at) == turn {
				take(at)
			}
		}
	}
}
