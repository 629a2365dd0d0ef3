package loop

import (
	"slices"
	"strings"
)

// MaxDims is the largest number of lattice dimensions.
const MaxDims = 4

const axisNames = "xyzt"

// A Step is one link: +(mu+1) forward along axis mu, -(mu+1) backward.
// So -s retraces s.
type Step int8

// Forward returns the step forward along axis mu.
func Forward(mu int) Step { return Step(mu + 1) }

// Axis returns the axis that s runs along.
func (s Step) Axis() int { return int(max(s, -s)) - 1 }

// String returns the name of the axis, after a minus sign for a backward step.
func (s Step) String() string {
	name := axisNames[s.Axis() : s.Axis()+1]
	if s < 0 {
		return "-" + name
	}
	return name
}

// An Offset is a displacement on the infinite lattice. Unused axes are zero.
type Offset [MaxDims]int

// Add returns o + p.
func (o Offset) Add(p Offset) Offset {
	return Offset{o[0] + p[0], o[1] + p[1], o[2] + p[2], o[3] + p[3]}
}

// Sub returns o - p.
func (o Offset) Sub(p Offset) Offset { return o.Add(p.Neg()) }

// Neg returns -o.
func (o Offset) Neg() Offset { return Offset{-o[0], -o[1], -o[2], -o[3]} }

// Move returns the site one step from o.
func (o Offset) Move(s Step) Offset {
	if s > 0 {
		o[s-1]++
	} else {
		o[-s-1]--
	}
	return o
}

// A Path is a sequence of steps, one byte each, so that paths can be compared,
// sliced, joined with + and used as map keys. The bytes are not text: read
// them with At, never with range. A path stands for the product of its links
// from left to right: U_mu(x) for a step forward from x, and U_mu(x-mu)† for a
// step backward.
type Path string

// NewPath returns the path of the given steps.
func NewPath(steps ...Step) Path {
	b := make([]byte, len(steps))
	for i, s := range steps {
		b[i] = byte(s)
	}
	return Path(b)
}

// At returns step i.
func (p Path) At(i int) Step { return Step(p[i]) }

// Reverse returns p walked back from its end, which stands for p†.
func (p Path) Reverse() Path {
	b := make([]byte, len(p))
	for i := range b {
		b[i] = byte(-p.At(len(p) - 1 - i))
	}
	return Path(b)
}

// End returns the displacement from the start of p to its end.
func (p Path) End() Offset {
	var o Offset
	for i := range len(p) {
		o = o.Move(p.At(i))
	}
	return o
}

// String writes the steps as in "x y -x -y".
func (p Path) String() string {
	names := make([]string, len(p))
	for i := range names {
		names[i] = p.At(i).String()
	}
	return strings.Join(names, " ")
}

// rotate returns the closed path p begun at step i.
func (p Path) rotate(i int) Path { return p[i:] + p[:i] }

// Rectangle goes a steps along mu, then b along nu, and back. With sides of 1 it is the plaquette.
func Rectangle(mu, nu, a, b int) Path {
	side := func(s Step, n int) Path { return NewPath(slices.Repeat([]Step{s}, n)...) }
	x, y := Forward(mu), Forward(nu)
	return side(x, a) + side(y, b) + side(-x, a) + side(-y, b)
}
