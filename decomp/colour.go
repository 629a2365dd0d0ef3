package decomp

import "slices"

// A Colour is the set of sites x for which Member[Σ_μ Label[μ][x_μ]] holds.
type Colour struct {
	Label  [MaxDims][]int
	Member []bool
	// Listed says that these are a few sites, scattered over a small lattice.
	Listed bool
}

// ListColour is the colour of some sites of a small lattice.
func ListColour(lattice Lattice, sites []Coord) *Colour {
	c := &Colour{Member: make([]bool, lattice.Volume()), Listed: true}
	for mu, extent := range lattice.Extents() {
		for x := range extent {
			c.Label[mu] = append(c.Label[mu], x*Volume(Extents(lattice.Size[:mu])))
		}
	}
	for _, site := range sites {
		c.Member[Index(site, lattice.Size)] = true
	}
	return c
}

// At is the label of a global coordinate. It is 0 along an axis that has none.
func (c *Colour) At(mu, x int) int {
	if c.Label[mu] == nil {
		return 0
	}
	return c.Label[mu][x]
}

// Contains reports whether a global site has the colour.
func (c *Colour) Contains(site Coord) bool {
	return c.Member[c.At(0, site[0])+c.At(1, site[1])+c.At(2, site[2])+c.At(3, site[3])]
}

// RingLabels colours a ring so that sites up to reach apart differ. Halves and quarters of it begin alike where
// they can, so that cells and blocks have the same colours.
func RingLabels(extent, reach int) (labels []int) {
	// A checkerboard serves for neighbours if its eighths begin alike, or are so short that few lattices are cut that finely.
	const shortEighths = 3
	checkerboard := reach == 1 && extent%8 == 0 && (extent%16 == 0 || extent/8 <= shortEighths)
	if extent%2 == 0 && extent/2 > reach && !checkerboard {
		return slices.Repeat(RingLabels(extent/2, reach), 2)
	}
	for _, cells := range []int{4, 2} {
		if short := extent / cells; extent%2 == 1 && short > reach {
			// A long cell is a short one, and a site that differs from both its ends.
			long := blockLabels(short, reach)
			ends := slices.Concat(long[:reach], long[short-reach:])
			for long = append(long, 0); slices.Contains(ends, long[short]); {
				long[short]++
			}
			starts := cuts(extent, cells)
			for i := range cells {
				labels = append(labels, long[:starts[i+1]-starts[i]]...)
			}
			return labels
		}
	}
	return blockLabels(extent, reach)
}

// blockLabels colours a ring with few labels. It chains blocks
// 0, 1, ..., n-1 whose length n exceeds the reach, which is 1 or 2.
func blockLabels(extent, reach int) (labels []int) {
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

// Sheeted reports whether a heatbath sweep takes the lattice sheet by sheet.
// A small one stays in the cache anyway, and gains more from having few colours.
func (l Lattice) Sheeted() bool {
	const leastSites = 4096
	return l.Dims > 2 && l.Volume() >= leastSites
}
