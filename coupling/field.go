package coupling

import (
	"slices"

	"latflow/internal/kernel"
)

// A bundle is some loops that run the same way at each step. Rows number them within their list.
type bundle struct {
	first, rows int
	legs        []leg
}

// A leg is one step of each loop of a bundle.
type leg struct {
	links    *int64
	backward bool
}

// A field is the links U and, for a learner, a force F on each, by which U → exp(X) U changes some
// function by Re tr F†X. Only the part of F that lies in the algebra counts.
type field struct {
	*eigensystem
	links, forces       tiles
	work, ahead, behind tiles

	products                    [2][2]kernel.Kernel // by whether each factor is adjoint
	addTo, copyTo, trace, scale kernel.Kernel
}

func newField(e *eigensystem, links int, learner bool) field {
	f := field{eigensystem: e, links: e.newTiles(e.Reals(), links),
		addTo: e.Combine(e.Reals(), 1, true), copyTo: e.Copy(e.Reals()), trace: e.Trace(false, false), scale: e.Scale(false, true, false)}
	f.work, f.ahead, f.behind = f.matrices(), f.matrices(), f.matrices()
	if learner {
		f.forces = e.newTiles(e.Reals(), links)
	}
	for i := range 4 {
		f.products[i/2][i%2] = e.Mul(i/2 == 1, i%2 == 1, false)
	}
	return f
}

func (f *field) matrices() tiles { return f.newTiles(f.Reals(), bundleRows) }

// bundles joins up to so many consecutive loops.
func (f *field) bundles(loops []path, most int) (all []bundle) {
	for first := 0; first < len(loops); first += all[len(all)-1].rows {
		b := bundle{first: first, rows: 1, legs: make([]leg, len(loops[first]))}
		alike := func(p path) bool {
			return slices.EqualFunc(p, loops[first], func(a, b step) bool { return a.backward() == b.backward() })
		}
		for b.rows < most && first+b.rows < len(loops) && alike(loops[first+b.rows]) {
			b.rows++
		}
		links := make([]int, b.rows)
		for k, s := range loops[first] {
			for r := range links {
				links[r] = loops[first+r][k].link()
			}
			b.legs[k] = leg{f.pick(f.Reals(), links, 0), s.backward()}
		}
		all = append(all, b)
	}
	return all
}

// mul sets c = a b, with each factor adjoint or not.
func (f *field) mul(c, a tiles, adjointA bool, b tiles, adjointB bool) {
	index := func(adjoint bool) int {
		if adjoint {
			return 1
		}
		return 0
	}
	f.run(f.products[index(adjointA)][index(adjointB)], c, a, b)
}

// rotate replaces x by u x u†, or going back by u† x u.
func (f *field) rotate(x, u tiles, back bool) {
	if f.N > 1 {
		f.mul(f.work, u, back, x, false)
		f.mul(x, f.work, false, u, !back)
	}
}

// product takes up a bundle, and sets c to its loops, which have two steps or more.
func (f *field) product(c tiles, b bundle) {
	f.take(b.rows)
	// Results alternate between two matrices, and the last lands in c.
	to, other := c, f.work
	if len(b.legs)%2 == 1 {
		to, other = other, to
	}
	from, adjoint := f.links.picked(b.legs[0].links), b.legs[0].backward
	for _, s := range b.legs[1:] {
		f.mul(to, from, adjoint, f.links.picked(s.links), s.backward)
		from, adjoint, to, other = to, false, other, to
	}
}

// scatter adds to the forces on some links, given the force factor·y for a change
// M → M exp(Y) of their product. It overwrites y.
func (f *field) scatter(legs []leg, factor float64, y tiles) {
	for k, s := range slices.Backward(legs) {
		u, force := f.links.picked(s.links), f.forces.picked(s.links)
		if !s.backward {
			f.rotate(y, u, false)
			f.runTimes(factor, f.addTo, force, y)
		} else if f.runTimes(-factor, f.addTo, force, y); k > 0 {
			f.rotate(y, u, true)
		}
	}
}

// addTraceForce adds the force of factor·Re c* tr L, which is factor·c L†, given the loops L of a bundle. That
// force commutes with L, so it can set out both ways.
func (f *field) addTraceForce(b bundle, loops tiles, factor float64, c tiles) {
	y, half := f.ahead, len(b.legs)/2
	f.run(f.scale, y, c, loops)
	f.run(f.copyTo, f.behind, y)
	f.scatter(b.legs[half:], factor, f.behind)
	for k, s := range b.legs[:half] {
		u, force := f.links.picked(s.links), f.forces.picked(s.links)
		if s.backward {
			f.rotate(y, u, false)
			f.runTimes(-factor, f.addTo, force, y)
		} else if f.runTimes(factor, f.addTo, force, y); k+1 < half {
			f.rotate(y, u, true)
		}
	}
}
