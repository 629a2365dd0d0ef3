package coupling

import (
	"fmt"
	"math"
	"slices"

	"latflow/action"
	"latflow/internal/kernel/conv"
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

// Bytes estimates, from above, the memory of one Worker or Learner on a lattice that the model Fits.
func (m *Model) Bytes(size []int, learner bool) int64 {
	t, a := m.Theory, m.Architecture
	const loop, small = 64, 1 << 16 // the bytes of a short path, and of all that does not grow
	matrix, planes := 16*t.Group.N*t.Group.N, t.Dims*(t.Dims-1)/2
	site, fixed := t.Dims*matrix+loop, 8*len(m.Parameters)+8*matrix+small
	for _, loops := range action.GaugeOf(t).Loops(t.Dims) {
		site += len(loops.Paths) * loop
	}
	if learner {
		site, fixed = site+(t.Dims+3)*matrix, 3*fixed
	}
	if a.Name != Sweep && t.Dims > 0 {
		blocks := m.blocks()
		last := blocks[len(blocks)-1]
		network := 4*(last.Taps*last.Channels[0]+conv.Width) + 12*last.values/m.period()
		for _, channels := range a.Hidden {
			network += 4 * (channels + conv.Width)
		}
		masks, mask := min(a.Layers, 2), 4*last.Taps*(len(last.Channels)+last.Channels[0])
		if a.Name == Stripes {
			masks, mask = min(a.Layers, 2*stripePeriod*planes), mask+loop*m.stripeLoops()
		}
		if t.Kind == Phi4 || m.conjugates() {
			network, mask = 2*network, 2*mask
		}
		site += 2*network + masks*mask
		if learner {
			site += a.Layers * (network + (planes+1)*matrix)
		}
	}
	return int64(site)*int64(lattice(size).volume()) + int64(fixed)
}
