package measure

import (
	"math"
	"slices"

	"latflow/action"
	"latflow/action/program"
	"latflow/fields"
	"latflow/io/runfolder"
	"latflow/measure/analysis"
	"latflow/params"
)

// checkMeter measures what tests a chain: the sums ∂S·∂S and ΔS, and then any fluxes.
type checkMeter struct {
	space   *action.Space
	names   []string
	program *program.Program
}

// Checks returns the meter of a theory whose Schwinger-Dyson identity has the given sides, which are nil if it is not known.
// For U(N) links above 2D, it adds the flux Σ arg det P / 2π through each plane, averaged over the planes that are parallel to it.
func Checks(space *action.Space, schwingerDyson func(*program.Builder), links bool) Meter {
	m, lattice := &checkMeter{space: space}, space.Lattice()
	m.program = space.Compile(func(p *program.Builder) {
		if schwingerDyson != nil {
			m.names = []string{action.SquaredForce: analysis.SquaredForce, action.Laplacian: analysis.Laplacian}
			schwingerDyson(p)
		}
		if !links || !HasFlux(space) {
			return
		}
		for nu := range p.Dims {
			for mu := range nu {
				parallel := float64(lattice.Volume() / (lattice.Size[mu] * lattice.Size[nu]))
				angle := p.Apply(program.Angle, fields.Real, nil, p.Path(program.Offset{}, rectangle(mu, nu, 1, 1)))
				p.Output(len(m.names), program.Scaled(program.Number(1/(2*math.Pi*parallel)), angle))
				m.names = append(m.names, analysis.FluxColumn(p.Dims, mu, nu))
			}
		}
	})
	return m
}

// HasFlux reports whether Checks measures any flux on a space of links.
func HasFlux(space *action.Space) bool { return !space.Group().Special && space.Lattice().Dims > 2 }

func (m *checkMeter) Names() []string { return m.names }

func (m *checkMeter) Measure(U action.Field, rows [][]float64) {
	sums := m.space.Run(m.program, action.Call{Fields: [3]action.Field{U}})
	for s, row := range rows {
		for i := range m.names {
			row[i] = sums[i*m.space.Samples()+s]
		}
	}
}

// forcesPerCheck is the work between two checks. A check costs one or two forces, and so stays under 2% of the run.
const forcesPerCheck = 120

func checks(shape params.Shape, theory *params.Theory) Observable {
	o := Observable{Table: runfolder.ChecksFile, Drawn: true, Due: func(index int, pace Pace) bool {
		return index/pace.Together%((forcesPerCheck+pace.Forces-1)/pace.Forces) == 0
	}}
	dims := len(shape.Size)
	if theory != nil && dims > 0 {
		o.Columns = []string{action.SquaredForce: analysis.SquaredForce, action.Laplacian: analysis.Laplacian}
	}
	for nu := range dims {
		for mu := 0; mu < nu && shape.N > 0 && !shape.Special && dims > 2; mu++ {
			o.Columns = append(o.Columns, analysis.FluxColumn(dims, mu, nu))
		}
	}
	o.Bind = func(space *action.Space) Probe {
		var schwingerDyson func(*program.Builder)
		if theory != nil {
			schwingerDyson = action.Bind(*theory, space).SchwingerDyson
		}
		meter := Checks(space, schwingerDyson, space.HasLinks())
		return func(U action.Field, _ float64, _ func() bool) [][][]float64 {
			return slices.Collect(slices.Chunk(Values(meter, space, U), 1))
		}
	}
	return o
}
