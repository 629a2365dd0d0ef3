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

type network[T conv.Real] struct {
	conv.Kernels[T]
	Shape
	*Plan
	layers        []layer[T]
	value, dValue []conv.Matrix[T] // by level
	one           conv.Matrix[T]   // one row (1, 0, ...), which the biases multiply
}

// A layer is one convolution. Each tap has its own rows; the bias is the last tap.
type layer[T conv.Real] struct {
	in, out, depth                int
	weights, transposed, gradient conv.Matrix[T]
}

// New returns a network with zero weights.
func (f *Factory[T]) New(shape Shape, plan *Plan) Network {
	n := &network[T]{Kernels: f.kernels, Shape: shape, Plan: plan}
	for l, channels := range shape.Channels {
		key := [3]int{l, plan.rows[l] + 1, channels}
		if _, ok := f.shared[key]; !ok {
			f.shared[key] = conv.NewMatrix[T](key[1], channels)
		}
		if f.backward {
			n.value, n.dValue = append(n.value, conv.NewMatrix[T](key[1], channels)), append(n.dValue, f.shared[key])
		} else {
			n.value = append(n.value, f.shared[key])
		}
	}
	for l, out := range shape.Channels[1:] {
		c := layer[T]{in: shape.Channels[l], out: out, depth: conv.Depth(shape.Channels[l])}
		rows := shape.Taps*c.depth + conv.Depth(1)
		c.weights = conv.NewMatrix[T](rows, out)
		if f.backward {
			c.gradient, c.transposed = conv.NewMatrix[T](rows, out), conv.NewMatrix[T](shape.Taps*out, c.in)
		}
		n.layers = append(n.layers, c)
	}
	n.one = conv.NewMatrix[T](1, 1)
	n.one.Data[0] = 1
	return n
}

// row is where the layer keeps its i-th row of parameters.
func (c *layer[T]) row(i int) int { return i/c.in*c.depth + i%c.in }

func (n *network[T]) Load(p []float64) {
	for _, c := range n.layers {
		for i := range n.Taps*c.in + 1 {
			row := c.weights.Row(c.row(i))[:c.out]
			for j := range row {
				row[j] = T(p[j])
			}
			p = p[c.out:]
			if c.transposed.Data != nil && i < n.Taps*c.in {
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
		for i := range n.Taps*c.in + 1 {
			for j, x := range c.gradient.Row(c.row(i))[:c.out] {
				g[j] += float64(x)
			}
			g = g[c.out:]
		}
		clear(c.gradient.Data)
	}
}

func (n *network[T]) Forward(out, in []float64) {
	last := len(n.layers)
	n.write(n.value, 0, in)
	for l := range n.layers {
		c, y := &n.layers[l], n.value[l+1]
		for filled := copy(y.Data, c.weights.Row(n.Taps*c.depth)); filled < len(y.Data); {
			filled += copy(y.Data[filled:], y.Data[:filled])
		}
		for tap, rows := range n.reads[l] {
			n.Multiply(y, n.value[l], c.weights.From(tap*c.depth), n.self[l], rows, c.in)
		}
		if l+1 < last {
			n.Activate(y.Data)
		}
	}
	n.read(out, n.value, last)
}

func (n *network[T]) Backward(dIn, dOut []float64, learn bool) {
	n.write(n.dValue, len(n.layers), dOut)
	for l := len(n.layers) - 1; l >= 0; l-- {
		c, dx, dy, count := &n.layers[l], n.dValue[l], n.dValue[l+1], n.rows[l+1]
		clear(dx.Data)
		for tap, rows := range n.reads[l] {
			n.Multiply(dx, dy, c.transposed.From(tap*c.out), rows, n.self[l], c.out)
			if learn {
				n.Outer(c.gradient.From(tap*c.depth), n.value[l], dy, rows[:count], c.in)
			}
		}
		if learn {
			n.Outer(c.gradient.From(n.Taps*c.depth), n.one, dy, n.zeros[:count], 1)
		}
		if l > 0 {
			n.Slope(dx.Data, n.value[l].Data)
		}
	}
	n.read(dIn, n.dValue, 0)
}

func (n *network[T]) write(to []conv.Matrix[T], level int, from []float64) {
	channels := n.Channels[level]
	for r := range n.rows[level] {
		row, source := to[level].Row(r)[:channels], from[r*channels:][:channels]
		for j, x := range source {
			row[j] = T(x)
		}
	}
}

func (n *network[T]) read(to []float64, from []conv.Matrix[T], level int) {
	channels := n.Channels[level]
	for r := range n.rows[level] {
		row, source := to[r*channels:][:channels], from[level].Row(r)[:channels]
		for j, x := range source {
			row[j] = float64(x)
		}
	}
}
