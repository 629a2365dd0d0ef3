package program

import (
	"slices"

	"latflow/action/loop"
	"latflow/fields"
)

// staples returns, for a term of single traces of equal weight w, the paths from a site to
// the next along mu that close its loops through that link. The part of the term that
// depends on the link is w Re tr U S†, with S their sum. No loop may repeat a link.
func staples(term loop.Term, mu int) (paths []loop.Path) {
	for _, m := range term.Monomials {
		for _, p := range []loop.Path{m.Loops[0].Path, m.Loops[0].Path.Reverse()} {
			for i := range len(p) {
				if p.At(i) == loop.Forward(mu) {
					paths = append(paths, (p[i+1:] + p[:i]).Reverse())
				}
			}
		}
	}
	return paths
}

// Staple is the sum of a term's staples.
func (b *Builder) Staple(term loop.Term, mu int) Value { return b.PathSum(Offset{}, staples(term, mu)) }

// PathSum adds up paths between the same two sites. Those that end in the same
// link are added before they are multiplied by it.
func (b *Builder) PathSum(from Offset, paths []loop.Path) Value {
	if len(paths) == 1 {
		return b.Path(from, paths[0])
	}
	end := from.Add(paths[0].End())
	var steps []loop.Step
	heads := map[loop.Step][]loop.Path{}
	for _, p := range paths {
		last := p.At(len(p) - 1)
		if !slices.Contains(steps, last) {
			steps = append(steps, last)
		}
		heads[last] = append(heads[last], p[:len(p)-1])
	}
	var terms []Term
	for _, last := range steps {
		terms = append(terms, Product(b.PathSum(from, heads[last]), b.Link(end.Move(-last), last)))
	}
	return b.Sum(fields.Matrix, terms...)
}
