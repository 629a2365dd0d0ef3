package action

import (
	"math"
	"slices"

	"latflow/action/loop"
	"latflow/action/program"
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
	Paths  []loop.Path // from one site: one whole orbit of the point group, each loop once. None crosses a link twice.
}

// Loops defines the action, for the engine and for coupling flows alike. The plaquettes come first, whatever their weight.
func (g Gauge) Loops(dims int) []Loops {
	plaquettes, rectangles := Loops{Weight: 1 - 8*g.C1}, Loops{Weight: g.C1}
	for nu := range dims {
		for mu := range nu {
			plaquettes.Paths = append(plaquettes.Paths, loop.Rectangle(mu, nu, 1, 1))
			rectangles.Paths = append(rectangles.Paths, loop.Rectangle(mu, nu, 2, 1), loop.Rectangle(mu, nu, 1, 2))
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

// A GaugeTheory is a gauge action on one Backend.
type GaugeTheory struct {
	space *Space
	// S = β Σ c_i terms[i]
	beta  float64
	terms []loop.Term
	c     []float64
	// The staple weighs the terms in units of the largest |c_i|, and holds links up to reach sites away.
	unit  float64
	reach int

	value, force *program.Program
	stored       Field // the bridges of local updates with rectangles
	params       [2]float64
	action       []float64
}

// Bind sets up the action on a space of links.
func (g Gauge) Bind(s *Space) *GaugeTheory { return g.bind(s, false) }

// Gradient sets up X ← keep·X + h Z, where Z drives the action's gradient flow. That is ∂S, but twice that on
// the links within an open end, which stand for half a cell, as in openQCD.
func (g Gauge) Gradient(s *Space) func(U, X Field, keep, h float64) {
	return g.bind(s, s.IsOpen()).Force
}

func (g Gauge) bind(s *Space, doubleEnds bool) *GaugeTheory {
	t := &GaugeTheory{beta: g.Beta, space: s, action: make([]float64, s.Samples())}
	t.terms, t.c = g.Terms(Algebra(s.Lattice().Dims, s.Group()))
	t.reach = reachOf(t.terms)
	for _, c := range t.c {
		t.unit = max(t.unit, math.Abs(c))
	}
	if s.IsOpen() {
		t.value = s.Compile(g.openValues)
	} else {
		t.value = s.Compile(func(p *program.Builder) { p.Values(0, t.terms) })
	}
	t.force = s.each(func(p *program.Builder, mu int) {
		k := []program.Coefficient{program.Param(0), program.Param(1)}
		U, P := p.Field(program.U, fields.Matrix, mu), p.Field(program.X, fields.Algebra, mu)
		staple := t.staple(p, mu)
		if doubleEnds && mu < p.Dims-1 {
			staple = p.Mul(weight(p, inverseWeight), staple)
		}
		p.Store(program.X, mu, p.Apply(program.Project, fields.Algebra, k, U, staple, P))
	})
	return t
}

// staple is the Σ for which the action depends on the link U as -coupling() Re tr U Σ†.
func (t *GaugeTheory) staple(p *program.Builder, mu int) program.Value {
	return p.Staple(mu, t.bridges(p, program.Offset{}, mu))
}

func (t *GaugeTheory) bridges(p *program.Builder, from program.Offset, mu int) []program.Value {
	var weights []float64
	for _, c := range t.c {
		weights = append(weights, -c/t.unit)
	}
	return t.bridgesOf(p, from, weights, mu)
}

// bridgesOf takes as many of the terms as there are weights.
func (t *GaugeTheory) bridgesOf(p *program.Builder, from program.Offset, weights []float64, mu int) []program.Value {
	if t.space.IsOpen() && mu < p.Dims-1 {
		return p.ScaledBridges(from, t.terms[:len(weights)], weights, mu, weight(p, sliceWeight))
	}
	return p.Bridges(from, t.terms[:len(weights)], weights, mu)
}

// coupling has the sign of β, whatever those of the terms are. The heatbath needs that.
func (t *GaugeTheory) coupling() float64 { return 2 * t.beta * t.unit }

// On is the space of links.
func (t *GaugeTheory) On() *Space { return t.space }

// Action is S for each sample.
func (t *GaugeTheory) Action(U Field) []float64 { return t.actionAt(U, t.beta) }

func (t *GaugeTheory) actionAt(U Field, beta float64) []float64 {
	values := t.space.Run(t.value, Call{Fields: Fields{U}})
	clear(t.action)
	for i, c := range t.c {
		for s := range t.action {
			t.action[s] += beta * c * values[i*len(t.action)+s]
		}
	}
	return t.action
}

// Force is P ← keep·P + h ∂S.
func (t *GaugeTheory) Force(U, P Field, keep, h float64) {
	t.params = [2]float64{-h * t.coupling(), keep}
	t.space.Run(t.force, Call{Fields: Fields{U, P}, Params: t.params[:]})
}

// SchwingerDyson describes the identity's sides. A link U that a loop W holds once has Δ_U W = -C_F W, so its staple gives both.
//
// On an extent of 2 a rectangle holds a link twice. The sides are then ∂S_P·∂S and ΔS_P, with S_P the
// plaquettes alone at the coupling of the staple, and the identity holds just as well.
func (t *GaugeTheory) SchwingerDyson(p *program.Builder) {
	k := t.coupling()
	wraps := t.reach > 1 && slices.Min(t.space.Lattice().Extents()) <= t.reach
	for mu := range p.Dims {
		U, staple := p.Field(program.U, fields.Matrix, mu), t.staple(p, mu)
		force := func(staple program.Value) program.Value {
			return p.Apply(program.Project, fields.Algebra, []program.Coefficient{program.Number(-k)}, U, staple)
		}
		whole := force(staple)
		part := whole
		if wraps {
			staple = t.bridgesOf(p, program.Offset{}, []float64{1}, mu)[0]
			part = force(staple)
		}
		p.Output(SquaredForce, program.Inner(one, part, whole))
		p.Output(Laplacian, program.RealTrace(program.Number(k*casimir(p.Group)), U, staple.Adjoint()))
	}
}

// casimir is the C_F of T^a T^a = -C_F.
func casimir(g fields.Group) float64 { return float64(g.Generators()) / float64(2*g.N) }

// A Path is the theories S_t = S_0 + t (S_1 - S_0) that annealing and training go through. S_1 is
// the Gauge action, and S_0 the same at the coupling Start, which is 0 for the Haar measure.
type Path struct {
	Gauge
	Start float64
}

// PathOf is the path of a gauge job.
func PathOf(job *params.Job) Path { return Path{GaugeOf(job.Theory), job.Prior.Beta} }

// At is the action at time t.
func (p Path) At(t float64) Gauge {
	g := p.Gauge
	if t != 1 { // the end is the job's coupling itself, not that to rounding
		g.Beta = p.Start + t*(p.Beta-p.Start)
	}
	return g
}

// A PathTheory is a path on one Backend. As a theory, it is that of its present time.
type PathTheory struct {
	*GaugeTheory
	Path Path
}

// Bind sets up the path on a space of links, at t = 1.
func (p Path) Bind(s *Space) *PathTheory { return &PathTheory{p.Gauge.Bind(s), p} }

// MoveTo sets the time.
func (t *PathTheory) MoveTo(time float64) { t.beta = t.Path.At(time).Beta }

// Change is S_to - S_from for each sample. The next call to the theory overwrites it.
func (t *PathTheory) Change(U Field, from, to float64) []float64 {
	return t.actionAt(U, t.Path.At(to).Beta-t.Path.At(from).Beta)
}
