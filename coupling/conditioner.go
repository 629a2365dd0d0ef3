package coupling

import (
	"gonum.org/v1/gonum/floats"

	"latflow/internal/kernel/conv"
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
	signs         []float64 // of each input channel under the reflection; nil if all are even
	slots         []int     // if all are even, the output that each value takes
	outputs       int

	in, dIn         []float64 // by site and channel
	values, dValues []float64 // by active site and value
	both, out       []float64 // the network's input and output, with the reflected ones after them
}

// at returns the values of the i-th active site.
func (c *conditioner) at(i int) []float64 { return c.row(c.values, i) }

func (c *conditioner) row(all []float64, i int) []float64 {
	if c.network == nil {
		return all
	}
	return all[i*len(c.mirror):][:len(c.mirror)]
}

// pushed returns where a push adds the cotangent of at(i): nil for a table, which depends on no field.
func (c *conditioner) pushed(i int) []float64 {
	if c.network == nil {
		return nil
	}
	return c.pulled(i)
}

// pulled returns where a pull adds the cotangent of at(i).
func (c *conditioner) pulled(i int) []float64 { return c.row(c.dValues, i) }

func (c *conditioner) load(parameters []float64) {
	p := parameters[c.offset:][:c.count]
	if c.network != nil {
		c.network.Load(p)
		return
	}
	c.average(c.values, p, p)
	floats.Scale(tableGain, c.values)
}

func (c *conditioner) drain(gradient []float64) {
	g := gradient[c.offset:][:c.count]
	if c.network != nil {
		c.network.Drain(g)
		return
	}
	for i, image := range c.mirror {
		g[i] += 0.5 * tableGain * (c.dValues[i] + image.sign*c.dValues[image.from])
	}
	clear(c.dValues)
}

func (c *conditioner) forward() {
	reflected := c.both[len(c.in):]
	for start := 0; start < len(reflected); start += len(c.signs) {
		for i, sign := range c.signs {
			reflected[start+i] = sign * c.in[start+i]
		}
	}
	c.network.Forward(c.out, c.both)
	if c.signs != nil {
		c.average(c.values, c.out, c.out[len(c.values):])
		return
	}
	for row := range len(c.out) / c.outputs {
		out, values := c.out[row*c.outputs:], c.at(row)[:len(c.slots)]
		for i, slot := range c.slots {
			values[i] = out[slot]
		}
	}
}

// backward computes dIn from dValues, which it clears.
func (c *conditioner) backward(learn bool) {
	clear(c.out)
	if c.signs != nil {
		reflected := c.out[len(c.values):]
		floats.ScaleTo(c.out[:len(c.values)], 0.5, c.dValues)
		c.average(reflected, reflected, c.dValues)
	} else {
		for row := range len(c.out) / c.outputs {
			out, dValues := c.out[row*c.outputs:], c.pulled(row)[:len(c.slots)]
			for i, slot := range c.slots {
				out[slot] += dValues[i]
			}
		}
	}
	clear(c.dValues)
	c.network.Backward(c.dIn, c.out, learn)
	reflected := c.dIn[len(c.in):]
	for start := 0; start < len(reflected); start += len(c.signs) {
		for i, sign := range c.signs {
			c.dIn[start+i] += sign * reflected[start+i]
		}
	}
}

// A builder makes the conditioners of one worker, in the order of the model's blocks.
type builder struct {
	newNetwork   func(nn.Shape, *nn.Plan) nn.Network
	products     *conv.Products
	learner      bool
	conditioners []*conditioner
	offset       int
	shared       map[buffer][]float64
}

type buffer struct {
	use    string
	length int
}

// scratch returns memory that layers share.
func (b *builder) scratch(use string, length int) []float64 {
	key := buffer{use, length}
	if b.shared[key] == nil {
		b.shared[key] = make([]float64, length)
	}
	return b.shared[key]
}

func (b *builder) next(bl block, m mirror) *conditioner {
	c := &conditioner{mirror: m, offset: b.offset, count: bl.parameters()}
	b.offset += c.count
	b.conditioners = append(b.conditioners, c)
	return c
}

func (b *builder) table(bl block, m mirror) *conditioner {
	c := b.next(bl, m)
	c.values, c.dValues = make([]float64, bl.values), make([]float64, bl.values)
	return c
}

// network's plan is doubled if there are signs.
func (b *builder) network(bl block, m mirror, plan *nn.Plan, sites, active int, signs []float64) *conditioner {
	c := b.next(bl, m)
	c.network, c.signs = b.newNetwork(bl.Shape, plan), signs
	inputs, values, copies := sites*bl.Channels[0], active*bl.values, 1
	if signs != nil {
		copies, c.outputs = 2, bl.values
	} else {
		c.slots, c.outputs = m.fold()
	}
	c.both, c.out = b.scratch("in", copies*inputs), b.scratch("out", copies*active*c.outputs)
	c.in = c.both[:inputs]
	if b.learner {
		c.values, c.dValues, c.dIn = make([]float64, values), b.scratch("dValues", values), b.scratch("dIn", copies*inputs)
	} else {
		c.values = b.scratch("values", values)
	}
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

// average sets to = (a + mirrored b)/2, row by row.
func (m mirror) average(to, a, b []float64) {
	for start := 0; start < len(to); start += len(m) {
		to, a, b := to[start:][:len(m)], a[start:][:len(m)], b[start:][:len(m)]
		for i, image := range m {
			to[i] = 0.5 * (a[i] + image.sign*b[image.from])
		}
	}
}

// fold numbers the values that a kernel keeps if it is its own mirror image. No sign may be negative.
func (m mirror) fold() (slots []int, count int) {
	for i, image := range m {
		if image.from < i {
			slots = append(slots, slots[image.from])
		} else {
			slots = append(slots, count)
			count++
		}
	}
	return slots, count
}
