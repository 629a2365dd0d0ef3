package luscher

import (
	"latflow/action"
	"latflow/action/loop"
	"latflow/action/program"
	"latflow/fields"
)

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
