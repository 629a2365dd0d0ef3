package action

import (
	"slices"

	"latflow/action/program"
	"latflow/decomp"
)

// Local updates go colour by colour, and variables of one colour share no term of the action.
// Each axis is coloured as a ring. Adding those labels, modulo the number of colours, then
// separates all sites that differ along one axis. Colours depend only on global coordinates.

// ringLabels colours a ring so that sites up to reach apart, 1 or 2, differ.
// It chains blocks 0, 1, ..., n-1 whose length n exceeds the reach.
func ringLabels(extent, reach int) (labels []int) {
	for left := extent; left > 0; {
		block := 2 * reach
		switch {
		case left <= 2*reach+1:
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

// colourSites separates sites that are up to reach apart along any axis but the given one, if any.
// If along is set, it also separates all sites that are neighbours in that axis's coordinate.
func colourSites(lattice decomp.Lattice, reach, except int, along bool) (colours []*program.Colour) {
	var labels [decomp.MaxDims][]int
	across, layers := 1, 1
	for mu, extent := range lattice.Extents() {
		if mu != except {
			labels[mu] = ringLabels(extent, reach)
			across = max(across, slices.Max(labels[mu])+1)
		}
	}
	span := across * decomp.MaxDims // exceeds any sum of those labels
	if except >= 0 {
		labels[except] = make([]int, lattice.Size[except])
	}
	if along {
		for x, label := range ringLabels(lattice.Size[except], 1) {
			labels[except][x], layers = label*span, max(layers, label+1)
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

func siteColours(lattice decomp.Lattice) []*program.Colour { return colourSites(lattice, 1, -1, false) }

// linkColours colours the links along mu. A plaquette joins U_μ(x) to U_μ(x ± ν).
// A rectangle also joins it to U_μ(x ± 2ν), U_μ(x ± μ) and U_μ(x ± μ ± ν).
func linkColours(lattice decomp.Lattice, mu int, rectangles bool) []*program.Colour {
	if rectangles {
		return colourSites(lattice, 2, mu, true)
	}
	return colourSites(lattice, 1, mu, false)
}
