package payload

import (
	"errors"
	"fmt"
	"math/cmplx"
	"slices"

	"latflow/internal/lie"
)

// undoBoundary looks at the links in a row that close the lattice in time. It counts those that are zero, and takes
// the fermions' minus sign off those of determinant -1. For even N, -1 lies in the group, and is no fault of a link.
func (w *Worker) undoBoundary(at []int, row []float64) (zero, negated int64) {
	t, time := w.t, len(at)-1
	if time < 1 || at[time] != t.Size[time]-1 {
		return 0, 0
	}
	for site := range slices.Chunk(lie.Complexes(row), t.SiteReals()/2) {
		u := site[time*t.N*t.N:]
		switch {
		case isZero(u) && !isZero(site): // a damaged file has lost the other links too
			zero++
		case t.Special && t.N%2 == 1 && cmplx.Abs(w.m.det(u)+1) < roughly:
			negated++
			for i := range u {
				u[i] = -u[i]
			}
		}
	}
	return zero, negated
}

func isZero(us []complex128) bool {
	return !slices.ContainsFunc(us, func(z complex128) bool { return z != 0 })
}

// CheckBoundary refuses a whole field that is neither periodic nor antiperiodic in time.
func (t Tally) CheckBoundary(s Shape) error {
	if t.Zero+t.Negated == 0 {
		return nil
	}
	switch slice := s.Volume() / int64(s.Size[len(s.Size)-1]); {
	case t.Zero == slice:
		return errors.New("the field has open boundaries: the time links of its last slice are zero, and latflow has only periodic lattices")
	case t.Negated != 0 && t.Negated != slice:
		return fmt.Errorf("the links are not in %s: %d of the %d time links of the last slice have determinant -1", s.Group(), t.Negated, slice)
	}
	return nil
}
