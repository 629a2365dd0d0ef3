package action

import (
	"latflow/action/loop"
	"latflow/action/program"
	"latflow/decomp"
	"latflow/fields"
	"latflow/params"
)

// A linkUpdate describes the new value of the link U along mu.
type linkUpdate func(p *program.Builder, mu int, U, staple program.Value) program.Value

func (update linkUpdate) store(p *program.Builder, mu int, staple program.Value) {
	p.Store(program.U, mu, update(p, mu, p.Field(program.U, fields.Matrix, mu), staple))
}

// LocalReach is how many sites away a local update of a theory reads.
func LocalReach(t params.Theory) int {
	terms, _ := GaugeOf(t).Terms(Algebra(2, fields.Group{N: 1}))
	return reachOf(terms)
}

func reachOf(terms []loop.Term) (reach int) {
	for _, term := range terms {
		reach = max(reach, term.Span())
	}
	return reach
}

// A sheet is the sites that differ only in x and y. A sweep of the Wilson action colours the sheets, and for one colour
// after the other, updates all the links that start in them. Passes over each
// direction's checkerboards would read the lattice from memory eight times.

// SheetPasses are programs on colours of the x-y plane, which run on one colour of sheets after the other.
// No sheet reads what another of its colour writes, so each may take all the passes by itself.
type SheetPasses struct {
	Sheets []*program.Colour
	Passes []*program.Program
}

// A sheetRunner is a Backend that can do so. It returns false, having done nothing, if its layout does not allow that.
type sheetRunner interface {
	RunSheets(s *SheetPasses, call Call) bool
}

// sweep compiles an update of every link, and returns what runs it.
func (t *GaugeTheory) sweep(update linkUpdate) func(Call) {
	lattice := t.space.Lattice()
	if t.reach > 1 || !lattice.Sheeted() {
		passes := t.passes(update)
		return func(call Call) { t.runPasses(passes, call) }
	}
	var across [decomp.MaxDims][]int
	for mu := 2; mu < lattice.Dims; mu++ {
		across[mu] = decomp.RingLabels(lattice.Size[mu], 1)
	}
	s := &SheetPasses{byLabel(across), t.plaquettePasses(decomp.NewLattice(lattice.Size[:2]...), update)}
	var apart []*program.Program
	for _, sheets := range s.Sheets {
		for _, pass := range s.Passes {
			apart = append(apart, pass.On(within(sheets, pass.Colour)))
		}
	}
	runner, fuses := t.space.Backend.(sheetRunner)
	return func(call Call) {
		if !fuses || !runner.RunSheets(s, t.space.weigh(call)) {
			t.runPasses(apart, call)
		}
	}
}

// passes compiles an update of every link, on the colours of the whole lattice.
func (t *GaugeTheory) passes(update linkUpdate) []*program.Program {
	if t.reach > 1 {
		return t.linePasses(update)
	}
	return t.plaquettePasses(t.space.Lattice(), update)
}

// plaquettePasses update the links of the Wilson action, on the colours of the lattice or of its x-y plane.
func (t *GaugeTheory) plaquettePasses(coloured decomp.Lattice, update linkUpdate) (passes []*program.Program) {
	for mu := range t.space.Lattice().Dims {
		links := t.space.Compile(func(p *program.Builder) { update.store(p, mu, t.staple(p, mu)) })
		for _, lines := range colouring(coloured, mu, 1) {
			passes = append(passes, links.On(lines))
		}
	}
	return passes
}

func (t *GaugeTheory) runPasses(passes []*program.Program, call Call) {
	call.Fields[program.Y] = t.stored
	for _, pass := range passes {
		t.space.Run(pass, call)
	}
}
