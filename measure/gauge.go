package measure

import (
	"fmt"
	"math"
	"math/cmplx"

	"latflow/action"
	"latflow/action/loop"
	"latflow/action/program"
	"latflow/fields"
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
	// Large loops are the remaining paths, by column.
	large  map[int][]loop.Path
	walker *walker
	charge bool
}

// smallLoop is the longest side of a loop that each site multiplies out itself. Larger loops
// would need as deep a halo, so they are built by shifts of one site.
const smallLoop = 2

// newGaugeMeter returns the meter of a gauge field, with Wilson loops of the given sides.
func newGaugeMeter(space *action.Space, wilsonLoops []params.Loop) Meter {
	dims := space.Lattice().Dims
	m := &gaugeMeter{space: space, large: map[int][]loop.Path{}, charge: dims == 2 && !space.Group().Special}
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
	for _, sides := range wilsonLoops {
		name, paths := sides.Observable(), rectangles(dims, sides.R, sides.T, everyPlane)
		if max(sides.R, sides.T) > smallLoop {
			m.large[len(m.names)] = paths
			column(name)
		} else {
			column(name, len(m.terms))
			m.terms = append(m.terms, sumOf(paths))
		}
	}
	if len(m.large) > 0 {
		m.walker = newWalker(space)
	}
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
	for c := range m.columns {
		for _, path := range m.large[c] {
			for s, sum := range m.walker.trace(U, path) {
				rows[s][c] += sum / (unit * float64(len(m.large[c])))
			}
		}
	}
	for s, sum := range m.space.Polyakov(U) {
		rows[s][len(m.columns)] = cmplx.Abs(sum) * float64(lattice.Size[lattice.Dims-1]) / unit
	}
}

// rectangles lists the a×b loops in the planes for which keep holds.
func rectangles(dims, a, b int, keep func(nu int) bool) (paths []loop.Path) {
	for nu := range dims {
		for mu := 0; mu < nu && keep(nu); mu++ {
			paths = append(paths, loop.Rectangle(mu, nu, a, b))
			if a != b {
				paths = append(paths, loop.Rectangle(mu, nu, b, a))
			}
		}
	}
	return paths
}

func everyPlane(int) bool { return true }

func sumOf(paths []loop.Path) (term loop.Term) {
	for _, p := range paths {
		term.Monomials = append(term.Monomials, loop.Monomial{Weight: 1, Loops: []loop.Loop{{Path: p}}})
	}
	return term
}

// plaquetteAngle is arg det P, in the plane of the axes mu and nu.
func plaquetteAngle(p *program.Builder, mu, nu int) program.Value {
	return p.Apply(program.Angle, fields.Real, nil, p.Path(program.Offset{}, loop.Rectangle(mu, nu, 1, 1)))
}

// A walker builds a path at every site, from its end: W(x) ← link(x → x+s) W(x+s).
type walker struct {
	space           *action.Space
	work            [2]action.Field
	start, finish   *program.Program
	prependPrograms map[loop.Step]*program.Program
}

func newWalker(space *action.Space) *walker {
	shape := fields.Shape{Kind: fields.Matrix, Components: 1}
	w := &walker{space: space, work: [2]action.Field{space.NewField(shape), space.NewField(shape)}, prependPrograms: map[loop.Step]*program.Program{}}
	w.start = space.Compile(func(p *program.Builder) { p.Store(program.U, 0, p.Identity()) })
	w.finish = space.Compile(func(p *program.Builder) {
		p.Output(0, program.RealTrace(program.Number(1), p.Field(program.U, fields.Matrix, 0), p.Identity()))
	})
	for mu := range space.Lattice().Dims {
		for _, s := range []loop.Step{loop.Forward(mu), -loop.Forward(mu)} {
			w.prependPrograms[s] = space.Compile(func(p *program.Builder) {
				var here program.Offset
				p.Store(program.Y, 0, p.Mul(p.Link(here, s), p.Field(program.X, fields.Matrix, 0).Shift(here.Move(s))))
			})
		}
	}
	return w
}

// trace is Re tr of a closed path, summed over all sites.
func (w *walker) trace(U action.Field, path loop.Path) []float64 {
	from, to := w.work[0], w.work[1]
	w.space.Run(w.start, action.Call{Fields: action.Fields{from}})
	for i := len(path) - 1; i >= 0; i-- {
		w.space.Run(w.prependPrograms[path.At(i)], action.Call{Fields: action.Fields{U, from, to}})
		from, to = to, from
	}
	return w.space.Run(w.finish, action.Call{Fields: action.Fields{from}})
}
