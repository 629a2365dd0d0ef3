package coupling

import (
	"slices"

	"latflow/internal/kernel/nn"
)

// tableGain multiplies tabulated values, so that one learning rate suits them and networks.
const tableGain = 4

// A conditioner gives the values of a layer's kernels. They are the mean of a
// network's output and the mirror image of its output on the reflected input, which
// makes the layer commute with the reflection. A network whose inputs are all even
// instead gives each pair of images one output. Without a network they are a table.
type conditioner struct {
	mirror
	offset, count int // within the model's parameters
	network       nn.Network
	reflects      bool // the network also runs on the reflected input

	in              tiles     // the network's input, and later its cotangent
	values, dValues tiles     // of a bundle
	table, dTable   []float64 // a table's values, and what a layer adds to their cotangent in the same form
}

// at sets and returns the values of a bundle.
func (c *conditioner) at(first, rows int) tiles {
	if c.network != nil {
		c.network.Output(c.values.rows(0, rows).numbers, first)
	}
	return c.values
}

// pushed returns where a push adds the cotangent of those: nowhere for a table, which depends on no field.
func (c *conditioner) pushed(rows int) tiles {
	if c.network == nil {
		return tiles{}
	}
	return c.pulled(rows)
}

// pulled returns where a pull adds it.
func (c *conditioner) pulled(rows int) tiles {
	if c.network != nil {
		clear(c.dValues.rows(0, rows).numbers)
	}
	return c.dValues
}

// hand passes that cotangent on to the network.
func (c *conditioner) hand(first, rows int) {
	if c.network != nil {
		c.network.SetCotangent(c.dValues.rows(0, rows).numbers, first)
	}
}

func (c *conditioner) load(parameters []float64) {
	p := parameters[c.offset:][:c.count]
	if c.network != nil {
		c.network.Load(p)
		return
	}
	for i := range c.table {
		c.table[i] = tableGain * c.average(p, i)
	}
	c.values.fill(c.table)
}

func (c *conditioner) drain(gradient []float64) {
	g := gradient[c.offset:][:c.count]
	if c.network != nil {
		c.network.Drain(g)
		return
	}
	for sample := range Width {
		c.dValues.each(sample, func(i int, x *float64) { c.dTable[i] += *x })
	}
	for i := range g {
		g[i] += tableGain * c.average(c.dTable, i)
	}
	clear(c.dValues.numbers)
	clear(c.dTable)
}

// A builder makes the conditioners of one worker, in the order of the model's blocks.
type builder struct {
	*vector
	newNetwork   func(nn.Shape, *nn.Plan, nn.Wiring) nn.Network
	learner      bool
	conditioners []*conditioner
	offset       int
	shared       map[buffer]tiles
}

type buffer struct {
	use         string
	reals, rows int
}

// scratch returns memory that layers share.
func (b *builder) scratch(use string, reals, rows int) tiles {
	key := buffer{use, reals, rows}
	if b.shared[key].numbers == nil {
		b.shared[key] = b.newTiles(reals, rows)
	}
	return b.shared[key]
}

func (b *builder) next(bl block, m mirror) *conditioner {
	c := &conditioner{mirror: m, offset: b.offset, count: bl.parameters()}
	b.offset += c.count
	b.conditioners = append(b.conditioners, c)
	return c
}

func (b *builder) tabulated(bl block, m mirror) *conditioner {
	c := b.next(bl, m)
	c.values, c.dValues = b.newShared(bl.values), b.newShared(bl.values)
	c.table, c.dTable = make([]float64, bl.values), make([]float64, bl.values)
	return c
}

// network takes so many rows of input. Its plan is doubled if some of them are wired to a second copy.
func (b *builder) network(bl block, m mirror, plan *nn.Plan, rows int, in []nn.Wire) *conditioner {
	c, wiring := b.next(bl, m), nn.Wiring{Copies: 1, In: in}
	if c.reflects = slices.ContainsFunc(in, func(w nn.Wire) bool { return w.Copy == 1 }); c.reflects {
		wiring.Copies = 2
		for i, image := range m {
			wiring.Out = append(wiring.Out, nn.Wire{Real: i, Channel: i, Factor: 0.5}, nn.Wire{Real: i, Copy: 1, Channel: image.from, Factor: 0.5 * image.sign})
		}
	} else {
		for i, slot := range m.fold() {
			wiring.Out = append(wiring.Out, nn.Wire{Real: i, Channel: slot, Factor: 1})
		}
	}
	c.network, c.in = b.newNetwork(bl.Shape, plan, wiring), b.scratch("in", bl.Channels[0], rows)
	c.values, c.dValues = b.scratch("values", bl.values, bundleRows), b.scratch("dValues", bl.values, bundleRows)
	return c
}

// A mirror says how a kernel's values change under the theory's reflection,
// complex conjugation or φ → -φ: value i becomes sign times value from.
type mirror []struct {
	from int
	sign float64
}

func newMirror(values int) mirror {
	m := make(mirror, values)
	for i := range m {
		m[i].from, m[i].sign = i, 1
	}
	return m
}

func (m mirror) reverse(offset, count int) {
	for i := range count {
		m[offset+i].from = offset + count - 1 - i
	}
}

// average gives entry i of the mean of some values and their mirror image.
func (m mirror) average(values []float64, i int) float64 {
	return 0.5 * (values[i] + m[i].sign*values[m[i].from])
}

// fold numbers the values that a kernel keeps if it is its own mirror image. No sign may be negative.
func (m mirror) fold() (slots []int) {
	count := 0
	for i, image := range m {
		if image.from < i {
			slots = append(slots, slots[image.from])
		} else {
			slots = append(slots, count)
			count++
		}
	}
	return slots
}
