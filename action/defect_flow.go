package action

import (
	"cmp"
	"maps"
	"slices"

	"latflow/action/loop"
	"latflow/action/program"
	"latflow/decomp"
	"latflow/fields"
)

// The flow near a defect is one layer that moves each link whose plaquettes cross the defect. A link U is pulled
// toward θ_0 X + θ_1 Σ, with X the staples of those plaquettes and Σ that of the action. Links have the same θ
// if they are of one class under the defect's symmetry. The map's Jacobian and its inverse are exact.

// PullTerms is the number of coefficients of a class.
const PullTerms = 2

// A pullPass moves some links of one class.
type pullPass struct {
	*program.Program
	class int
}

// linkClass tells links apart by their direction, and by the defect's links in their plaquettes.
func (d Defect) linkClass(site decomp.Coord, mu int) (class int, crossing loop.Path) {
	for nu := range d.Box.Dims {
		for _, aside := range []loop.Step{loop.Forward(nu), -loop.Forward(nu)} {
			if n := d.crossings(site, mu, aside); nu != mu && n > 0 {
				class, crossing = class+n, crossing+loop.NewPath(aside)
			}
		}
	}
	if mu == d.Box.Dims-1 {
		class = -class
	}
	return class, crossing
}

func (b *DefectBox) compilePulls() {
	type group struct {
		class, mu int
		crossing  loop.Path // the steps aside to the plaquettes that cross
	}
	links := map[group][]decomp.Coord{}
	for mu := range b.Box.Dims {
		for _, site := range b.nearLinks(mu) {
			if class, crossing := b.linkClass(site, mu); class != 0 {
				links[group{class, mu, crossing}] = append(links[group{class, mu, crossing}], site)
			}
		}
	}
	groups := slices.SortedFunc(maps.Keys(links), func(g, h group) int { return cmp.Or(g.class-h.class, g.mu-h.mu, cmp.Compare(g.crossing, h.crossing)) })
	for i, g := range groups {
		if i == 0 || g.class != groups[i-1].class {
			b.classes++
		}
		pull := b.theory.space.Compile(func(p *program.Builder) { b.pull(p, g.mu, g.crossing) })
		for _, colour := range b.colours(g.mu, links[g]) {
			b.pulls = append(b.pulls, pullPass{pull.On(colour), b.classes - 1})
		}
	}
}

// pull moves the link along mu, and has log det - ΔS as its output.
func (b *DefectBox) pull(p *program.Builder, mu int, crossing loop.Path) {
	var paths []loop.Path
	for i := range len(crossing) {
		paths = append(paths, loop.NewPath(crossing.At(i), loop.Forward(mu), -crossing.At(i)))
	}
	U, staple, k := p.Field(program.U, fields.Matrix, mu), b.staple(p, mu), program.Param(boxCoupling)
	toward := p.Sum(fields.Matrix, program.Product(p.PerSample(0), p.PathSum(program.Offset{}, paths)), program.Product(p.PerSample(1), staple))
	moved := p.Pull(0, program.Param(boxReversed), U, toward)
	p.Output(0, program.RealTrace(k, moved, staple.Adjoint()), program.RealTrace(k.Times(-1), U, staple.Adjoint()))
	p.Store(program.U, mu, moved)
}

// FlowTerms counts the flow's coefficients. Term i is number i mod PullTerms of its class.
func (b *DefectBox) FlowTerms() int { return PullTerms * b.classes }

// Flow applies the layer with the coefficients theta, by term and sample, and returns the work ΔS - log det.
// It leaves out a class whose first list is nil. Reversed, and with -theta, it is the inverse.
func (b *DefectBox) Flow(theta [][]float64, reversed bool) []float64 {
	clear(b.work)
	call := b.call(reversed)
	for _, pass := range inOrder(b.pulls, reversed) {
		if call.PerSample = theta[PullTerms*pass.class:][:PullTerms]; call.PerSample[0] != nil {
			for s, gain := range b.theory.space.Run(pass.Program, call) {
				b.work[s] -= gain
			}
		}
	}
	return b.work
}
