package cpu

import (
	"slices"

	"latflow/action"
	"latflow/action/program"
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
		merged := &program.Program{Colour: sheets}
		var colours []*program.Colour
		for _, p := range s.Passes {
			merged.Phases, merged.Depth = append(merged.Phases, p.Phases[0]), max(merged.Depth, p.Depth)
			colours = append(colours, p.Colour)
		}
		sweep := b.newSweep(merged)
		sweep.sheets, sweep.colours = sheets, colours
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

// hasten moves sheets of one box forward into the turn of an earlier colour, to just after the last neighbour
// that must come before them. The result is the same, and they find those neighbours in the cache.
// A sheet at the edge keeps its turn, since other workers and ghosts rely on that.
func (pl *plan) hasten(byColour []*boxPlan) {
	box, l := byColour[0].Box, pl.layout
	waiting := map[[2]int][]sheetAt{} // by position, and in the order of the colours
	for _, bp := range byColour {
		for _, s := range bp.order {
			waiting[[2]int{s.z, s.t}] = append(waiting[[2]int{s.z, s.t}], s)
		}
	}
	// around lists a position and those of its neighbours that lie in the box, in every lane.
	around := func(at [2]int) (list [][2]int) {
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
				list = append(list, [2]int{z, t})
			}
		}
		return list
	}
	const neighbourhood = 9
	for _, bp := range byColour {
		own := bp.order
		bp.order = nil
		var take func(at [2]int)
		take = func(at [2]int) {
			bp.order, waiting[at] = append(bp.order, waiting[at][0]), waiting[at][1:]
			for _, next := range around(at) {
				if list := around(next); len(waiting[next]) > 0 && len(list) == neighbourhood {
					colour := slices.Index(byColour, waiting[next][0].box)
					before := func(other [2]int) bool {
						return len(waiting[other]) > 0 && slices.Index(byColour, waiting[other][0].box) < colour
					}
					if waiting[next][0].box != bp && !slices.ContainsFunc(list, before) {
						take(next)
					}
				}
			}
		}
		for _, s := range own {
			if at := [2]int{s.z, s.t}; len(waiting[at]) > 0 && waiting[at][0] == s {
				take(at)
			}
		}
	}
}
