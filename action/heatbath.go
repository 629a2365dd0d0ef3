package action

import (
	"slices"

	"latflow/action/program"
	"latflow/decomp"
	"latflow/fields"
)

// redraw is the heatbath's update of a link. Its first parameter is the coupling.
func redraw(p *program.Builder, mu int, U, staple program.Value) program.Value {
	return p.Draw(program.Heatbath, fields.Matrix, mu, first, U, staple)
}

// Heatbath sets up a sweep that redraws each link of a U(1) or SU(N) field. With rectangles, extents must exceed 2.
func (t *GaugeTheory) Heatbath() func(U Field, draw fields.Draw) {
	sweep := t.sweep(redraw)
	return func(U Field, draw fields.Draw) {
		t.params[0] = t.coupling()
		sweep(Call{Fields: Fields{U}, Params: t.params[:], Draw: draw})
	}
}

// Overrelax sets up a sweep that reflects each link and keeps the action, where Heatbath applies.
func (t *GaugeTheory) Overrelax() func(U Field) {
	sweep := t.sweep(func(p *program.Builder, _ int, U, staple program.Value) program.Value {
		return p.Apply(program.Overrelax, fields.Matrix, nil, U, staple)
	})
	return func(U Field) { sweep(Call{Fields: Fields{U}}) }
}

// A sheet is the sites that differ only in x and y. A heatbath sweep colours the sheets, and for one colour
// after the other, updates all the links that start in them. It then reads the lattice from memory
// about three times, where passes over each direction's checkerboards would read it eight times.

// SheetPasses are programs on colours that lie within one colour of sheets. No
// such sheet reads what another writes, so each may take all the passes by itself.
type SheetPasses struct {
	Sheets *program.Colour
	Passes []*program.Program
}

// A sheetRunner is a Backend that can do so. It returns false, having done nothing, if its layout does not allow that.
type sheetRunner interface {
	RunSheets(s *SheetPasses, call Call) bool
}

// sheetColours separates sheets that are up to reach apart along each axis.
func sheetColours(lattice decomp.Lattice, reach int) (colours []*program.Colour) {
	var labels [decomp.MaxDims][]int
	count := 1
	for mu := 2; mu < lattice.Dims; mu++ {
		ring := ringLabels(lattice.Size[mu], reach)
		for _, label := range ring {
			labels[mu] = append(labels[mu], label*count)
		}
		count *= slices.Max(ring) + 1
	}
	for i := range count {
		colours = append(colours, &program.Colour{Label: labels, Member: make([]bool, count)})
		colours[i].Member[i] = true
	}
	return colours
}

// within is the sites of some sheets that have a colour of the x-y plane.
func within(sheets, plane *program.Colour) *program.Colour {
	both := &program.Colour{Label: plane.Label}
	for mu := 2; mu < decomp.MaxDims; mu++ {
		for _, label := range sheets.Label[mu] {
			both.Label[mu] = append(both.Label[mu], label*len(plane.Member))
		}
	}
	for _, member := range sheets.Member {
		for _, inPlane := range plane.Member {
			both.Member = append(both.Member, member && inPlane)
		}
	}
	return both
}

// sweep compiles an update of every link, and returns what runs it.
func (t *GaugeTheory) sweep(update linkUpdate) func(Call) {
	lattice := t.space.Lattice()
	plane := decomp.NewLattice(lattice.Size[:2]...)
	var groups []*SheetPasses
	for _, sheets := range sheetColours(lattice, t.reach) {
		groups = append(groups, &SheetPasses{Sheets: sheets})
	}
	for mu := range lattice.Dims {
		whole, colours := t.updateLinks(mu, update), colouring(plane, mu, t.reach)
		for _, g := range groups {
			for _, colour := range colours {
				g.Passes = append(g.Passes, whole.On(within(g.Sheets, colour)))
			}
		}
	}
	runner, fuses := t.space.Backend.(sheetRunner)
	return func(call Call) {
		for _, g := range groups {
			if !fuses || lattice.Dims == 2 || !runner.RunSheets(g, call) {
				for _, pass := range g.Passes {
					t.space.Run(pass, call)
				}
			}
		}
	}
}
