// Package rectangle measures rectangular Wilson loops of any size, on any field of links.
//
// Loops of one plane share their products, by a ruler. A loop that has nothing to share is made of its
// four sides, and the smallest loops of all planes take one pass together.
//
// Which products are formed follows from the list of loops alone, so the sums are the same bytes on any layout.
// The layout decides only how many steps a pass over the lattice takes, and so no loop deepens the halo.
package rectangle

import (
	"cmp"
	"slices"

	"latflow/action"
	"latflow/fields"
)

// A Loop goes Width steps along the axis Mu, then Height steps along Nu, and back. It is fastest with Mu < Nu.
type Loop struct{ Mu, Nu, Width, Height int }

// A Meter measures some loops on the configurations of one Backend.
type Meter struct {
	space  *action.Space
	places map[Loop][]int // in the list
	passes []pass
	work   action.Field
	sums   []float64
}

// NewMeter sets up the loops on a space of links.
func NewMeter(space *action.Space, loops []Loop) *Meter {
	plan := newPlanner(space)
	plan.measure(loops)
	m := &Meter{space: space, places: map[Loop][]int{}, passes: plan.passes, sums: make([]float64, len(loops)*space.Samples())}
	for i, l := range loops {
		m.places[l] = append(m.places[l], i)
	}
	if len(plan.busy) > 0 {
		m.work = space.NewField(fields.Shape{Kind: fields.Matrix, Components: len(plan.busy)})
	}
	return m
}

// measure chooses how each loop is made. The plaquettes always go with the small ones, so that other loops do not change their rounding.
func (pl *planner) measure(loops []Loop) {
	inOrder := func(a, b Loop) int { return cmp.Or(a.Mu-b.Mu, a.Nu-b.Nu, b.Height-a.Height, a.Width-b.Width) }
	loops = slices.Compact(slices.SortedFunc(slices.Values(loops), inOrder))
	small, left := partition(loops, func(l Loop) bool { return l.Width*l.Height == 1 })
	var lone []Loop
	for len(left) > 0 {
		r := newRuler(left)
		taken := r.loops
		if _, large := partition(taken, Loop.isSmall); len(large) > 0 && r.cost() < sidesCost(large, pl.space.Lattice().Dims) {
			pl.byRuler(r)
		} else {
			taken, _ = partition(taken, func(l Loop) bool { return l.Height == left[0].Height })
			more, large := partition(taken, Loop.isSmall)
			small, lone = append(small, more...), append(lone, large...)
		}
		_, left = partition(left, func(l Loop) bool { return slices.Contains(taken, l) })
	}
	pl.bySides(lone)
	pl.small(slices.SortedFunc(slices.Values(small), inOrder))
}

func partition(loops []Loop, test func(Loop) bool) (yes, no []Loop) {
	for _, l := range loops {
		if test(l) {
			yes = append(yes, l)
		} else {
			no = append(no, l)
		}
	}
	return yes, no
}

// Sums returns Re tr of loop i, summed over the sites of sample s, as element i·Samples() + s. The next call overwrites it.
func (m *Meter) Sums(links action.Field) []float64 {
	n := m.space.Samples()
	for _, pass := range m.passes {
		sums := m.space.Run(pass.program, action.Call{Fields: action.Fields{links, m.work}})
		for output, l := range pass.outputs {
			for _, i := range m.places[l] {
				copy(m.sums[i*n:][:n], sums[output*n:])
			}
		}
	}
	return m.sums
}
