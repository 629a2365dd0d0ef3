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

// SheetPasses are programs on colours, which run on one colour of sheets after the other.
// No sheet reads what another of its colour writes, so each may take all the passes by itself.
type SheetPasses struct {
	// Sheets holds nil alone if all sheets are of one colour. Lines then has all sites that the passes write.
	Sheets []*program.Colour
	Lines  *program.Colour
	Passes []*program.Program
}

// A sheetRunner is a Backend that can do so. It returns false, having done nothing, if its layout does not allow that.
type sheetRunner interface {
	RunSheets(s *SheetPasses, call Call) bool
}

// A stage of a sweep is some passes, and the same as SheetPasses if they can be.
type stage struct {
	passes []*program.Program
	fused  *SheetPasses
}

// sweep compiles an update of every link, and returns what runs it.
func (t *GaugeTheory) sweep(update linkUpdate) func(Call) {
	stages := t.stages(update)
	runner, fuses := t.space.Backend.(sheetRunner)
	fuses = fuses && t.space.Lattice().Sheeted()
	return func(call Call) {
		call.Fields[program.Y] = t.stored
		for _, s := range stages {
			if !fuses || s.fused == nil || !runner.RunSheets(s.fused, t.space.weigh(call)) {
				for _, pass := range s.passes {
					t.space.Run(pass, call)
				}
			}
		}
	}
}

func (t *GaugeTheory) stages(update linkUpdate) []stage {
	lattice := t.space.Lattice()
	if t.reach > 1 {
		return t.lineStages(update)
	} else if !lattice.Sheeted() {
		return []stage{{passes: t.plaquettePasses(lattice, update)}}
	}
	var across [decomp.MaxDims][]int
	for mu := 2; mu < lattice.Dims; mu++ {
		across[mu] = decomp.RingLabels(lattice.Size[mu], 1)
	}
	s := stage{fused: &SheetPasses{Sheets: byLabel(across), Passes: t.plaquettePasses(decomp.NewLattice(lattice.Size[:2]...), update)}}
	for _, sheets := range s.fused.Sheets {
		for _, pass := range s.fused.Passes {
			s.passes = append(s.passes, pass.On(within(sheets, pass.Colour)))
		}
	}
	return []stage{s}
}

// passes compiles an update of every link, on the colours of the whole lattice.
func (t *GaugeTheory) passes(update linkUpdate) (passes []*program.Program) {
	if t.reach == 1 {
		return t.plaquettePasses(t.space.Lattice(), update)
	}
	for _, s := range t.lineStages(update) {
		passes = append(passes, s.passes...)
	}
	return passes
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
