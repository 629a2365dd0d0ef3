// Package measure takes the observables of configurations.
package measure

import (
	"slices"
	"strconv"

	"latflow/action"
	"latflow/action/program"
	"latflow/fields"
	"latflow/params"
)

// A Meter measures the configurations of one Backend.
type Meter interface {
	Names() []string
	// Measure writes the values of sample s to the start of rows[s].
	Measure(U action.Field, rows [][]float64)
}

// NewMeter returns the meter of a space's history. Only links have Wilson loops.
func NewMeter(space *action.Space, wilsonLoops []params.Loop) Meter {
	if space.HasLinks() {
		return Gauge(space, wilsonLoops)
	}
	return Scalar(space)
}

// Values returns what a meter measures, by sample of its space.
func Values(m Meter, space *action.Space, U action.Field) [][]float64 {
	width := len(m.Names())
	rows := slices.Collect(slices.Chunk(make([]float64, space.Samples()*width), width))
	m.Measure(U, rows)
	return rows
}

// scalarMeter measures φ̄, the volume average, as phi; the average of φ² as phi2; |φ̄| as abs_phi;
// and as corr_t, V_space φ̄(t0) φ̄(t0 + t) averaged over t0, where φ̄(t) is the average of a time slice.
type scalarMeter struct {
	space   *action.Space
	moments *program.Program
	names   []string
	slices  []float64
}

// MaxSeparation is the largest time separation at which the two-point function is measured.
const MaxSeparation = 128

// Scalar returns the meter of a real scalar field.
func Scalar(space *action.Space) Meter {
	extent := space.Lattice().Size[space.Lattice().Dims-1]
	m := &scalarMeter{space: space, names: []string{"phi", "phi2", "abs_phi"}, slices: make([]float64, 2*extent)}
	m.moments = space.Compile(func(p *program.Builder) {
		phi := p.Field(0, fields.Real, 0)
		p.Output(0, program.Inner(program.Number(1), phi, phi))
	})
	for t := range min(extent/2, MaxSeparation) + 1 {
		m.names = append(m.names, "corr_"+strconv.Itoa(t))
	}
	return m
}

func (m *scalarMeter) Names() []string { return m.names }

func (m *scalarMeter) Measure(phi action.Field, rows [][]float64) {
	volume, extent, n := float64(m.space.Lattice().Volume()), len(m.slices)/2, m.space.Samples()
	for s, sum := range m.space.Run(m.moments, action.Call{Fields: [3]action.Field{phi}}) {
		rows[s][1] = sum / volume
	}
	sums := m.space.SliceSums(phi)
	for s, row := range rows {
		total := 0.0
		for t := range extent {
			m.slices[t], m.slices[extent+t] = sums[t*n+s], sums[t*n+s]
			total += sums[t*n+s]
		}
		row[0], row[2] = total/volume, max(total, -total)/volume
		for t := range m.names[3:] {
			sum := 0.0
			for t0, x := range m.slices[:extent] {
				sum += x * m.slices[t0+t]
			}
			row[3+t] = sum / volume
		}
	}
}
