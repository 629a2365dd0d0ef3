package loop

// An Entry is one element of a sparse row: Value times the term of index Term.
type Entry struct {
	Term  int
	Value float64
}

// A Basis is a list of terms that is closed under the Laplacian Δ = -L0:
//
//	Δ Terms[i] = Σ e.Value Terms[e.Term] + Constant[i] × (number of sites),
//
// with e running over Laplacian[i], on a lattice of extents at least MinExtent.
type Basis struct {
	Algebra
	Terms     []Term
	Laplacian [][]Entry
	Constant  []float64

	// Order[i] is the lowest order of Lüscher's expansion that has Terms[i].
	// It is nil in a basis made by Close.
	Order []int
}
