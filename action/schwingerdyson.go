package action

import (
	"slices"

	"latflow/action/program"
	"latflow/fields"
)

// Integration by parts gives the Schwinger-Dyson identity ⟨∂S·∂S⟩ = ⟨ΔS⟩, for any action and lattice.
// The functions here describe its two sides as these outputs of a program on a configuration.
const (
	SquaredForce = iota
	Laplacian
)

// SchwingerDyson describes the two sides. A link U that a loop W holds once has Δ_U W = -C_F W, so its staple gives both.
//
// On an extent of 2 a rectangle holds a link twice. The sides are then ∂S_P·∂S and ΔS_P, with S_P the
// plaquettes alone at the coupling of the staple, and the identity holds just as well.
func (t *GaugeTheory) SchwingerDyson(p *program.Builder) {
	k := t.coupling()
	wraps := t.reach > 1 && slices.Min(t.space.Lattice().Extents()) <= t.reach
	for mu := range p.Dims {
		U, staple := p.Field(program.U, fields.Matrix, mu), t.staple(p, mu)
		force := func(staple program.Value) program.Value {
			return p.Apply(program.Project, fields.Algebra, []program.Coefficient{program.Number(-k)}, U, staple)
		}
		whole := force(staple)
		part := whole
		if wraps {
			staple = p.Staple(t.terms[0], mu)
			part = force(staple)
		}
		p.Output(SquaredForce, program.Inner(one, part, whole))
		p.Output(Laplacian, program.RealTrace(program.Number(k*Casimir(p.Group)), U, staple.Adjoint()))
	}
}

// Casimir is the C_F of T^a T^a = -C_F.
func Casimir(g fields.Group) float64 { return float64(g.Generators()) / float64(2*g.N) }

// SchwingerDyson describes the two sides.
func (t *phi4Theory) SchwingerDyson(p *program.Builder) {
	phi := p.Field(program.U, fields.Real, 0)
	force := p.Sum(fields.Real, t.gradient(p, one, phi)...)
	p.Output(SquaredForce, program.Inner(one, force, force))
	p.Output(Laplacian, program.Constant(program.Number(2*t.quadratic)), program.Inner(program.Number(12*t.quartic), phi, phi))
}
