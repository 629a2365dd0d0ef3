package action

import (
	"math"

	"latflow/action/loop"
	"latflow/fields"
	"latflow/params"
)

// Gauge is the action S = -(β/N) Re tr [(1 - 8 C1) Σ plaquettes + C1 Σ rectangles].
type Gauge struct {
	Beta, C1 float64
}

// GaugeOf is the action of a gauge job.
func GaugeOf(t params.Theory) Gauge { return Gauge{Beta: t.Beta, C1: t.C1} }

// Loops are the Wilson loops of one shape. They add -(β/N) Weight Σ_x Σ_Paths Re tr to an action.
type Loops struct {
	Weight float64
	Paths  []loop.Path // from one site; no path crosses a link twice
}

// Loops defines the action, for the engine and for coupling flows alike. The plaquettes come first, whatever their weight.
func (g Gauge) Loops(dims int) []Loops {
	plaquettes, rectangles := Loops{Weight: 1 - 8*g.C1}, Loops{Weight: g.C1}
	for nu := range dims {
		for mu := range nu {
			x, y := loop.Forward(mu), loop.Forward(nu)
			plaquettes.Paths = append(plaquettes.Paths, loop.NewPath(x, y, -x, -y))
			rectangles.Paths = append(rectangles.Paths, loop.NewPath(x, x, y, -x, -x, -y), loop.NewPath(x, y, y, -x, -y, -y))
		}
	}
	if g.PlaquetteOnly() {
		return []Loops{plaquettes}
	}
	return []Loops{plaquettes, rectangles}
}

// PlaquetteOnly reports whether this is the Wilson action.
func (g Gauge) PlaquetteOnly() bool { return g.C1 == 0 }

// Stiffness bounds the action's second derivatives, in units of those of the Wilson action at the same β.
func (g Gauge) Stiffness() float64 { return math.Abs(1-8*g.C1) + 8*math.Abs(g.C1) }

// FreeStiffness is that bound near unit links. There the rectangles multiply the
// curvature of a mode by 1 - C1 (k̂_μ² + k̂_ν²), and each k̂² lies between 0 and 4.
func (g Gauge) FreeStiffness() float64 { return max(1, math.Abs(1-8*g.C1)) }

// Algebra is the algebra of loops for a lattice and a group.
func Algebra(dims int, g fields.Group) loop.Algebra {
	return loop.Algebra{Dims: dims, N: g.N, Special: g.Special}
}

// Terms writes the action as S = β Σ c_i terms[i], where a term is 2 Re tr of the loops of one shape.
func (g Gauge) Terms(a loop.Algebra) (terms []loop.Term, c []float64) {
	scale := -1 / float64(2*a.N)
	for _, loops := range g.Loops(a.Dims) {
		terms, c = append(terms, a.Symmetrize(loop.Loop{Path: loops.Paths[0]})), append(c, scale*loops.Weight)
	}
	return terms, c
}
