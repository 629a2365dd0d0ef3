package program

import (
	"slices"

	"latflow/action/loop"
	"latflow/fields"
)

// A Builder collects an expression.
type Builder struct {
	Dims  int
	Group fields.Group
	// Closed marks axes along which the program will meet no ghosts. It may read at any distance there, at no cost in Depth.
	Closed [loop.MaxDims]bool
	// Weighted says that the links along time may be stored times a real weight, and so lie off the group.
	Weighted bool

	nodes    []*node
	places   map[Place]*node
	products map[[2]Value]Value
	stores   []store
	sums     []output
	outputs  int
	// Nodes run in the phase floor at the earliest. While it is 0, they are later
	// moved to the last phase that serves their users.
	floor int
}

// A node is a value at every site: a place that exists before the program
// runs, or the sum of some terms.
type node struct {
	kind  fields.Kind
	given *Place
	terms []Term
	phase int
	late  bool
}

// A Value is an expression, as seen from the site at which the program runs.
type Value struct {
	node    *node
	offset  Offset
	adjoint bool
}

// Shift is v at the site the given offset away.
func (v Value) Shift(by Offset) Value {
	if v.node.given == nil || v.node.given.Space == InField {
		v.offset = v.offset.Add(by)
	}
	return v
}

// Adjoint is v†, or the conjugate of a complex number.
func (v Value) Adjoint() Value {
	v.adjoint = !v.adjoint
	return v
}

// plain is v without a mark of the adjoint.
func (v Value) plain() Value { return v.adjointIf(v.adjoint) }

func (v Value) adjointIf(yes bool) Value {
	v.adjoint = v.adjoint != yes
	return v
}

// ready is the first phase that can read v.
func (v Value) ready() int {
	if v.node.given == nil && v.offset != (Offset{}) {
		return v.node.phase + 1
	}
	return v.node.phase
}

// A Term is one operation on some values: a summand.
type Term struct {
	op   Opcode
	args []Value
	k    []Coefficient
	tag  int
}

// ready is the first phase that can compute the terms.
func ready(terms ...Term) (phase int) {
	for _, t := range terms {
		for _, v := range t.args {
			phase = max(phase, v.ready())
		}
	}
	return phase
}

func (t Term) shift(by Offset) Term {
	args := make([]Value, len(t.args))
	for i, v := range t.args {
		args[i] = v.Shift(by)
	}
	t.args = args
	return t
}

type store struct {
	to    Place
	value Value
}

type output struct {
	index int
	term  Term
}

// New returns an empty Builder.
func New(dims int, group fields.Group) *Builder {
	return &Builder{Dims: dims, Group: group, places: map[Place]*node{}, products: map[[2]Value]Value{}}
}

func (b *Builder) given(p Place) Value {
	if b.places[p] == nil {
		b.places[p] = &node{kind: p.Kind, given: &p}
	}
	return Value{node: b.places[p]}
}

// Field is one component of the index-th field of the call.
func (b *Builder) Field(index int, kind fields.Kind, component int) Value {
	return b.given(Place{Space: InField, Kind: kind, Index: index, Component: component})
}

// Link is the link of the field U that is crossed by a step from the given site.
func (b *Builder) Link(from Offset, s loop.Step) Value {
	u := b.Field(U, fields.Matrix, s.Axis())
	if s < 0 {
		return u.Shift(from.Move(s)).Adjoint()
	}
	return u.Shift(from)
}

// Identity is the unit matrix.
func (b *Builder) Identity() Value { return b.given(Place{Space: Identity, Kind: fields.Matrix}) }

// Flag is 1 for the samples that the call flags, and else 0.
func (b *Builder) Flag() Value { return b.given(Place{Space: Flag, Kind: fields.Real}) }

// PerSample is the index-th of the real numbers that the call gives for each sample. It is complex, so that it can scale a matrix.
func (b *Builder) PerSample(index int) Value {
	return b.given(Place{Space: PerSample, Kind: fields.Complex, Index: index})
}

// Sum adds terms of one kind. Only the first may be an operation that cannot add to its result.
func (b *Builder) Sum(kind fields.Kind, terms ...Term) Value {
	n := &node{kind: kind, terms: terms, phase: max(b.floor, ready(terms...)), late: b.floor == 0}
	b.nodes = append(b.nodes, n)
	return Value{node: n}
}

// Apply is the result of one operation. See the opcodes.
func (b *Builder) Apply(op Opcode, kind fields.Kind, k []Coefficient, args ...Value) Value {
	return b.Sum(kind, Term{op: op, args: args, k: k})
}

// Draw is the result of a random operation. The tag sets its numbers apart from
// all others that a site draws with the same key and step.
func (b *Builder) Draw(op Opcode, kind fields.Kind, tag int, k []Coefficient, args ...Value) Value {
	return b.Sum(kind, Term{op, args, k, tag})
}

// Pull is the result of that operation, which adds to an output.
func (b *Builder) Pull(output int, reversed Coefficient, link, toward Value) Value {
	b.Output(output)
	return b.Sum(fields.Matrix, Term{Pull, []Value{link, toward}, []Coefficient{reversed}, output})
}

// Mul is x·y. Equal products are computed once.
func (b *Builder) Mul(x, y Value) Value {
	key := [2]Value{x, y}
	if _, ok := b.products[key]; !ok {
		p := b.Sum(y.node.kind, Product(x, y))
		b.products[key] = p
		if x.node.kind == y.node.kind {
			b.products[[2]Value{y.Adjoint(), x.Adjoint()}] = p.Adjoint()
		}
	}
	return b.products[key]
}

// Path is the product of the links along a path.
func (b *Builder) Path(from Offset, path loop.Path) Value {
	last := len(path) - 1
	link := b.Link(from.Add(path[:last].End()), path.At(last))
	if last == 0 {
		return link
	}
	return b.Mul(b.Path(from, path[:last]), link)
}

// Store writes v to one component of the index-th field, after the site has read all that it needs.
func (b *Builder) Store(index, component int, v Value) {
	b.stores = append(b.stores, store{Place{Space: InField, Kind: v.node.kind, Index: index, Component: component}, v})
}

// Output adds real terms, summed over all sites, to an output of the program.
func (b *Builder) Output(index int, terms ...Term) {
	b.outputs = max(b.outputs, index+1)
	for _, t := range terms {
		b.sums = append(b.sums, output{index, t})
	}
}

// Constant is the real number k.
func Constant(k Coefficient) Term { return Term{op: Fill, k: []Coefficient{k}} }

// Scaled is k·v. In a real sum it takes the real part of a complex v.
func Scaled(k Coefficient, v Value) Term {
	if v.adjoint && v.node.kind == fields.Matrix {
		return Term{op: Adjoint, args: []Value{v.Adjoint()}, k: []Coefficient{k}}
	}
	return Term{op: Combine, args: []Value{v}, k: []Coefficient{k}}
}

// Product is x·y: of matrices, of complex numbers, or of a complex number and a matrix.
func Product(x, y Value) Term { return Term{op: Mul, args: []Value{x, y}} }

// Inner is k x·y, of reals or of algebra elements.
func Inner(k Coefficient, x, y Value) Term {
	return Term{op: Dot, args: []Value{x, y}, k: []Coefficient{k}}
}

// RealTrace is k Re tr x·y.
func RealTrace(k Coefficient, x, y Value) Term {
	if x.adjoint {
		x, y = x.Adjoint(), y.Adjoint()
	}
	return Term{op: ReTrace, args: []Value{x, y}, k: []Coefficient{k}}
}

// Trace is the sum of tr x·y over pairs of matrices, which must be alike in which of the two are adjoint.
func (b *Builder) Trace(pairs ...[2]Value) Value {
	// tr x† y† is the conjugate of tr x y.
	conjugate := pairs[0][0].adjoint
	var terms []Term
	for _, p := range pairs {
		terms = append(terms, Term{op: Trace, args: []Value{p[0].adjointIf(conjugate), p[1].adjointIf(conjugate)}})
	}
	return b.Sum(fields.Complex, terms...).adjointIf(conjugate)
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
