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
	s.space.Run(s.program, Call{Fields: Fields{U}, Draw: draw})
}

// Slab returns the start that fills only the first layers across an axis.
func (s Start) Slab(axis, layers int) Start {
	slab := program.Where(s.space.Lattice(), func(mu, x int) bool { return mu != axis || x < layers })
	return Start{s.space, s.program.On(slab)}
}

// Cold sets all links to 1.
func (t *GaugeTheory) Cold() Start { return Start{t.space, t.space.cold} }

// Hot draws the links from the Haar measure.
func (t *GaugeTheory) Hot() Start { return Start{t.space, t.space.hot} }

// Disordered scatters the links about 1. They are as rough as a disordered phase, but
// unlike Haar links they hold no flux and favour one sector of the centre.
func (t *GaugeTheory) Disordered(plaquette float64) Start {
	// The links get the plaquette to this power, which lies beyond the jump at any transition.
	const roughness = 6
	if !(plaquette > 0 && plaquette < 1) {
		return t.Hot()
	}
	// A link exp(w X) has the mean exp(-C_F w²/2).
	width := math.Sqrt(-math.Log(math.Pow(plaquette, roughness)) / (2 * casimir(t.space.Group())))
	return Start{t.space, t.space.each(func(p *program.Builder, mu int) {
		noise := p.Draw(program.Gaussian, fields.Algebra, mu, nil)
		t.space.setLink(p, mu, p.Apply(program.Exp, fields.Matrix, []program.Coefficient{program.Number(width)}, noise, p.Identity()))
	})}
}

// Cold is not φ = 0, from which the broken phase would form domains that outlast any run.
func (t *phi4Theory) Cold() Start { return t.start(1, 0) }

func (t *phi4Theory) Hot() Start { return t.start(0, 1) }

func (t *phi4Theory) Disordered(float64) Start {
	const order = 0.5 // enough to keep domains from forming
	return t.start(order, 1)
}

// start sets up φ = order·φ0 + noise·w η, with φ0 the uniform field of least action, η normal, and w as wide as one site's weight.
func (t *phi4Theory) start(order, noise float64) Start {
	minimum := math.Sqrt(t.minimumSquared())
	const perRootQuartic = 3 // the weight exp(-λφ⁴) has ⟨φ²⟩ ≈ 1/(3√λ)
	stiffness := 2*max(t.quadratic, 1) + perRootQuartic*math.Sqrt(t.quartic)
	width := max(minimum, 1/math.Sqrt(stiffness))
	return Start{t.space, t.space.Compile(func(p *program.Builder) {
		p.Store(program.U, 0, p.Sum(fields.Real, program.Constant(program.Number(order*minimum)),
			program.Scaled(program.Number(noise*width), p.Draw(program.Gaussian, fields.Real, 0, nil))))
	})}
}
