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

// Layers is the colour of the sites whose coordinate along an axis lies from first up to, but without, end.
func Layers(lattice decomp.Lattice, axis, first, end int) *Colour {
	c := &Colour{Member: []bool{false, true}}
	for mu, extent := range lattice.Extents() {
		c.Label[mu] = make([]int, extent)
	}
	for x := first; x < min(end, lattice.Size[axis]); x++ {
		c.Label[axis][x] = 1
	}
	return c
}
