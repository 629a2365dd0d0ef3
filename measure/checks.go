package measure

import (
	"math"
	"slices"

	"latflow/action"
	"latflow/action/program"
	"latflow/io/runfolder"
	"latflow/params"
)

// The columns of checks.csv that hold the two sides of the Schwinger-Dyson identity ⟨∂S·∂S⟩ = ⟨ΔS⟩, and their ratio.
const (
	SquaredForce   = "force2"
	Laplacian      = "laplacian"
	SchwingerDyson = "schwinger_dyson"
)

// describeChecks has what tests a chain: HMC's ⟨exp(-ΔH)⟩, the Schwinger-Dyson identity and the fluxes.
func describeChecks() Description {
	const boltzmann = "exp_minus_delta_h"
	return Description{
		Results: []Traits{{Name: boltzmann, Identity: true, Minor: true}, {Name: SchwingerDyson, Identity: true}},
		plan:    planChecks,
		derive: func(q Quantities, e *Ensemble) error {
			if deltaH := e.History.Series(DeltaH); deltaH != nil {
				q[boltzmann] = &Quantity{Chain: deltaH.Map(func(dH float64) float64 { return math.Exp(-dH) })}
			}
			return nil
		},
	}
}

// forcesPerCheck is the work between two checks. A check costs one or two forces, and so stays under 2% of the run.
const forcesPerCheck = 120

func planChecks(shape params.Shape, theory *params.Theory, _ params.Measure) *Observable {
	columns, _ := checkColumns(len(shape.Size), theory != nil, shape.N > 0 && !shape.Special)
	if columns == nil {
		return nil
	}
	return &Observable{Table: runfolder.ChecksFile, Columns: columns, Drawn: true,
		Due: func(index int, pace Pace) bool {
			batchesPerCheck := (forcesPerCheck + pace.Forces - 1) / pace.Forces
			return index/pace.Together%batchesPerCheck == 0
		},
		Bind: func(space *action.Space) Probe {
			var schwingerDyson func(*program.Builder)
			if theory != nil {
				schwingerDyson = action.Bind(*theory, space).SchwingerDyson
			}
			meter := Checks(space, schwingerDyson, space.HasLinks())
			return func(U action.Field, _ float64, _ func() bool) [][][]float64 {
				return slices.Collect(slices.Chunk(Values(meter, space, U), 1))
			}
		}}
}

// checkColumns names the sides of the identity if the action is known, and then for U(N) links the fluxes,
// whose pairs of axes it returns too.
func checkColumns(dims int, identity, unitary bool) (names []string, planes [][2]int) {
	if identity && dims > 0 {
		names = []string{action.SquaredForce: SquaredForce, action.Laplacian: Laplacian}
	}
	if unitary && dims > 2 {
		for nu := range dims {
			for mu := range nu {
				names, planes = append(names, FluxColumn(dims, mu, nu)), append(planes, [2]int{mu, nu})
			}
		}
	}
	return names, planes
}

type checkMeter struct {
	space   *action.Space
	names   []string
	program *program.Program
}

// Checks returns the meter of a theory whose Schwinger-Dyson identity has the given sides, which are nil if it is not known.
// Each flux is averaged over the planes that are parallel.
func Checks(space *action.Space, schwingerDyson func(*program.Builder), links bool) Meter {
	lattice := space.Lattice()
	names, planes := checkColumns(lattice.Dims, schwingerDyson != nil, links && !space.Group().Special)
	return &checkMeter{space, names, space.Compile(func(p *program.Builder) {
		if schwingerDyson != nil {
			schwingerDyson(p)
		}
		firstFlux := len(names) - len(planes)
		for i, plane := range planes {
			mu, nu := plane[0], plane[1]
			parallel := float64(lattice.Volume() / (lattice.Size[mu] * lattice.Size[nu]))
			p.Output(firstFlux+i, program.Scaled(program.Number(1/(2*math.Pi*parallel)), plaquetteAngle(p, mu, nu)))
		}
	})}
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
