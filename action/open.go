package action

import (
	"slices"

	"latflow/action/program"
	"latflow/decomp"
	"latflow/fields"
)

// With open boundaries (arXiv:1105.4749) no link leaves the last time slice, and the loops within the first and the last
// slice count half. The missing links are stored as zeros, as openQCD has them. A loop that holds one then vanishes, and
// every update, which multiplies a link from the left, keeps it. So the lattice remains a torus to the back end.

// The components of the field W of an open space, which depend only on time. They are complex, to multiply matrices.
const (
	sliceWeight   = iota // of the loops within the slice
	inverseWeight        // 1 over that
	hasTimeLink          // 0 on the last slice, and else 1
	weightComponents
)

// weights is that field. It is filled at its first use, when all programs are known.
type weights struct {
	field  Field
	filled bool
}

// OpenLinks returns the space of gauge fields with open boundaries in time.
func OpenLinks(b Backend) *Space {
	return links(b, &weights{field: b.NewField(fields.Shape{Kind: fields.Complex, Components: weightComponents})})
}

// IsOpen reports whether the space has open boundaries.
func (s *Space) IsOpen() bool { return s.weights != nil }

// Run is the Backend's, with the weights of an open space as the field W.
func (s *Space) Run(p *program.Program, call Call) []float64 { return s.Backend.Run(p, s.weigh(call)) }

func (s *Space) weigh(call Call) Call {
	if !s.IsOpen() {
		return call
	}
	if !s.weights.filled {
		s.weights.filled = true
		s.fillWeights()
	}
	call.Fields[program.W] = s.weights.field
	return call
}

func (s *Space) fillWeights() {
	l := s.Layout()
	time, rows := l.Dims-1, decomp.Box{Lo: l.Origin}
	for mu, extent := range l.Block {
		rows.Hi[mu] = l.Origin[mu] + extent
	}
	rows.Hi[0] = rows.Lo[0] + 1
	for sample := range s.Samples() {
		block := s.Host(s.weights.field, sample)
		for site := range rows.Sites() {
			w, linked := 1.0, 1.0
			if t, last := site[time], l.Size[time]-1; t == last {
				w, linked = 0.5, 0
			} else if t == 0 {
				w = 0.5
			}
			reals := [2 * weightComponents]float64{2 * sliceWeight: w, 2 * inverseWeight: 1 / w, 2 * hasTimeLink: linked}
			block.WriteRow(site[:l.Dims], slices.Repeat(reals[:], l.Block[0]))
		}
	}
}

func weight(p *program.Builder, component int) program.Value {
	return p.Field(program.W, fields.Complex, component)
}

func realWeight(p *program.Builder, component int) program.Value {
	return p.Sum(fields.Real, program.Scaled(one, weight(p, component)))
}

// setLink stores a new link that is no multiple of the old one, unless the space lacks that link.
func (s *Space) setLink(p *program.Builder, mu int, U program.Value) {
	if s.IsOpen() && mu == p.Dims-1 {
		zero := p.Sum(fields.Matrix, program.Scaled(program.Number(0), p.Identity()))
		U = p.Apply(program.Choose, fields.Matrix, nil, U, zero, realWeight(p, hasTimeLink))
	}
	p.Store(program.U, mu, U)
}

// missingLinks counts the zeros of a configuration.
func (s *Space) missingLinks() int {
	if l := s.Lattice(); s.IsOpen() {
		return l.Volume() / l.Size[l.Dims-1]
	}
	return 0
}

// openValues is Builder.Values of the action's terms, with the weights.
func (g Gauge) openValues(p *program.Builder) {
	var here program.Offset
	for i, loops := range g.Loops(p.Dims) {
		for _, path := range loops.Paths {
			half := len(path) / 2
			trace := program.RealTrace(program.Number(2), p.Path(here, path[:half]), p.Path(here, path[half:].Reverse()).Adjoint())
			if p.IsSpatial(path) {
				trace = program.Inner(one, realWeight(p, sliceWeight), p.Sum(fields.Real, trace))
			}
			p.Output(i, trace)
		}
	}
}
