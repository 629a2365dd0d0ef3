package action

import (
	"slices"

	"latflow/action/program"
	"latflow/decomp"
)

// Local updates go colour by colour, and variables of one colour share no term of the action.
// Each axis is coloured as a ring. Adding those labels, modulo the number of colours, then
// separates all sites that differ along one axis. Colours depend only on global coordinates.

// ringLabels colours a ring so that sites up to reach apart differ. It chains blocks
// 0, 1, ..., n-1 whose length n exceeds the reach. Beyond a reach of 2, the ring is one block.
func ringLabels(extent, reach int) (labels []int) {
	for left := extent; left > 0; {
		block := 2 * reach
		switch {
		case left <= 2*reach+1 || reach > 2:
			block = left
		case reach == 2 && left%4 != 0:
			block = 3
		}
		for label := range block {
			labels = append(labels, label)
		}
		left -= block
	}
	return labels
}

// colouring colours the links along mu, for loops that span up to reach sites. A plaquette joins U_μ(x) to
// U_μ(x ± ν). A rectangle also joins it to U_μ(x ± 2ν), U_μ(x ± μ) and U_μ(x ± μ ± ν), so layers along μ must differ too.
// With mu = Dims it colours the sites.
func colouring(lattice decomp.Lattice, mu, reach int) (colours []*program.Colour) {
	var labels [decomp.MaxDims][]int
	across, layers := 1, 1
	for nu, extent := range lattice.Extents() {
		labels[nu] = make([]int, extent)
		if nu != mu {
			labels[nu] = ringLabels(extent, reach)
			across = max(across, slices.Max(labels[nu])+1)
		}
	}
	span := across * decomp.MaxDims // exceeds any sum of those labels
	if reach > 1 && mu < lattice.Dims {
		for x, label := range ringLabels(lattice.Size[mu], reach-1) {
			labels[mu][x], layers = label*span, max(layers, label+1)
		}
	}
	for layer := range layers {
		for rest := range across {
			c := &program.Colour{Label: labels, Member: make([]bool, layers*span)}
			for sum := rest; sum < span; sum += across {
				c.Member[layer*span+sum] = true
			}
			colours = append(colours, c)
		}
	}
	return colours
}
