package action

import (
	"slices"

	"latflow/action/loop"
	"latflow/action/program"
	"latflow/decomp"
	"latflow/fields"
)

// A rectangle joins U_μ(x) to U_μ(x ± μ), so a line of links takes several passes. Its bridges do not change meanwhile.
// With B over one link and C over two, the staple is B(x) + C(x) U(x+μ)† + U(x-μ)† C(x-μ).
//
// The links of a line go in pairs. The leader does most of the work of both, and leaves its follower one matrix.
// So the lines around are read about once, and one stored matrix at each site is enough.

// The layers of a line. A ring that pairs cannot fill has single links too, in the layers after these.
const (
	leaders = iota
	followers
)

// layers labels the sites of a line. Neighbours differ, and each leader has its follower after it.
func layers(extent int) []int {
	labels := decomp.RingLabels(extent, 1)
	spare := slices.Max(labels) + 1
	for x := 1; x < extent; x++ {
		if labels[x] == followers && labels[x-1] != leaders {
			labels[x] = spare
		}
	}
	return labels
}

// lineStaple is that staple, from the bridges.
func lineStaple(p *program.Builder, mu int, B, C, behind program.Value) program.Value {
	var here program.Offset
	step := loop.Forward(mu)
	return p.Sum(fields.Matrix, program.Scaled(one, B), program.Product(C, p.Link(here.Move(step), step).Adjoint()), program.Product(p.Link(here, -step), behind))
}

// lineStages update the links of an action with rectangles, one colour of lines in each stage.
func (t *GaugeTheory) lineStages(update linkUpdate) (stages []stage) {
	lattice := t.space.Lattice()
	if t.stored == nil {
		t.stored = t.space.NewField(fields.Shape{Kind: fields.Matrix, Components: 1})
	}
	for mu := range lattice.Dims {
		var labels [decomp.MaxDims][]int
		labels[mu] = layers(lattice.Size[mu])
		inTurn := byLabel(labels)
		others := &program.Colour{Label: labels, Member: slices.Repeat([]bool{true}, len(inTurn))}
		others.Member[leaders] = false
		store, byLayer := t.linePrograms(update, mu, len(inTurn))
		for _, lines := range colouring(lattice, mu, t.reach) {
			s := stage{passes: []*program.Program{store.On(within(others, lines))}}
			for i, layer := range inTurn {
				s.passes = append(s.passes, byLayer[i].On(within(layer, lines)))
			}
			if mu < 2 { // these lines lie within sheets
				s.fused = &SheetPasses{Sheets: []*program.Colour{nil}, Lines: lines, Passes: s.passes}
			}
			stages = append(stages, s)
		}
	}
	return stages
}

// linePrograms compiles what stores C, for all but the leaders, and the update of each layer.
func (t *GaugeTheory) linePrograms(update linkUpdate, mu, layers int) (store *program.Program, byLayer []*program.Program) {
	var here program.Offset
	ahead, behind := here.Move(loop.Forward(mu)), here.Move(-loop.Forward(mu))
	link := func(p *program.Builder) program.Value { return p.Field(program.U, fields.Matrix, mu) }
	stored := func(p *program.Builder) program.Value { return p.Field(program.Y, fields.Matrix, 0) }
	staple := func(p *program.Builder, B, C program.Value) program.Value {
		return lineStaple(p, mu, B, C, stored(p).Shift(behind))
	}
	store = t.space.Compile(func(p *program.Builder) { p.Store(program.Y, 0, t.bridges(p, here, mu)[1]) })
	lead := t.space.Compile(func(p *program.Builder) {
		bridges := t.bridges(p, here, mu)
		U := update(p, mu, link(p), staple(p, bridges[0], bridges[1]))
		p.Store(program.U, mu, U)
		p.Store(program.Y, 0, p.Sum(fields.Matrix, program.Scaled(one, t.bridges(p, ahead, mu)[0]), program.Product(U.Adjoint(), bridges[1])))
	})
	follow := t.space.Compile(func(p *program.Builder) {
		update.store(p, mu, p.Sum(fields.Matrix, program.Scaled(one, stored(p).Shift(behind)), program.Product(stored(p), link(p).Shift(ahead).Adjoint())))
	})
	single := t.space.Compile(func(p *program.Builder) { update.store(p, mu, staple(p, t.bridges(p, here, mu)[0], stored(p))) })
	return store, append([]*program.Program{leaders: lead, followers: follow}, slices.Repeat([]*program.Program{single}, layers-2)...)
}
