package action

import (
	"slices"

	"latflow/action/program"
	"latflow/decomp"
)

// Local updates go colour by colour, and variables of one colour share no term of the action.
// Each axis is coloured as a ring. Adding those labels, modulo the number of colours, then
// separates all sites that differ along one axis. Colours depend only on global coordinates.

// colouring colours the lines along mu, for loops that span up to reach sites. A plaquette
// joins U_μ(x) to U_μ(x ± ν), and a rectangle also to U_μ(x ± 2ν). With mu = Dims it colours the sites.
func colouring(lattice decomp.Lattice, mu, reach int) (colours []*program.Colour) {
	var labels [decomp.MaxDims][]int
	count := 1
	for nu, extent := range lattice.Extents() {
		if nu != mu {
			labels[nu] = decomp.RingLabels(extent, reach)
			count = max(count, slices.Max(labels[nu])+1)
		}
	}
	for rest := range count {
		c := &program.Colour{Label: labels, Member: make([]bool, count*decomp.MaxDims)}
		for sum := rest; sum < len(c.Member); sum += count {
			c.Member[sum] = true
		}
		colours = append(colours, c)
	}
	return colours
}

// byLabel has a colour for each combination of the axes' labels.
func byLabel(labels [decomp.MaxDims][]int) (colours []*program.Colour) {
	count := 1
	for mu, ring := range labels {
		if ring != nil {
			labels[mu], count = times(ring, count), count*(slices.Max(ring)+1)
		}
	}
	for i := range count {
		colours = append(colours, &program.Colour{Label: labels, Member: make([]bool, count)})
		colours[i].Member[i] = true
	}
	return colours
}

// within is the sites that have two colours, of which each looks at other axes.
func within(outer, inner *program.Colour) *program.Colour {
	both := &program.Colour{Label: inner.Label}
	for mu, ring := range outer.Label {
		if ring != nil {
			both.Label[mu] = times(ring, len(inner.Member))
		}
	}
	for _, inOuter := range outer.Member {
		for _, inInner := range inner.Member {
			both.Member = append(both.Member, inOuter && inInner)
		}
	}
	return both
}

func times(labels []int, factor int) []int {
	scaled := slices.Clone(labels)
	for i := range scaled {
		scaled[i] *= factor
	}
	return scaled
}
