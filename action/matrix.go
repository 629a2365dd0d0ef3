package action

import "latflow/fields"

// Matrices returns the space of one matrix, for a Backend whose lattice has no dimensions. It only
// holds and copies configurations: one matrix is drawn by its eigenvalues, which needs no engine.
func Matrices(b Backend) *Space {
	return newSpace(b, fields.Shape{Kind: fields.Matrix, Components: 1}, fields.Shape{Kind: fields.Algebra, Components: 1})
}
