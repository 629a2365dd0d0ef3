package program

import "latflow/decomp"

// A Colour is the set of sites x for which Member[Σ_μ Label[μ][x_μ]] holds. A program
// on a colour may change a field in place, if no site of the colour reads another's result.
type Colour struct {
	Label  [decomp.MaxDims][]int
	Member []bool
}

// Contains reports whether a global site has the colour.
func (c *Colour) Contains(site decomp.Coord) bool {
	sum := 0
	for mu, labels := range c.Label {
		if labels != nil {
			sum += labels[site[mu]]
		}
	}
	return c.Member[sum]
}

// On returns the program restricted to a colour.
func (p *Program) On(c *Colour) *Program {
	restricted := *p
	restricted.Colour = c
	return &restricted
}

// Where is the colour of the sites whose coordinates are all wanted.
func Where(lattice decomp.Lattice, wanted func(mu, x int) bool) *Colour {
	c := &Colour{Member: make([]bool, lattice.Dims+1)}
	c.Member[0] = true // the labels count the coordinates that are not
	for mu, extent := range lattice.Extents() {
		c.Label[mu] = make([]int, extent)
		for x := range extent {
			if !wanted(mu, x) {
				c.Label[mu][x] = 1
			}
		}
	}
	return c
}
