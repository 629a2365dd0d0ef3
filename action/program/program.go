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
	// Later phases need this one on a rim: from Lo before a region's first site to Hi past its last.
	Lo, Hi Offset
}

// Places lists the distinct places of the phase that lie in fields and temporaries.
func (p *Phase) Places() (list []Place) {
	seen := map[Place]bool{}
	for _, in := range p.Code {
		for _, place := range append(slices.Clip(in.Args), in.Dst) {
			if (place.Space == InField || place.Space == InTemp) && !seen[place] {
				list, seen[place] = append(list, place), true
			}
		}
	}
	return list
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
	InField  // one component of the Index-th field of the call
	Identity // the unit matrix
	Flag     // 1 for the samples that the call flags, and else 0
)

// A Place is where an instruction finds or puts a value.
type Place struct {
	Space            Space
	Kind             fields.Kind
	Index, Component int
	Offset           Offset
}

// An Opcode is an operation. Below, a, b and c are its arguments and k its coefficients.
type Opcode uint8

// Operations that can add to their result.
const (
	Combine    Opcode = iota // Σ k_i a_i; a real result takes the real part of a complex a_i
	Mix                      // Σ (k_2i Re a_i + i k_2i+1 Im a_i), and without Add the last k
	Adjoint                  // k a†
	Mul                      // a·b: two matrices, two complex numbers, or a complex number and a matrix
	Trace                    // tr a·b
	ReTrace                  // k Re tr a·b
	Dot                      // k Σ a·b over the stored reals
	Fill                     // the real k
	Tangent                  // a·b, of an algebra element and a matrix
	Project                  // k_0 Re tr(T^a a·b†), plus k_1 c if there is a c
	Exp                      // exp(k a)·b
	Unitarize                // a, put back on the group
	Angle                    // arg det a
	Choose                   // a where c is positive, and else b
	Gaussian                 // independent normal numbers
	Haar                     // a Haar-distributed matrix
	Accept                   // 1 with probability exp a, and else 0
	Heatbath                 // a, redrawn with the weight exp(k Re tr a·b†)
	Overrelax                // a, reflected so that Re tr a·b† is kept
	Store                    // a, into a field
	Accumulate               // adds the real a to output Tag
)

// Random reports whether the operation draws random numbers.
func (op Opcode) Random() bool { return op >= Gaussian && op <= Heatbath }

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

// Products counts the matrix products per site.
func (p *Program) Products() (count int) {
	for _, phase := range p.Phases {
		for _, in := range phase.Code {
			if in.Op == Project || in.Op == Tangent || in.Op == Mul && in.Args[0].Kind == fields.Matrix {
				count++
			}
		}
	}
	return count
}

// A Coefficient is a constant plus a linear form in the parameters of a call.
type Coefficient struct {
	Constant float64
	Linear   []Weight
}

// A Weight is the factor of one parameter.
type Weight struct {
	Param int
	Value float64
}

// Number is a constant coefficient.
func Number(x float64) Coefficient { return Coefficient{Constant: x} }

// Param is parameter i of the call.
func Param(i int) Coefficient { return Coefficient{Linear: []Weight{{i, 1}}} }

// Times is x·c.
func (c Coefficient) Times(x float64) Coefficient { return Coefficient{}.plus(x, c) }

// plus is c + x·d.
func (c Coefficient) plus(x float64, d Coefficient) Coefficient {
	sum := Coefficient{c.Constant + x*d.Constant, slices.Clone(c.Linear)}
	for _, w := range d.Linear {
		if i := slices.IndexFunc(sum.Linear, func(v Weight) bool { return v.Param == w.Param }); i >= 0 {
			sum.Linear[i].Value += x * w.Value
		} else {
			sum.Linear = append(sum.Linear, Weight{w.Param, x * w.Value})
		}
	}
	return sum
}

func (c Coefficient) isZero() bool { return c.Constant == 0 && len(c.Linear) == 0 }

// Value is c at the given parameters.
func (c Coefficient) Value(params []float64) float64 {
	x := c.Constant
	for _, w := range c.Linear {
		x += w.Value * params[w.Param]
	}
	return x
}
