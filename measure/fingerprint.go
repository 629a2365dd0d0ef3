package measure

import (
	"latflow/action"
	"latflow/action/loop"
	"latflow/action/program"
	"latflow/fields"
)

// A Fingerprint measures the two averages by which configuration files are checked.
type Fingerprint struct {
	space   *action.Space
	program *program.Program
}

// NewFingerprint sets it up on a space of links.
func NewFingerprint(space *action.Space) *Fingerprint {
	return &Fingerprint{space, space.Compile(func(p *program.Builder) {
		var plaquettes loop.Term
		for _, l := range rectangles(p.Dims, 1, 1) {
			plaquettes.Monomials = append(plaquettes.Monomials, loop.Monomial{Weight: 1, Loops: []loop.Loop{{Path: loop.Rectangle(l.Mu, l.Nu, 1, 1)}}})
		}
		p.Values(0, []loop.Term{plaquettes})
		for mu := range p.Dims {
			p.Output(1, program.RealTrace(program.Number(1), p.Field(program.U, fields.Matrix, mu), p.Identity()))
		}
	})}
}

// Of returns the average plaquette and link trace of one sample. Both are 1 for unit links.
func (f *Fingerprint) Of(U action.Field, sample int) (plaquette, linkTrace float64) {
	lattice := f.space.Lattice()
	links := float64(f.space.Group().N * lattice.Volume() * lattice.Dims)
	sums := f.space.Run(f.program, action.Call{Fields: action.Fields{U}})
	return sums[sample] / (links * float64(lattice.Dims-1) / 2), sums[f.space.Samples()+sample] / links
}
