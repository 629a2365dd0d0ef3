package measure

import (
	"fmt"
	"math"
	"math/cmplx"
	"slices"

	"latflow/action"
	"latflow/action/loop"
	"latflow/action/program"
	"latflow/fields"
	"latflow/measure/rectangle"
	"latflow/params"
)

// The results that the rules of topology and flux rest on.
const (
	Plaquette     = "plaquette"
	Charge        = "q"
	ChargeSquared = "q2"
)

// describeGauge does not watch Q, which may be stuck without a transient.
func describeGauge() Description {
	return Description{
		Results: []Traits{
			{Name: Plaquette, Chief: true, History: true, FluxEffect: func(_ string, f Flux) float64 { return f.onLoop(1, f.planes()) }},
			{Name: "plaquette_s", FluxEffect: func(_ string, f Flux) float64 { return onlyIf(!f.Temporal, f.onLoop(1, f.spatialPlanes())) }},
			{Name: "plaquette_t", FluxEffect: func(_ string, f Flux) float64 { return onlyIf(f.Temporal, f.onLoop(1, f.Dims-1)) }},
			{Name: "wilson_", FluxEffect: func(name string, f Flux) float64 {
				var r, t int
				_, _ = fmt.Sscanf(name, "wilson_%dx%d", &r, &t) // another name has no area
				return f.onLoop(r*t, f.planes())
			}},
			// A flux winds the phase of the Polyakov loop.
			{Name: "polyakov", History: true, FluxEffect: func(_ string, f Flux) float64 { return onlyIf(f.Temporal, 1) }},
			{Name: "polyakov_chi"},
			{Name: Charge, Topological: true, History: true, Whole: true},
			{Name: ChargeSquared, Topological: true, Chief: true, FluxEffect: ruledByFlux},
			{Name: "trace", Chief: true, History: true}, // of the theory of one matrix
		},
		Watched: []string{Plaquette, "wilson_2x2", "polyakov"},
		derive:  deriveGauge,
	}
}

func deriveGauge(q Quantities, e *Ensemble) error {
	if q[Charge] != nil && q[ChargeSquared] == nil {
		q[ChargeSquared] = q[Charge].mapped(square)
	}
	if q["polyakov"] == nil {
		return nil
	}
	if len(e.Size) == 0 {
		return errNoSize
	}
	q.addSusceptibility("polyakov_chi", "polyakov", e.Size[:len(e.Size)-1])
	return nil
}

// gaugeMeter measures loops as Re tr W / N, averaged over sites and planes, both ways round; the modulus
// of the volume average of tr P / N as polyakov; and in 2D U(N), Q = Σ arg det P / 2π as q.
type gaugeMeter struct {
	space *action.Space
	names []string
	// Each column of loops is the mean of some of the program's terms.
	terms   []loop.Term
	columns [][]int
	program *program.Program
	// The remaining columns are means of large loops, by their numbers.
	largeOf map[int][]int
	large   *rectangle.Meter
	charge  bool
}

// smallLoop is the longest side of a loop that each site multiplies out itself, in the pass that
// takes the plaquette. If any loop is larger, all count as large, since they share their products.
const smallLoop = 2

// newGaugeMeter returns the meter of a gauge field, with Wilson loops of the given sides.
func newGaugeMeter(space *action.Space, wilsonLoops []params.Loop) Meter {
	dims := space.Lattice().Dims
	m := &gaugeMeter{space: space, largeOf: map[int][]int{}, charge: dims == 2 && !space.Group().Special}
	column := func(name string, terms ...int) { m.names, m.columns = append(m.names, name), append(m.columns, terms) }
	m.terms = []loop.Term{sumOf(rectangles(dims, 1, 1, func(nu int) bool { return nu == dims-1 }))}
	if dims == 2 {
		column(Plaquette, 0)
	} else {
		m.terms = append(m.terms, sumOf(rectangles(dims, 1, 1, func(nu int) bool { return nu < dims-1 })))
		column(Plaquette, 0, 1)
		column("plaquette_s", 1)
		column("plaquette_t", 0)
	}
	var large []rectangle.Loop
	anyLarge := slices.ContainsFunc(wilsonLoops, func(l params.Loop) bool { return max(l.R, l.T) > smallLoop })
	for _, sides := range wilsonLoops {
		loops := rectangles(dims, sides.R, sides.T, everyPlane)
		if !anyLarge {
			column(sides.Observable(), len(m.terms))
			m.terms = append(m.terms, sumOf(loops))
			continue
		}
		for _, l := range loops {
			m.largeOf[len(m.names)], large = append(m.largeOf[len(m.names)], len(large)), append(large, l)
		}
		column(sides.Observable())
	}
	m.large = rectangle.NewMeter(space, large)
	m.names = append(m.names, "polyakov")
	if m.charge {
		m.names = append(m.names, Charge)
	}
	m.program = space.Compile(func(p *program.Builder) {
		p.Values(0, m.terms)
		if m.charge {
			p.Output(len(m.terms), program.Scaled(program.Number(1), plaquetteAngle(p, 0, 1)))
		}
	})
	return m
}

func (m *gaugeMeter) Names() []string { return m.names }

func (m *gaugeMeter) Measure(U action.Field, rows [][]float64) {
	lattice, n := m.space.Lattice(), m.space.Samples()
	unit := float64(m.space.Group().N * lattice.Volume())
	sums := m.space.Run(m.program, action.Call{Fields: action.Fields{U}})
	for s, row := range rows {
		for c, terms := range m.columns {
			sum, count := 0.0, 0
			for _, i := range terms {
				sum, count = sum+sums[i*n+s], count+len(m.terms[i].Monomials)
			}
			row[c] = sum / (unit * float64(max(count, 1)))
		}
		if m.charge {
			row[len(m.columns)+1] = math.Round(sums[len(m.terms)*n+s]/(2*math.Pi)) + 0 // not -0
		}
	}
	sums = m.large.Sums(U)
	for c, loops := range m.largeOf {
		for s, row := range rows {
			for _, i := range loops {
				row[c] += sums[i*n+s]
			}
			row[c] /= unit * float64(len(loops))
		}
	}
	for s, sum := range m.space.Polyakov(U) {
		rows[s][len(m.columns)] = cmplx.Abs(sum) * float64(lattice.Size[lattice.Dims-1]) / unit
	}
}

// rectangles lists the a×b loops in the planes for which keep holds.
func rectangles(dims, a, b int, keep func(nu int) bool) (loops []rectangle.Loop) {
	for nu := range dims {
		for mu := 0; mu < nu && keep(nu); mu++ {
			loops = append(loops, rectangle.Loop{Mu: mu, Nu: nu, Width: a, Height: b})
			if a != b {
				loops = append(loops, rectangle.Loop{Mu: mu, Nu: nu, Width: b, Height: a})
			}
		}
	}
	return loops
}

func everyPlane(int) bool { return true }

func sumOf(loops []rectangle.Loop) (term loop.Term) {
	for _, l := range loops {
		p := loop.Rectangle(l.Mu, l.Nu, l.Width, l.Height)
		term.Monomials = append(term.Monomials, loop.Monomial{Weight: 1, Loops: []loop.Loop{{Path: p}}})
	}
	return term
}

// plaquetteAngle is arg det P, in the plane of the axes mu and nu.
func plaquetteAngle(p *program.Builder, mu, nu int) program.Value {
	return p.Apply(program.Angle, fields.Real, nil, p.Path(program.Offset{}, loop.Rectangle(mu, nu, 1, 1)))
}
