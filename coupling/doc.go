// Package coupling implements coupling flows for φ⁴, for gauge theory
// (arXiv:2003.06413, 2008.05456) and for one matrix.
//
// A Model is plain data. A Worker draws samples from it, one at a time, and a
// Learner differentiates them.
//
// A configuration is a []float64 with sites in lexicographic order, x fastest.
// A site holds φ, or its links by direction, row, column and real, imaginary
// part. One matrix is a single such link.
//
// Each map y(x; p) in the package has up to four passes:
//
//	forward  y and log det ∂y/∂x
//	inverse  x
//	push     ∂ log q(y) from ∂ log q(x), by solving x̄ = ȳ ∂y/∂x + ∂ log det/∂x
//	pull     x̄ = ȳ ∂y/∂x and p̄ = ȳ ∂y/∂p
//
// The path gradient of the reverse KL divergence (arXiv:2403.15881) pushes
// ∂ log q through the flow, adds ∂S, and pulls the sum back.
package coupling
