package nn

import "latflow/internal/kernel/conv"

// A Network is the weights and last activations of one network, in whichever
// precision it runs. Inputs, outputs and their cotangents are stored by row and
// then channel. It serves one goroutine.
type Network interface {
	// Load sets the parameters.
	Load(parameters []float64)
	// Forward computes out from in.
	Forward(out, in []float64)
	// Backward computes the cotangent of the last Forward's input. If learn is
	// set it also accumulates the parameters' gradient.
	Backward(dIn, dOut []float64, learn bool)
	// Drain adds the accumulated gradient to its argument, and clears it.
	Drain(gradient []float64)
}

// A Factory makes the networks of one goroutine, which share what memory they can.
type Factory[T conv.Real] struct {
	kernels  conv.Kernels[T]
	backward bool
	shared   map[[3]int]conv.Matrix[T]
}

// NewFactory returns a factory whose networks can run Backward only if asked.
func NewFactory[T conv.Real](kernels conv.Kernels[T], backward bool) *Factory[T] {
	return &Factory[T]{kernels, backward, map[[3]int]conv.Matrix[T]{}}
}

// Level 0 of a network is its input unfolded: a row holds all that the taps of
// the first convolution see. That fills the vectors, although inputs have few channels.
type network[T conv.Real] struct {
	conv.Kernels[T]
	Shape
	*Plan
	layers        []layer[T]
	value, dValue []conv.Matrix[T] // by level
	one           conv.Matrix[T]   // one row (1, 0, ...), which the biases multiply
}

// A layer is one convolution. Each tap has depth rows of weights, and the bias follows.
type layer[T conv.Real] struct {
	in, out, depth                int
	taps                          [][]int32
	weights, transposed, gradient conv.Matrix[T]
}

// New returns a network with zero weights.
func (f *Factory[T]) New(shape Shape, plan *Plan) Network {
	n := &network[T]{Kernels: f.kernels, Shape: shape, Plan: plan, one: conv.NewMatrix[T](1, 1)}
	n.one.Data[0] = 1
	level := func(rows, channels int) {
		key := [3]int{len(n.value), rows + 1, channels}
		if _, ok := f.shared[key]; !ok {
			f.shared[key] = conv.NewMatrix[T](rows+1, channels)
		}
		if f.backward {
			n.value, n.dValue = append(n.value, conv.NewMatrix[T](rows+1, channels)), append(n.dValue, f.shared[key])
		} else {
			n.value = append(n.value, f.shared[key])
		}
	}
	for l, out := range shape.Channels[1:] {
		c := layer[T]{in: shape.Channels[l], out: out, taps: plan.reads[l]}
		if l == 0 {
			c.in *= shape.Taps
			level(plan.rows[0], c.in)
		}
		level(plan.rows[l], out)
		c.depth = conv.Depth(c.in)
		c.weights = conv.NewMatrix[T](c.bias()+1, out)
		if f.backward {
			c.gradient, c.transposed = conv.NewMatrix[T](conv.Depth(c.bias()+1), out), conv.NewMatrix[T](len(c.taps)*out, c.in)
		}
		n.layers = append(n.layers, c)
	}
	return n
}

// row is where the layer keeps its i-th row of parameters.
func (c *layer[T]) row(i int) int { return i/c.in*c.depth + i%c.in }

func (c *layer[T]) bias() int { return len(c.taps) * c.depth }

func (n *network[T]) Load(p []float64) {
	for _, c := range n.layers {
		for i := range len(c.taps)*c.in + 1 {
			row := c.weights.Row(c.row(i))[:c.out]
			convert(row, p)
			p = p[c.out:]
			if c.transposed.Data != nil && i < len(c.taps)*c.in {
				column := c.transposed.From(i / c.in * c.out).Data[i%c.in:]
				for j, x := range row {
					column[j*c.transposed.Stride] = x
				}
			}
		}
	}
}

func (n *network[T]) Drain(g []float64) {
	for _, c := range n.layers {
		for i := range len(c.taps)*c.in + 1 {
			for j, x := range c.gradient.Row(c.row(i))[:c.out] {
				g[j] += float64(x)
			}
			g = g[c.out:]
		}
		clear(c.gradient.Data)
	}
}

func (n *network[T]) Forward(out, in []float64) {
	last, x, width := len(n.layers), n.value[0], n.layers[0].in
	for r := range n.rows[0] {
		unfold(x.Row(r), in, n.unfolded[r*width:][:width])
	}
	for l := range n.layers {
		c, y := &n.layers[l], n.value[l+1]
		for filled := copy(y.Data, c.weights.Row(c.bias())); filled < len(y.Data); {
			filled += copy(y.Data[filled:], y.Data[:filled])
		}
		for tap, rows := range c.taps {
			n.Multiply(y, n.value[l], c.weights.From(tap*c.depth), n.self[l], rows, c.in)
		}
		if l+1 < last {
			n.Activate(y.Data)
		}
	}
	for r, channels := 0, n.Channels[last]; r < n.rows[last-1]; r++ {
		convert(out[r*channels:][:channels], n.value[last].Row(r))
	}
}

func (n *network[T]) Backward(dIn, dOut []float64, learn bool) {
	last := len(n.layers)
	for r, channels := 0, n.Channels[last]; r < n.rows[last-1]; r++ {
		convert(n.dValue[last].Row(r)[:channels], dOut[r*channels:])
	}
	for l := last - 1; l >= 0; l-- {
		c, dx, dy, count := &n.layers[l], n.dValue[l], n.dValue[l+1], n.rows[l]
		clear(dx.Data)
		for tap, rows := range c.taps {
			n.Multiply(dx, dy, c.transposed.From(tap*c.out), rows, n.self[l], c.out)
			if learn {
				n.Outer(c.gradient.From(tap*c.depth), n.value[l], dy, rows[:count], c.in)
			}
		}
		if learn {
			n.Outer(c.gradient.From(c.bias()), n.one, dy, n.zeros[:count], 1)
		}
		if l > 0 {
			n.Slope(dx.Data, n.value[l].Data)
		}
	}
	clear(dIn)
	for r, width := 0, n.layers[0].in; r < n.rows[0]; r++ {
		fold(dIn, n.dValue[0].Row(r), n.unfolded[r*width:][:width])
	}
}

func unfold[T conv.Real](row []T, in []float64, from []int32) {
	row = row[:len(from)]
	for i, j := range from {
		row[i] = T(in[j])
	}
}

func fold[T conv.Real](in []float64, row []T, from []int32) {
	row = row[:len(from)]
	for i, j := range from {
		in[j] += float64(row[i])
	}
}

// convert fills to from the start of from.
func convert[To, From conv.Real](to []To, from []From) {
	for i, x := range from[:len(to)] {
		to[i] = To(x)
	}
}
