package analysis

import (
	"slices"

	"latflow/internal/phrase"
	"latflow/measure"
)

// sameLattice reports whether two runs can be compared. The bulk between open ends stands for any time extent.
func sameLattice(a, b *Summary) bool {
	if dims := len(a.Size); (a.IsOpen() || b.IsOpen()) && dims > 0 && dims == len(b.Size) {
		return slices.Equal(a.Size[:dims-1], b.Size[:dims-1])
	}
	return slices.Equal(a.Size, b.Size)
}

// latticeUnlike describes the run's lattice, unless that is the torus of the given size.
func (s *Summary) latticeUnlike(size []int) string {
	if s.IsOpen() {
		return phrase.Extents(s.Size, "x") + ", " + s.boundary()
	} else if !slices.Equal(s.Size, size) {
		return phrase.Extents(s.Size, "x")
	}
	return ""
}

// measureAlike reports whether a result has one meaning in two such runs.
func measureAlike(name string, a, b *Summary) bool {
	traits := measure.TraitsOf(name)
	sameBulk := a.Boundary == b.Boundary && a.BulkDistance == b.BulkDistance && slices.Equal(a.Size, b.Size)
	return !traits.Profile && (sameBulk || !traits.Extensive)
}
