// Package program compiles lattice expressions, above all sums of products of Wilson
// loops and their derivatives, into straight-line code that a back end runs at every site.
//
// A program is a few phases. A phase reads fields, and the temporaries of earlier phases,
// at fixed offsets, and writes only its own site. What else it computes is scratch.
// The code depends on the expression alone, never on how a lattice is split.
package program

import (
	"slices"

	"latflow/action/loop"
	"latflow/decomp"
	"latflow/fields"
	"latflow/halo"
)

// An Offset is a displacement between sites.
type Offset = loop.Offset

// A Program is compiled code. It is never changed, so back ends may share it.
type Program struct {
	Phases  []Phase
	Temps   []Temp
	Outputs int // sums over the lattice
	// Depth is how far from a site the program reads fields.
	Depth int
	// Colour, if not nil, restricts a program of one phase to some sites.
	Colour *Colour
}

// A Phase is one pass over the sites.
type Phase struct {
	Code []Instruction
	// Scratch lists the kinds of the phase's scratch values.
	Scratch []fields.Kind
	// Places lists the distinct places of the code that lie in fields and temporaries.
	Places []Place
	// Later phases need this one on a rim: from Lo before a region's first site to Hi past its last.
	Lo, Hi Offset
}

// Uses reports whether the phase has an operation.
func (p *Phase) Uses(op Opcode) bool {
	return slices.ContainsFunc(p.Code, func(in Instruction) bool { return in.Op == op })
}

// Sides lists those of a layout's ghosts that a place of the phase reads.
func (p *Phase) Sides(place Place, l *decomp.Layout) []halo.Side {
	sides := []halo.Side{{}}
	for mu, x := range place.Offset {
		for _, side := range sides {
			if side[mu] = x - p.Lo[mu]; side[mu] < 0 && l.Open(mu) && place.Space == InField {
				sides = append(sides, side)
			}
			if side[mu] = x + p.Hi[mu]; side[mu] > 0 && l.Open(mu) && place.Space == InField {
				sides = append(sides, side)
			}
		}
	}
	return sides[1:]
}

// A Temp is a value that one phase leaves for later ones.
type Temp struct {
	Kind  fields.Kind
	Phase int
}

// A Space is a class of places.
type Space uint8

// The spaces.
const (
	InScratch Space = iota
	InTemp
	InField   // one component of the Index-th field of the call
	Identity  // the unit matrix
	Flag      // 1 for the samples that the call flags, and else 0
	PerSample // the Index-th of the call's real numbers for each sample, as a complex one
)

// The fields of a call, as the Index of a place.
const (
	U = iota // the configuration, or whatever else the program is about; Link reads this one
	X        // what goes with it: momenta, a force, a direction, a source
	Y
	W // the weights of open boundaries
	MaxFields
)

// A Place is where an instruction finds or puts a value.
type Place struct {
	Space            Space
	Kind             fields.Kind
	Index, Component int
	Offset           Offset
}

// InMemory reports whether the place lies in a field or a temporary.
func (p Place) InMemory() bool { return p.Space == InField || p.Space == InTemp }

// An Instruction sets Dst to the result of an operation, or with Add, adds to it.
type Instruction struct {
	Op   Opcode
	Dst  Place
	Args []Place
	// Adjoint marks the arguments of a product that enter as their adjoint or conjugate.
	Adjoint [2]bool
	Add     bool
	K       []Coefficient
	// Tag tells apart the random numbers of one step, or numbers an output.
	Tag int
}

// A Colour is a set of sites. A program on a colour may change a field in place, if no site of the colour reads another's result.
type Colour = decomp.Colour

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
