package coupling

import (
	"fmt"
	"math"
	"slices"

	"latflow/params"
)

// period divides each extent that the masks tile.
func (m *Model) period() int {
	switch {
	case m.Architecture.Name == Stripes:
		return stripePeriod
	case m.Theory.Kind == Phi4:
		return 2
	}
	return 1
}

// Fits reports whether the model serves a lattice, and if not which would do.
// One matrix takes no extents.
func (m *Model) Fits(size []int) error {
	if len(size) != m.Theory.Dims {
		return fmt.Errorf("a model of %v does not fit the lattice %v", m.Theory.Fields(), size)
	}
	if !(params.Lattice{Size: size}).Within(maxVolume) {
		return fmt.Errorf("a coupling flow needs extents from 2 up and at most %d sites, not %v", maxVolume, size)
	}
	period := m.period()
	var below, above []int
	for _, extent := range size {
		below, above = append(below, max(period, extent/period*period)), append(above, (extent+period-1)/period*period)
	}
	if slices.Equal(above, size) {
		return nil
	}
	nearest := fmt.Sprint(above)
	if !slices.Equal(below, above) {
		nearest = fmt.Sprint(below, " or ", above)
	}
	return fmt.Errorf("the masks of the %s flow do not tile %v: each extent must be a multiple of %d, such as %s", m.Architecture.Name, size, period, nearest)
}

// TrainingSize returns the cheapest lattice on which the model learns what it
// needs for a size that it Fits. A sweep needs only room for its tail.
func (m *Model) TrainingSize(size []int) []int {
	if m.Architecture.Name == Sweep {
		const leastSide, margin = 4, 2 // the margin leaves some plaquettes before the tail
		if side := max(leastSide, int(math.Sqrt(float64(m.Tail)))+margin); side*side < lattice(size).volume() {
			return []int{side, side}
		}
	}
	return slices.Clone(size)
}
