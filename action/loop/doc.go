// Package loop is the symbolic algebra of Wilson loops. It holds no fields.
//
// A [Term] is the real part of a product of traces of closed paths, summed
// over translations and the lattice's point group. The Laplacian
// Δ = Σ ∂^a ∂^a, over all links, maps a term to a combination of terms, and a
// [Basis] is a list of terms with that map. Generators are
// anti-Hermitian with tr T^a T^b = -δ/2, and ∂^a f = d/ds f(exp(s T^a) U).
//
// Everything is worked out on the infinite lattice. No function changes its
// arguments, and callers must not change the slices of a term or a basis,
// which may be shared.
package loop
