package action

import (
	"math"

	"latflow/action/program"
	"latflow/fields"
)

// An EulerSweep moves one colour of links after the other by U ← exp(ε z) U, where z = ∂ Re tr Ω and Ω is the
// link times its staple. That is an Euler step of the flow of the Wilson action. No two links of a colour
// share a plaquette, so the Jacobian is a product over links. With A_ab = Re tr {T^a, T^b} Ω / 2,
//
//	log det = ε tr A - ε² (tr A² + N z·z/4)/2 + O(ε³),
//
// where for U(1) the term z·z is missing. EulerRemainder bounds the rest.
type EulerSweep struct {
	theory       *GaugeTheory
	steps        int
	alone, fused func(Call)
	gains        Field // of each link; total adds them up and clears them
	total        *program.Program
	params       [eulerParams]float64
}

const (
	eulerCoupling = iota // first, as the heatbath has it
	eulerSize
	eulerSizeSquared
	eulerParams
)

// Euler sets up the sweep for U(1) or SU(N). Each link takes its move in that many steps.
// The action must be PlaquetteOnly: with other loops, EulerRemainder would be no bound.
func (t *GaugeTheory) Euler(steps int) *EulerSweep {
	if len(t.terms) > 1 {
		panic("action: Euler sweeps need the Wilson action")
	}
	e := &EulerSweep{theory: t, steps: steps}
	e.gains = t.space.NewField(fields.Shape{Kind: fields.Real, Components: t.space.Lattice().Dims})
	e.total = t.space.each(func(p *program.Builder, mu int) {
		p.Output(0, program.Scaled(one, p.Field(program.X, fields.Real, mu)))
		p.Store(program.X, mu, p.Sum(fields.Real))
	})
	e.alone = t.sweep(e.move)
	e.fused = t.sweep(func(p *program.Builder, mu int, U, staple program.Value) program.Value {
		return e.move(p, mu, redraw(p, mu, U, staple), staple)
	})
	return e
}

// move returns the moved link, and adds log det - ΔS to its gain.
func (e *EulerSweep) move(p *program.Builder, mu int, U, staple program.Value) program.Value {
	coupling, size, squared := program.Param(eulerCoupling), program.Param(eulerSize), program.Param(eulerSizeSquared)
	N, generators := float64(p.Group.N), float64(p.Group.Generators())
	var gain []program.Term
	for step := range e.steps {
		z := p.Apply(program.Project, fields.Algebra, []program.Coefficient{one}, U, staple)
		r := p.Sum(fields.Real, program.RealTrace(one, U, staple.Adjoint()))
		if step == 0 {
			gain = append(gain, program.Scaled(coupling.Times(-1), r))
		}
		// With r = Re tr Ω, H the Hermitian part of Ω and d generators,
		// tr A = -d r/2N, and tr A² = d r²/4N² + (N² - 4)(tr H² - r²/N)/8N, the last only above SU(2).
		traceless := max(N*N-4, 0) / (8 * N)
		gain = append(gain, program.Scaled(size.Times(-generators/(2*N)), r),
			program.Inner(squared.Times(-(generators/(4*N*N)-traceless/N)/2), r, r))
		if N > 1 {
			gain = append(gain, program.Inner(squared.Times(-N/8), z, z))
		}
		if N > 2 {
			omega, k := p.Mul(U, staple.Adjoint()), squared.Times(-traceless/4)
			gain = append(gain, program.RealTrace(k, omega, omega), program.RealTrace(k, omega, omega.Adjoint()))
		}
		U = p.Apply(program.Exp, fields.Matrix, []program.Coefficient{size}, z, U)
	}
	gain = append(gain, program.RealTrace(coupling, U, staple.Adjoint()), program.Scaled(one, p.Field(program.X, fields.Real, mu)))
	p.Store(program.X, mu, p.Sum(fields.Real, gain...))
	return U
}

// Sweep moves all links by the given size, and returns log det - ΔS for each sample, with S at the theory's
// present coupling. The next call to the Backend overwrites that. With a draw, each link takes a heatbath
// update just before its move. The two share the staple, and the update is no part of ΔS.
func (e *EulerSweep) Sweep(U Field, size float64, heatbath *fields.Draw) []float64 {
	size /= float64(e.steps)
	e.params = [eulerParams]float64{e.theory.coupling(), size, size * size}
	call := Call{Fields: Fields{U, e.gains}, Params: e.params[:]}
	if heatbath == nil {
		e.alone(call)
	} else {
		call.Draw = *heatbath
		e.fused(call)
	}
	return e.theory.space.Run(e.total, call)
}

// EulerRemainder bounds the error of one link's log det in one step of the given size, on any field.
//
// The next order is tr (εA)³/3 - tr (ad εz)² εA/12. Ω sums 2(D - 1) unitary matrices, so with x = (D - 1)|ε|,
// εA has a norm of at most x, and ad εz of 2x. That leaves 2x³/3 for each generator, and x³ covers the higher orders.
func EulerRemainder(dims int, group fields.Group, size float64) float64 {
	const largest = 0.1 // the x up to which x³ does cover them
	x := float64(dims-1) * math.Abs(size)
	if x > largest {
		return math.Inf(1)
	}
	return float64(group.Generators()) * x * x * x
}
