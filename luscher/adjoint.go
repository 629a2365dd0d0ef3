package luscher

import (
	"gonum.org/v1/gonum/floats"

	"latflow/action"
	"latflow/action/loop"
	"latflow/action/program"
	"latflow/fields"
	"latflow/integrator"
)

// An Adjoint is a flow with the programs that differentiate it. Goroutines may share it.
type Adjoint struct {
	*Flow
	features *Features
	force    *program.Program // of the whole basis
}

// Adjoint compiles what a gradient with respect to Theta needs.
func (f *Flow) Adjoint() *Adjoint {
	return &Adjoint{f, CompileFeatures(f.Basis), program.Gradient(f.Algebra.Dims, f.Group(), f.Basis.Terms, nil)}
}

// A Gradient differentiates ℓ = S(U_1) + log q for each sample of one Backend, at a fixed U_0. With Z = -∂S̃,
//
//	λ(1) = ∂S,   dλ/dt = -DZ[λ] - ∂ΔS̃,   dℓ/dc_i(t) = ΔW_i - λ·∂W_i,
//
// where DZ[λ] is the derivative of Z along U → exp(sλ) U. The links are integrated back along with λ, so
// that no history is kept. The result is the gradient of the exact flow, to the integrator's accuracy.
type Gradient struct {
	*Adjoint
	theory   action.Theory
	velocity integrator.Velocity
	add      *program.Program
	// X and Y are the integrator's registers for U and for λ.
	lambda, X, Y, moved action.Field
	c, d, params        []float64
	measured, rates     [][]float64
}

// Bind sets up the gradient for an action on a space of links.
func (a *Adjoint) Bind(theory action.Theory) *Gradient {
	space := theory.On()
	space.Prepare(a.features.Program, a.force)
	g := &Gradient{Adjoint: a, theory: theory, velocity: a.Velocity(space),
		lambda: space.NewTangent(), X: space.NewTangent(), Y: space.NewTangent(), moved: space.NewConfiguration(),
		c: make([]float64, len(a.Terms)), d: make([]float64, len(a.Basis.Terms)), params: make([]float64, 1+len(a.Basis.Terms))}
	g.add = space.Compile(func(p *program.Builder) {
		for mu := range p.Dims {
			p.Store(program.U, mu, p.Sum(fields.Algebra, program.Scaled(program.Number(1), p.Field(program.U, fields.Algebra, mu)),
				program.Scaled(program.Param(0), p.Field(program.X, fields.Algebra, mu))))
		}
	})
	for range space.Samples() {
		g.measured, g.rates = append(g.measured, make([]float64, len(a.Terms))), append(g.rates, make([]float64, len(a.Terms)*a.TimeTerms()))
	}
	return g
}

// BackOver takes U back through the part of the flow between two times, with S at its end.
// It adds dℓ/dTheta[i][k] to element i·TimeTerms() + k of each sample's row.
func (g *Gradient) BackOver(U action.Field, from, to float64, steps int, rows [][]float64) {
	space, p := g.theory.On(), make([]float64, g.TimeTerms())
	scheme := integrator.RK4()
	for _, rate := range g.rates {
		clear(rate)
	}
	g.theory.Force(U, g.lambda, 0, 1)
	h := (from - to) / float64(steps)
	for step := range steps {
		if g.Halt != nil && g.Halt() {
			return
		}
		for stage := range scheme.Stages(to+float64(step)*h, h) {
			g.TimeBasis(stage.Time, p)
			g.features.Measure(space, U, g.lambda, g.measured)
			for s, rate := range g.rates {
				for j := range rate {
					rate[j] = stage.Keep*rate[j] + g.measured[s][j/len(p)]*p[j%len(p)]
				}
				floats.AddScaled(rows[s][:len(rate)], -stage.Stride, rate)
			}
			g.pull(stage.Time, U, stage.Keep)
			g.velocity(stage.Time, U, g.X, stage.Keep)
			space.Move(U, g.X, stage.Stride)
			g.params[0] = stage.Stride
			space.Run(g.add, action.Call{Fields: action.Fields{g.lambda, g.Y}, Params: g.params[:1]})
		}
	}
}

// pull is Y ← keep·Y + dλ/dt. One force at each of exp(±ελ) U gives both DZ[λ], as a difference, and ∂ΔS̃, as a mean.
func (g *Gradient) pull(t float64, U action.Field, keep float64) {
	// The error is about ε²λ² + 1e-16/(ελ), and λ lies between 0.01 and 100.
	const epsilon = 1e-5
	space := g.theory.On()
	g.Coefficients(t, g.c)
	g.laplacian(g.c, g.d)
	for _, side := range []float64{epsilon, -epsilon} {
		space.Copy(g.moved, U)
		space.Move(g.moved, g.lambda, side)
		floats.ScaleTo(g.params[1:], -0.5, g.d)
		floats.AddScaled(g.params[1:1+len(g.c)], 0.5/side, g.c)
		g.params[0], keep = keep, 1
		space.Run(g.force, action.Call{Fields: action.Fields{g.moved, g.Y}, Params: g.params})
	}
}

// Features is the compiled form of F_i = ΔW_i - λ·∂W_i, for any algebra field λ. Goroutines may share it.
type Features struct {
	basis   *loop.Basis
	Program *program.Program
}

// CompileFeatures prepares the features of the terms of a basis that have a Laplacian.
func CompileFeatures(basis *loop.Basis) *Features {
	group := fields.Group{N: basis.N, Special: basis.Special}
	return &Features{basis, program.Features(basis.Dims, group, basis.Terms, len(basis.Laplacian))}
}

// Measure writes the features of each sample to the start of its row.
func (f *Features) Measure(space *action.Space, U, lambda action.Field, rows [][]float64) {
	n, terms, volume := len(rows), len(f.basis.Laplacian), float64(space.Lattice().Volume())
	sums := space.Run(f.Program, action.Call{Fields: action.Fields{U, lambda}})
	for i, laplacian := range f.basis.Laplacian {
		for s, row := range rows {
			row[i] = f.basis.Constant[i]*volume - sums[(terms+i)*n+s]
		}
		for _, e := range laplacian {
			output := e.Term
			if output >= terms {
				output += terms
			}
			for s, row := range rows {
				row[i] += e.Value * sums[output*n+s]
			}
		}
	}
}
