package action

import (
	"math"

	"latflow/action/program"
	"latflow/fields"
)

// A Start fills a batch with the first configurations of its chains.
type Start struct {
	space   *Space
	program *program.Program
}

// Fill writes them.
func (s Start) Fill(U Field, draw fields.Draw) {
	s.space.Run(s.program, Call{Fields: [3]Field{U}, Draw: draw})
}

// Slab returns the start that fills only the first layers across an axis.
func (s Start) Slab(axis, layers int) Start {
	slab := &program.Colour{Member: []bool{true, false}}
	for mu, extent := range s.space.Lattice().Extents() {
		slab.Label[mu] = make([]int, extent)
	}
	for x := layers; x < len(slab.Label[axis]); x++ {
		slab.Label[axis][x] = 1
	}
	return Start{s.space, s.program.On(slab)}
}

// ColdStart is that of Cold.
func (s *Space) ColdStart() Start { return Start{s, s.cold} }

// HotStart is that of Hot.
func (s *Space) HotStart() Start { return Start{s, s.hot} }

// Ruffled sets up links that are scattered about 1, so widely that their plaquette is about the given one, above 0.
// They are as rough as a disordered phase, but unlike Haar links they hold no flux and favour one sector of the centre.
func (s *Space) Ruffled(plaquette float64) Start {
	// A link exp(w X) has the mean exp(-C_F w²/2).
	width := []program.Coefficient{program.Number(math.Sqrt(-math.Log(plaquette) / (2 * Casimir(s.Group()))))}
	start := s.each(func(p *program.Builder, mu int) {
		p.Store(0, mu, p.Apply(program.Exp, fields.Matrix, width, p.Draw(program.Gaussian, fields.Algebra, mu, nil), p.Identity()))
	})
	return Start{s, start}
}

// Start sets up φ = order·φ0 + noise·w η, with φ0 the uniform field of least action, η normal, and w as wide as one site's weight.
// A cold start has the order 1 and no noise: from φ = 0, the broken phase would form domains that outlast any run.
func (a Phi4) Start(s *Space, order, noise float64) Start {
	minimum := 0.0
	if a.M2 < 0 {
		minimum = math.Sqrt(-a.M2 / (2 * a.Lambda))
	}
	stiffness := 2*max(a.quadratic(s.Lattice().Dims), 1) + 3*math.Sqrt(a.Lambda)
	width := max(minimum, 1/math.Sqrt(stiffness))
	start := s.Compile(func(p *program.Builder) {
		p.Store(0, 0, p.Sum(fields.Real, program.Constant(program.Number(order*minimum)),
			program.Scaled(program.Number(noise*width), p.Draw(program.Gaussian, fields.Real, 0, nil))))
	})
	return Start{s, start}
}
